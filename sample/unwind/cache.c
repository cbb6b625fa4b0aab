#include "sample/unwind/cache.h"

#define FEWEST_SETS 1024
#define MOST_SETS 32768
#define ALL_READERS_BUDGET (16 << 20)
#define GENERAL_RULES 128

struct cached_general {
	uint64_t key;
	uint32_t serial;
	bool found;
	struct general_rule rule;
};

_Static_assert(sizeof(struct rule_set) == 64, "a set should fill a cache line");

static void allocate_sets(struct rule_cache *cache, size_t count)
{
	size_t size = count * sizeof(struct rule_set);
	cache->sets = memset(mem_check(aligned_alloc(sizeof(struct rule_set), size)), 0, size);
	cache->set_count = count;
	cache->evictions = 0;
}

void rule_cache_init(struct rule_cache *cache, struct rule_pool *pool)
{
	size_t readers = pool ? rule_pool_readers(pool) : 1;
	size_t share = ALL_READERS_BUDGET / sizeof(struct rule_set) / readers;
	*cache = (struct rule_cache){
		.most_sets = MIN(share, MOST_SETS),
		.pool = readers > 1 ? pool : NULL,
		.generals = mem_alloc(GENERAL_RULES, sizeof(struct cached_general)),
	};
	allocate_sets(cache, FEWEST_SETS);
}

void rule_cache_free(struct rule_cache *cache)
{
	free(cache->sets);
	free(cache->generals);
}

void rule_cache_begin(struct rule_cache *cache, const struct arch *arch, pid_t pid, pid_t tid)
{
	cache->arch = arch;
	cache->pid = pid;
	cache->tid = tid;
	cache->walks++;
	cache->deferred.serial = 0;
}

// The newer entry of a set comes first.
static struct cached_rule *insert(struct rule_cache *cache, const struct cached_rule *entry)
{
	struct cached_rule *ways = rule_cache_set(cache, entry->key, entry->serial)->ways;
	if (ways[0].key != entry->key || ways[0].serial != entry->serial) {
		cache->evictions += ways[1].serial != 0;
		ways[1] = ways[0];
	}
	ways[0] = *entry;
	return ways;
}

static void grow(struct rule_cache *cache)
{
	AUTO_FREE struct rule_set *old = cache->sets;
	size_t count = cache->set_count;
	allocate_sets(cache, 2 * count);
	for (size_t i = 0; i < count; i++) {
		for (size_t way = 2; way--;) {
			if (old[i].ways[way].serial)
				insert(cache, &old[i].ways[way]);
		}
	}
}

static struct rule read_jit_code(const struct rule_cache *cache, const struct place *place)
{
	const struct code_range *range = place->range;
	struct code code;
	code_open(&code, -1, cache->pid);
	uint64_t address = place->offset - range->offset + range->start + !place->exact;
	struct rule rule = rule_from_code(cache->arch, &code, address, place->exact);
	// A process whose main thread has exited is reached only through another.
	if (code.gone && cache->tid && cache->tid != cache->pid) {
		code_open(&code, -1, cache->tid);
		rule = rule_from_code(cache->arch, &code, address, place->exact);
	}
	if (!code.gone || !place->exact)
		return rule;
	// Unseen, the instruction may be in a prologue, where the frame pointer would skip a
	// caller.
	const struct cached_rule *expired = rule_cache_entry(cache, place);
	return expired ? expired->rule : (struct rule){.kind = RULE_NONE};
}

static struct rule read_table(const struct rule_cache *cache, const struct place *place)
{
	uint32_t serial = place->range->file->serial;
	struct rule rule;
	if (cache->pool && rule_pool_find(cache->pool, place_key(place), serial, &rule))
		return rule;
	rule = table_rule(place->range->table, cache->arch, place->offset, place->exact, cache->pid,
			  NULL);
	if (cache->pool && rule.kind != RULE_DEFERRED)
		rule_pool_add(cache->pool, place_key(place), serial, rule);
	return rule;
}

struct cached_rule *rule_cache_learn(struct rule_cache *cache, const struct place *place)
{
	if (cache->evictions > cache->set_count / 8 && 2 * cache->set_count <= cache->most_sets)
		grow(cache);
	struct unwind_table *table = place->range->table;
	struct cached_rule entry = {
		.key = place_key(place),
		.serial = place->range->file->serial,
		.learnt = rule_cache_epoch(cache),
		.call_site = table ? CALL_UNCHECKED : CALL_POSSIBLE,
		.rule = table ? read_table(cache, place) : read_jit_code(cache, place),
	};
	if (entry.rule.kind != RULE_DEFERRED)
		return insert(cache, &entry);
	cache->deferred = entry;
	return &cache->deferred;
}

const struct general_rule *rule_cache_general(struct rule_cache *cache, const struct place *place)
{
	uint64_t key = place_key(place);
	uint32_t serial = place->range->file->serial;
	struct cached_general *entry = &cache->generals[rule_hash(key, serial) % GENERAL_RULES];
	if (entry->key != key || entry->serial != serial) {
		struct rule rule = table_rule(place->range->table, cache->arch, place->offset,
					      place->exact, false, &entry->rule);
		entry->key = key;
		entry->serial = serial;
		entry->found = rule.from_cfi ? rule.kind != RULE_NONE : rule.kind == RULE_GENERAL;
	}
	return entry->found ? &entry->rule : NULL;
}
