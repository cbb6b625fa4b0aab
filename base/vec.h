// A typed, growing array. Zeroed means empty. The macros take its address and may evaluate it
// twice.
#pragma once
#include "base/memory.h"

#include <string.h>

#define VEC(type)                     \
	struct {                      \
		type *items;          \
		size_t len, capacity; \
	}

static inline NEVER_NULL void *vec_storage(void *items, size_t *capacity, size_t wanted,
					   size_t size)
{
	if (__builtin_expect(items && wanted <= *capacity, 1))
		return items;
	*capacity = MAX(MAX(wanted, 4), *capacity * 2);
	return mem_resize(items, *capacity, size);
}

// Makes room for `extra` more items.
#define vec_reserve(vec, extra)                                                           \
	((vec)->items = vec_storage((vec)->items, &(vec)->capacity, (vec)->len + (extra), \
				    sizeof(*(vec)->items)))

// Appends `count` uninitialized items and returns the first.
#define vec_extend(vec, count)                      \
	({                                          \
		size_t extra_ = (count);            \
		vec_reserve(vec, extra_);           \
		(vec)->len += extra_;               \
		(vec)->items + (vec)->len - extra_; \
	})

#define vec_push(vec, ...)                                       \
	({                                                       \
		__typeof__(*(vec)->items) pushed_ = __VA_ARGS__; \
		*vec_extend(vec, 1) = pushed_;                   \
		(void)0;                                         \
	})

#define vec_last(vec) ((vec)->items[(vec)->len - 1])

// `item` points at each in turn. The vector must not grow meanwhile.
#define vec_for(item, vec)                                   \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     (vec)->len && item < (vec)->items + (vec)->len; item++)

#define vec_sort(vec, compare) \
	((vec)->len ? qsort((vec)->items, (vec)->len, sizeof(*(vec)->items), compare) : (void)0)

#define vec_free(vec) (free((vec)->items), (void)memset(vec, 0, sizeof(*(vec))))

// Between two types of vector with the same items. `to` must be empty, and `from` is spent.
#define vec_move(to, from) \
	((to)->items = (from)->items, (to)->len = (from)->len, (to)->capacity = (from)->capacity)

// `AUTO_FREE_VEC VEC(int) numbers = {};` works as the items are the first member.
#define AUTO_FREE_VEC __attribute__((cleanup(free_guard)))

struct id_list {
	uint32_t *items;
	size_t len, capacity;
};
