// Interning into a plain vector, for entries that outlive the index that finds them.
#pragma once
#include "base/table.h"

// The id of the entry that equals `*item` from its start through the member `last_key`, which must
// span no padding. If there is none, `*item` is appended.
#define vec_intern(vec, index, item, last_key)                                              \
	({                                                                                  \
		const size_t key_size_ =                                                    \
			offsetof(__typeof__(*(item)), last_key) + sizeof((item)->last_key); \
		hash_index_reserve(index, (vec)->len);                                      \
		uint32_t hash_ = hash_bytes(item, key_size_);                               \
		struct hash_slot *found_ = hash_index_probe(                                \
			index, hash_,                                                       \
			(vec)->items && !memcmp(&(vec)->items[id], item, key_size_));       \
		if (!found_->entry) {                                                       \
			vec_push(vec, *(item));                                             \
			*found_ = (struct hash_slot){hash_, (uint32_t)(vec)->len};          \
		}                                                                           \
		found_->entry - 1;                                                          \
	})

// Lengthens a vector of ids with NO_ID.
#define vec_pad_ids(vec, length)                                                      \
	({                                                                            \
		size_t missing_ = (length) - (vec)->len;                              \
		memset(vec_extend(vec, missing_), 0xff, missing_ * sizeof(uint32_t)); \
	})
