// The one way to read untrusted bytes. A read past the end gives zeros and sets `failed` for
// good, so a parser may read a whole record and check once. Integers are little-endian.
#pragma once
#include "base/memory.h"

#include <string.h>

struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	const uint8_t *start = bytes ? bytes : "";
	return (struct cursor){start, start + size, false};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->at = cursor->end;
	cursor->failed = true;
}

// The next `size` bytes, or NULL.
static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
	if (__builtin_expect(size > cursor_left(cursor), 0)) {
		cursor_fail(cursor);
		return NULL;
	}
	const uint8_t *bytes = cursor->at;
	if (!bytes)
		__builtin_unreachable(); // See cursor_over().
	cursor->at += size;
	return bytes;
}

static inline const void *cursor_take_array(struct cursor *cursor, uint64_t count, size_t size)
{
	uint64_t total;
	return cursor_take(cursor,
			   __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

// A cursor over the next `size` bytes; if they are not there, both have failed.
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
	const void *bytes = cursor_take(cursor, size);
	return bytes ? cursor_over(bytes, size) : *cursor;
}

static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;
	const void *bytes = cursor_take(cursor, size);
	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

#define cursor_u8(cursor) ((uint8_t)cursor_uint(cursor, 1))
#define cursor_u16(cursor) ((uint16_t)cursor_uint(cursor, 2))
#define cursor_u32(cursor) ((uint32_t)cursor_uint(cursor, 4))
#define cursor_u64(cursor) cursor_uint(cursor, 8)

// LEB128.
static inline uint64_t cursor_varint(struct cursor *cursor)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		uint8_t byte = *cursor->at++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor_fail(cursor);
	return 0;
}

// A string that ends in NUL, in place; "" if the NUL is missing.
static inline const char *cursor_string(struct cursor *cursor)
{
	const char *text =
		cursor_take(cursor, strnlen((const char *)cursor->at, cursor_left(cursor)) + 1);
	return text ? text : "";
}
