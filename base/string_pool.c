#include "base/string_pool.h"

#define CHUNK_SIZE 16384

static const char *store(struct string_pool *pool, const char *text, size_t length)
{
	if (length >= pool->spare_size) {
		pool->spare_size = MAX(length + 1, CHUNK_SIZE);
		pool->spare = mem_resize(NULL, pool->spare_size, 1);
		vec_push(&pool->chunks, pool->spare);
	}
	char *copy = memcpy(pool->spare, text, length);
	copy[length] = '\0';
	pool->spare += length + 1;
	pool->spare_size -= length + 1;
	return copy;
}

static uint32_t intern(struct string_pool *pool, const char *text, size_t length)
{
	hash_index_reserve(&pool->index, pool->strings.len);
	uint32_t hash = hash_bytes(text, length);
	const char **known = pool->strings.items;
	struct hash_slot *slot = hash_index_probe(
		&pool->index, hash, !strncmp(known[id], text, length) && !known[id][length]);
	if (!slot->entry) {
		vec_push(&pool->strings, store(pool, text, length));
		*slot = (struct hash_slot){hash, (uint32_t)pool->strings.len};
	}
	return slot->entry - 1;
}

uint32_t string_pool_intern_n(struct string_pool *pool, const char *text, size_t most)
{
	return intern(pool, text, strnlen(text, most));
}

uint32_t string_pool_intern(struct string_pool *pool, const char *text)
{
	return intern(pool, text, strlen(text));
}

void string_pool_free(struct string_pool *pool)
{
	vec_for(chunk, &pool->chunks)
		free(*chunk);
	free(pool->chunks.items);
	free(pool->strings.items);
	free(pool->index.slots);
	*pool = (struct string_pool){};
}
