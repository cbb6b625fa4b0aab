// One reader's rules, by file and offset, so that they serve every process that runs the file.
#pragma once
#include "sample/unwind/pool.h"
#include "sample/unwind/table.h"

// A place in the code: an instruction, or the inside of the call before a return address.
struct place {
	const struct code_range *range;
	uint64_t offset;
	bool exact;
};

struct cached_rule {
	uint64_t key;
	uint32_t serial;   // 0 in a free entry.
	uint16_t learnt;   // The epoch, for JIT code.
	uint8_t call_site; // An enum call_site.
	struct rule rule;
};

// An entry can be in either half of one cache line.
struct rule_set {
	struct cached_rule ways[2];
};

// Enough for 16 KB of stack.
#define RULES_BY_DEPTH 1024

struct rule_cache {
	// Copies of callers' plain rules, by the stack pointer that each was last used with.
	_Alignas(CACHE_LINE) struct cached_rule by_depth[RULES_BY_DEPTH];
	struct rule_set *sets;
	size_t set_count, most_sets, evictions;
	struct rule_pool *pool;
	struct cached_general *generals;
	uint32_t walks;
	const struct arch *arch;
	pid_t pid, tid;
	struct cached_rule
		deferred; // Has a serial if this walk has met a rule that is yet to come.
};

// `pool` may be NULL.
void rule_cache_init(struct rule_cache *cache, struct rule_pool *pool);
void rule_cache_free(struct rule_cache *cache);

// Call before each walk. The ids are as in struct user_stack.
void rule_cache_begin(struct rule_cache *cache, const struct arch *arch, pid_t pid, pid_t tid);

struct cached_rule *rule_cache_learn(struct rule_cache *cache, const struct place *place);

// The same place's rule for all registers; NULL if there is none. Good until the next call.
const struct general_rule *rule_cache_general(struct rule_cache *cache, const struct place *place);

// JIT code is replaced without notice, so what was read from it lasts for only so many walks.
#define WALKS_IN_EPOCH 4096

static inline uint16_t rule_cache_epoch(const struct rule_cache *cache)
{
	return (uint16_t)(cache->walks / WALKS_IN_EPOCH);
}

// A caller's frame pointer is what would be followed if nothing were known, so that rule stays.
static inline bool jit_rule_expired(const struct rule_cache *cache, const struct cached_rule *entry,
				    bool exact)
{
	return entry->learnt != rule_cache_epoch(cache) &&
	       (exact || (entry->rule.kind != RULE_FROM_FP && entry->rule.kind != RULE_RECORD));
}

static inline uint64_t place_key(const struct place *place)
{
	return place->offset << 1 | place->exact;
}

static inline struct rule_set *rule_cache_set(const struct rule_cache *cache, uint64_t key,
					      uint32_t serial)
{
	return &cache->sets[rule_hash(key, serial) & (cache->set_count - 1)];
}

// NULL if there is none. It may have expired.
static inline struct cached_rule *rule_cache_entry(const struct rule_cache *cache,
						   const struct place *place)
{
	uint64_t key = place_key(place);
	uint32_t serial = place->range->file->serial;
	struct cached_rule *ways = rule_cache_set(cache, key, serial)->ways;
	struct cached_rule *entry = &ways[ways[0].key != key || ways[0].serial != serial];
	return entry->key == key && entry->serial == serial ? entry : NULL;
}

PREFETCHER void rule_cache_prefetch(const struct rule_cache *cache, struct place place)
{
	__builtin_prefetch(rule_cache_set(cache, place_key(&place), place.range->file->serial));
}

// Good until the next call.
static inline struct cached_rule *rule_cache_find(struct rule_cache *cache,
						  const struct place *place)
{
	struct cached_rule *entry = rule_cache_entry(cache, place);
	if (entry && (place->range->table || !jit_rule_expired(cache, entry, place->exact)))
		return entry;
	return rule_cache_learn(cache, place);
}

// The same for a caller whose stack pointer is `sp`, but NULL unless the rule is plain. A stack's
// outer frames are mostly those of the sample before, so their rules can be fetched by depth while
// the return addresses are still on their way.
static inline const struct rule *rule_cache_plain(struct rule_cache *cache, struct place place,
						  uint64_t sp)
{
	struct cached_rule *recent = &cache->by_depth[sp / 16 % RULES_BY_DEPTH];
	if (recent->key == place_key(&place) && recent->serial == place.range->file->serial)
		return &recent->rule;
	const struct cached_rule *found = rule_cache_find(cache, &place);
	if (!rule_is_plain(&found->rule))
		return NULL;
	*recent = *found;
	return &found->rule;
}
