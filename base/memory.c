#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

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

void mem_populate(void *memory, size_t size)
{
	size_t lead = (uintptr_t)memory % (size_t)getpagesize();
	madvise((char *)memory - lead, lead + size, MADV_POPULATE_WRITE);
}

void *mem_copy(const void *memory, size_t size)
{
	void *copy = mem_resize(NULL, size, 1);
	return size ? memcpy(copy, memory, size) : copy;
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
