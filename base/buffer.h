// Bytes or text being built: the writing side of a cursor. Zeroed means empty.
#pragma once
#include "base/vec.h"

struct buffer {
	char *items;
	size_t len, capacity;
};

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(vec_extend(buffer, size), bytes, size);
}

static inline void buffer_add_char(struct buffer *buffer, char c)
{
	vec_push(buffer, c);
}

// Without its NUL.
static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

// The low `size` bytes, little-endian.
static inline void buffer_add_uint(struct buffer *buffer, uint64_t value, size_t size)
{
	buffer_add(buffer, &value, size);
}

// LEB128.
static inline void buffer_add_varint(struct buffer *buffer, uint64_t value)
{
	char *at = vec_reserve(buffer, 10) + buffer->len;
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	buffer->len = (size_t)(at - buffer->items);
}

PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);

// The content as a string, good until the buffer changes.
static inline char *buffer_string(struct buffer *buffer)
{
	vec_reserve(buffer, 1);
	buffer->items[buffer->len] = '\0';
	return buffer->items;
}

static inline void buffer_free(struct buffer *buffer)
{
	vec_free(buffer);
}

#define AUTO_BUFFER CLEANUP(buffer_free) struct buffer
