#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define HUGE_HEAP (128 << 20)
#define USUAL_HEAP_STEP (128 << 10)
// From this size on, growing by a new mapping wastes less than growing by a copy.
#define LARGEST_HEAP_BLOCK (4 << 20)

void *mem_check(void *allocated)
{
	if (!allocated) {
		fputs("prec: out of memory\n", stderr);
		_exit(125);
	}
	return allocated;
}

void *mem_alloc(size_t count, size_t size)
{
	return mem_check(calloc(MAX(count, 1), MAX(size, 1)));
}

void *mem_resize(void *memory, size_t count, size_t size)
{
	return mem_check(reallocarray(memory, MAX(count, 1), MAX(size, 1)));
}

void *mem_filled(size_t count, size_t size, int byte)
{
	return memset(mem_resize(NULL, count, size), byte, count * size);
}

void *mem_copy(const void *memory, size_t size)
{
	void *copy = mem_resize(NULL, size, 1);
	return size ? memcpy(copy, memory, size) : copy;
}

static bool is_capped(__rlimit_resource_t resource)
{
	struct rlimit limit;
	return getrlimit(resource, &limit) || limit.rlim_cur != RLIM_INFINITY;
}

void mem_prefer_speed(void)
{
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK);
	mallopt(M_TRIM_THRESHOLD, 2 * HUGE_HEAP);
	// Under a cap, an unused heap would take the room of threads and libraries.
	if (is_capped(RLIMIT_AS) || is_capped(RLIMIT_DATA))
		return;
	// Makes the heap grow in one step.
	mallopt(M_TOP_PAD, HUGE_HEAP);
	AUTO_FREE char *top = malloc(HUGE_PAGE);
	mallopt(M_TOP_PAD, USUAL_HEAP_STEP);
	if (top)
		madvise(top + -(uintptr_t)top % HUGE_PAGE, HUGE_HEAP, MADV_HUGEPAGE);
}

char *str_copy(const char *text)
{
	return mem_check(strdup(text));
}

char *str_copy_n(const char *text, size_t most)
{
	return mem_check(strndup(text, most));
}

char *str_printf(const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return mem_check(length < 0 ? NULL : text);
}
