#include "sample/unwind/pool.h"

#include <stdatomic.h>

#define FEWEST_SETS 16384
#define MOST_SETS 131072
// The more readers, the smaller their own caches.
#define SETS_FOR_EACH_READER 2048

// The newer entry comes first. A free one has serial 0.
struct pool_set {
	_Alignas(CACHE_LINE) uint64_t keys[2];
	uint32_t serials[2];
	struct rule rules[2];
	atomic_bool busy;
};

_Static_assert(sizeof(struct pool_set) == CACHE_LINE, "a set should fill a cache line");

struct rule_pool {
	size_t readers, set_count;
	struct pool_set *sets;
	void *memory; // Not touched until it is used.
};

struct rule_pool *rule_pool_new(size_t readers)
{
	struct rule_pool *pool = NEW(struct rule_pool);
	pool->readers = readers;
	pool->set_count = MIN(MAX(readers * SETS_FOR_EACH_READER, FEWEST_SETS), MOST_SETS);
	pool->memory = mem_alloc(pool->set_count + 1, sizeof(*pool->sets));
	pool->sets = (void *)((char *)pool->memory + -(uintptr_t)pool->memory % CACHE_LINE);
	return pool;
}

void rule_pool_free(struct rule_pool *pool)
{
	if (pool)
		free(pool->memory);
	free(pool);
}

size_t rule_pool_readers(const struct rule_pool *pool)
{
	return pool->readers;
}

// NULL if it is in use.
static struct pool_set *enter(struct rule_pool *pool, uint64_t key, uint32_t serial)
{
	struct pool_set *set = &pool->sets[rule_hash(key, serial) % pool->set_count];
	return atomic_exchange_explicit(&set->busy, true, memory_order_acquire) ? NULL : set;
}

static void leave(struct pool_set *set)
{
	atomic_store_explicit(&set->busy, false, memory_order_release);
}

bool rule_pool_find(struct rule_pool *pool, uint64_t key, uint32_t serial, struct rule *ret)
{
	struct pool_set *set = enter(pool, key, serial);
	if (!set)
		return false;
	size_t way = set->keys[0] != key || set->serials[0] != serial;
	bool found = set->keys[way] == key && set->serials[way] == serial;
	*ret = set->rules[way];
	leave(set);
	return found;
}

void rule_pool_add(struct rule_pool *pool, uint64_t key, uint32_t serial, struct rule rule)
{
	struct pool_set *set = enter(pool, key, serial);
	if (!set)
		return;
	set->keys[1] = TAKE_AS(set->keys[0], key);
	set->serials[1] = TAKE_AS(set->serials[0], serial);
	set->rules[1] = TAKE_AS(set->rules[0], rule);
	leave(set);
}
