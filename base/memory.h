// Allocation, scope guards and small macros. Running out of memory ends the program, so a size
// that comes from input must be checked before it gets here.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define NEVER_NULL __attribute__((returns_nonnull))
// For a function that only prefetches: gcc drops calls of one, as having no effect.
#define PREFETCHER static inline __attribute__((always_inline))
#define CACHE_LINE 64
#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
// -1, 0 or 1, for qsort.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// Ends the program if a library's allocation failed.
NEVER_NULL void *mem_check(void *allocated);
// Zeroed.
NEVER_NULL void *mem_alloc(size_t count, size_t size);
// Every byte is set now. With mem_alloc(), reading a fresh page and then writing it faults twice.
NEVER_NULL void *mem_filled(size_t count, size_t size, int byte);
// Has the kernel back the pages now, and changes no byte. Another thread may be using them.
void mem_populate(void *memory, size_t size);
NEVER_NULL void *mem_resize(void *memory, size_t count, size_t size);
NEVER_NULL void *mem_copy(const void *memory, size_t size);
NEVER_NULL char *str_copy(const char *text);
NEVER_NULL char *str_copy_n(const char *text, size_t most);
NEVER_NULL PRINTF_LIKE(1) char *str_printf(const char *format, ...);

#define NEW(type) ((type *)mem_alloc(1, sizeof(type)))

static inline void free_guard(void *variable)
{
	free(*(void **)variable);
}

static inline void close_guard(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

#define AUTO_FREE __attribute__((cleanup(free_guard)))
#define AUTO_CLOSE __attribute__((cleanup(close_guard)))

// For a struct held by value, whose destructor takes its address: CLEANUP(buffer_free).
#define CLEANUP(destructor) __attribute__((cleanup(destructor)))

// For a pointer: DEFINE_AUTO(ring) beside ring_free(), then `AUTO(ring) *ring = ...`.
#define DEFINE_AUTO(name)                                                               \
	static inline __attribute__((unused)) void name##_guard(struct name **variable) \
	{                                                                               \
		if (*variable)                                                          \
			name##_free(*variable);                                         \
	}
#define AUTO(name) CLEANUP(name##_guard) struct name

// Moves a value out of a guarded variable.
#define TAKE_AS(variable, empty)                          \
	({                                                \
		__typeof__(variable) taken_ = (variable); \
		(variable) = (empty);                     \
		taken_;                                   \
	})
#define TAKE(pointer) TAKE_AS(pointer, NULL)
#define TAKE_FD(fd) TAKE_AS(fd, -1)
