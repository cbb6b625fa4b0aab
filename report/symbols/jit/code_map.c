#include "report/symbols/jit/code_map.h"

#include "base/clock.h"

#define MAX_BYTES (16 << 20)
#define MAX_STEPS 4096 // A lookup that needs more gives no answer.

// A function is listed in the bucket of its start, on the first level whose buckets are as large
// as it is. So on each level only two buckets can hold one that covers an address.
#define LEVELS 9

static unsigned level_shift(unsigned level)
{
	return 8 + 3 * level;
}

static uint64_t bucket_key(unsigned level, uint64_t bucket)
{
	return bucket << 4 | level;
}

static void insert(struct code_map *map, struct jit_function function)
{
	unsigned level = 0;
	while ((uint64_t)function.size >> level_shift(level))
		level++;
	map->levels_used |= 1U << level;
	size_t names_before = map->names.strings.len;
	if (function.name)
		function.name = string_pool_get(
			&map->names,
			string_pool_intern_n(&map->names, function.name, MAX_JIT_NAME));
	// The indexes cost about as much again as the entry.
	map->bytes += 2 * sizeof(function);
	if (function.name && map->names.strings.len > names_before)
		map->bytes += strlen(function.name) + sizeof(function);

	uint64_t key = bucket_key(level, function.start >> level_shift(level));
	uint32_t *newest = &jit_buckets_add(&map->newest, key, NULL)->value;
	function.older = *newest;
	vec_push(&map->functions, function);
	*newest = (uint32_t)map->functions.len;
}

struct search {
	uint64_t address, time_ns;
	bool must_agree; // Whether every match has to bear the same name.
	const struct jit_function *found;
	size_t steps;
};

// False if the search can have no answer.
static bool search_bucket(const struct code_map *map, uint64_t key, struct search *search)
{
	const struct jit_buckets_entry *bucket = jit_buckets_find(&map->newest, key);
	const struct jit_function *function;
	for (uint32_t at = bucket ? bucket->value : 0; at; at = function->older) {
		function = &map->functions.items[at - 1];
		if (!search->must_agree && search->found && function < search->found)
			break;
		if (++search->steps > MAX_STEPS)
			return false;
		if (search->address - function->start >= function->size ||
		    function->born_ns > search->time_ns || (search->must_agree && !function->name))
			continue;
		if (search->must_agree && search->found && search->found->name != function->name)
			return false;
		search->found = function;
	}
	return true;
}

static const struct jit_function *run_search(const struct code_map *map, struct search search)
{
	for (unsigned level = 0; level < LEVELS; level++) {
		uint64_t bucket = search.address >> level_shift(level);
		if (map->levels_used >> level & 1 &&
		    (!search_bucket(map, bucket_key(level, bucket), &search) ||
		     !search_bucket(map, bucket_key(level, bucket - 1), &search)))
			return NULL;
	}
	return search.found;
}

const struct jit_function *code_map_at(const struct code_map *map, uint64_t address,
				       uint64_t time_ns)
{
	if (map->forgot_overwritten && time_ns < map->horizon_ns)
		return NULL;
	const struct jit_function *found =
		run_search(map, (struct search){address, .time_ns = time_ns});
	return found && found->name ? found : NULL;
}

const struct jit_function *code_map_only(const struct code_map *map, uint64_t address)
{
	if (map->forgot_overwritten)
		return NULL;
	return run_search(map, (struct search){address, UINT64_MAX, .must_agree = true});
}

static bool is_overwritten(const struct code_map *map, const struct jit_function *function,
			   uint64_t time_ns)
{
	const struct jit_function *latest =
		run_search(map, (struct search){function->start, .time_ns = time_ns});
	return latest && latest > function;
}

// Keeps the newest functions that were not overwritten by the horizon, up to 2/3 of the limit.
static void compact(struct code_map *map)
{
	struct code_map old = *map;
	uint64_t horizon_ns = MAX(old.present_ns, NS_PER_S) - NS_PER_S;
	*map = (struct code_map){.present_ns = old.present_ns,
				 .horizon_ns = MAX(old.horizon_ns, horizon_ns),
				 .forgot_overwritten = old.forgot_overwritten,
				 .changes = old.changes,
				 .steady_ns = MAX(old.steady_ns, horizon_ns)};
	AUTO_FREE_VEC VEC(uint32_t) kept = {};
	size_t bytes = 0;
	for (size_t at = old.functions.len; at--;) {
		const struct jit_function *function = &old.functions.items[at];
		if (is_overwritten(&old, function, map->horizon_ns)) {
			map->forgot_overwritten = true;
		} else if (bytes < MAX_BYTES / 3 * 2) {
			bytes += 3 * sizeof(*function) +
				 (function->name ? strlen(function->name) : 0);
			vec_push(&kept, (uint32_t)at);
		}
	}
	jit_buckets_free(&old.newest);
	while (kept.len)
		insert(map, old.functions.items[kept.items[--kept.len]]);
	code_map_free(&old);
}

void code_map_add(struct code_map *map, uint64_t start, uint64_t size, const char *name,
		  uint64_t born_ns)
{
	if (!size || size > UINT32_MAX || start + size < start)
		return;
	insert(map, (struct jit_function){start, born_ns, name, .size = (uint32_t)size});
	map->changes++;
	map->steady_ns = MAX(map->steady_ns, born_ns);
	if (map->bytes > MAX_BYTES)
		compact(map);
}

void code_map_free(struct code_map *map)
{
	free(map->functions.items);
	jit_buckets_free(&map->newest);
	string_pool_free(&map->names);
	*map = (struct code_map){.changes = map->changes + 1};
}
