// Bisection over sorted vectors.
#pragma once
#include "base/vec.h"

// How many items have `member` in that relation to `value`, given that all those come first.
#define count_leading(vec, member, relation, value)                       \
	({                                                                \
		size_t low_ = 0, high_ = (vec)->len;                      \
		while (low_ < high_) {                                    \
			size_t middle_ = low_ + (high_ - low_) / 2;       \
			if ((vec)->items[middle_].member relation(value)) \
				low_ = middle_ + 1;                       \
			else                                              \
				high_ = middle_;                          \
		}                                                         \
		low_;                                                     \
	})

// How many items of a vector sorted by `member` have it at or below `value`.
#define count_up_to(vec, member, value) count_leading(vec, member, <=, value)

// The last of those items, or NULL.
#define last_up_to(vec, member, value)                           \
	({                                                       \
		size_t count_ = count_up_to(vec, member, value); \
		count_ ? &(vec)->items[count_ - 1] : NULL;       \
	})
