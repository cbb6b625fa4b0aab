// Interned strings with ids counted from 0. Zeroed means empty.
#pragma once
#include "base/table.h"

struct string_pool {
	VEC(const char *) strings; // By id. The text stays in place until the pool is freed.
	struct hash_index index;
	VEC(char *) chunks;
	char *spare;
	size_t spare_size;
};

// The text ends at its first NUL or after `most` bytes.
uint32_t string_pool_intern_n(struct string_pool *pool, const char *text, size_t most);
uint32_t string_pool_intern(struct string_pool *pool, const char *text);
void string_pool_free(struct string_pool *pool);

static inline const char *string_pool_get(const struct string_pool *pool, uint32_t id)
{
	return pool->strings.items[id];
}

// The pool's own copy of the text: equal strings give equal pointers.
static inline const char *string_pool_keep(struct string_pool *pool, const char *text)
{
	return string_pool_get(pool, string_pool_intern(pool, text));
}
