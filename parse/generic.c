#include "parse/generic.h"

#include <linux/perf_event.h>

// The numbers are the kernel's ABI; the installed header may lack the newest.
const struct generic_event generic_events[] = {
	{"cpu-cycles", "cycles", PERF_TYPE_HARDWARE, 0},
	{"instructions", NULL, PERF_TYPE_HARDWARE, 1},
	{"cache-references", NULL, PERF_TYPE_HARDWARE, 2},
	{"cache-misses", NULL, PERF_TYPE_HARDWARE, 3},
	{"branch-instructions", "branches", PERF_TYPE_HARDWARE, 4},
	{"branch-misses", NULL, PERF_TYPE_HARDWARE, 5},
	{"bus-cycles", NULL, PERF_TYPE_HARDWARE, 6},
	{"stalled-cycles-frontend", "idle-cycles-frontend", PERF_TYPE_HARDWARE, 7},
	{"stalled-cycles-backend", "idle-cycles-backend", PERF_TYPE_HARDWARE, 8},
	{"ref-cycles", NULL, PERF_TYPE_HARDWARE, 9},
	{"cpu-clock", NULL, PERF_TYPE_SOFTWARE, 0},
	{"task-clock", NULL, PERF_TYPE_SOFTWARE, 1},
	{"page-faults", "faults", PERF_TYPE_SOFTWARE, 2},
	{"context-switches", "cs", PERF_TYPE_SOFTWARE, 3},
	{"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, 4},
	{"minor-faults", NULL, PERF_TYPE_SOFTWARE, 5},
	{"major-faults", NULL, PERF_TYPE_SOFTWARE, 6},
	{"alignment-faults", NULL, PERF_TYPE_SOFTWARE, 7},
	{"emulation-faults", NULL, PERF_TYPE_SOFTWARE, 8},
	{"dummy", NULL, PERF_TYPE_SOFTWARE, 9},
	{"bpf-output", NULL, PERF_TYPE_SOFTWARE, 10},
	{"cgroup-switches", NULL, PERF_TYPE_SOFTWARE, 11},
	{},
};

// A row for each value. The first spellings are the usual ones.
typedef const char *const spellings[5];

static spellings caches[] = {
	{"L1-dcache", "l1-d", "l1d", "L1-data"},
	{"L1-icache", "l1-i", "l1i", "L1-instruction"},
	{"LLC", "L2"},
	{"dTLB", "d-tlb", "Data-TLB"},
	{"iTLB", "i-tlb", "Instruction-TLB"},
	{"branch", "branches", "bpu", "btb", "bpc"},
	{"node"},
};
static spellings operations[] = {
	{"load", "loads", "read"},
	{"store", "stores", "write"},
	{"prefetch", "prefetches", "speculative-read", "speculative-load"},
};
static spellings results[] = {
	{"refs", "Reference", "ops", "access"},
	{"misses", "miss"},
};

struct cache_event {
	int cache, operation, result;
};

// Takes a spelling that ends at a dash or at the end, and gives its row, or -1.
static int take_part(const char **text, spellings *rows, size_t count)
{
	for (size_t row = 0; row < count; row++) {
		for (size_t i = 0; i < ARRAY_LEN(*rows) && rows[row][i]; i++) {
			size_t length = strlen(rows[row][i]);
			if (starts_with(*text, rows[row][i]) && strchr("-", (*text)[length])) {
				*text += length;
				return (int)row;
			}
		}
	}
	return -1;
}

static bool parse_cache_event(const char *text, struct cache_event *ret)
{
	int cache = take_part(&text, caches, ARRAY_LEN(caches)), operation = -1, result = -1;
	while (cache >= 0 && *text) {
		text++;
		if (operation < 0 &&
		    (operation = take_part(&text, operations, ARRAY_LEN(operations))) >= 0)
			continue;
		if (result >= 0 || (result = take_part(&text, results, ARRAY_LEN(results))) < 0)
			return false;
	}
	*ret = (struct cache_event){cache, MAX(operation, 0), MAX(result, 0)};
	return cache >= 0;
}

static bool cache_has(int cache, int operation)
{
	if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
		return operation == PERF_COUNT_HW_CACHE_OP_READ;
	return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

bool generic_find(const char *word, struct generic_event *ret)
{
	for (const struct generic_event *event = generic_events; event->name; event++) {
		if (!strcmp(word, event->name) ||
		    (event->other_name && !strcmp(word, event->other_name))) {
			*ret = *event;
			return true;
		}
	}
	struct cache_event parts;
	if (!parse_cache_event(word, &parts) || !cache_has(parts.cache, parts.operation))
		return false;
	*ret = (struct generic_event){
		.type = PERF_TYPE_HW_CACHE,
		.config = (uint64_t)(parts.cache | parts.operation << 8 | parts.result << 16)};
	return true;
}

struct error *cache_refusal(const char *word)
{
	struct cache_event parts;
	if (!parse_cache_event(word, &parts) || cache_has(parts.cache, parts.operation))
		return NULL;
	const char *cache = caches[parts.cache][0];
	return error_hint(error_new("there is no event '%s': %s has no %s", word, cache,
				    operations[parts.operation][1]),
			  "try %s-loads or %s-load-misses", cache, cache);
}

struct name_list cache_event_names(void)
{
	struct name_list names = {};
	for (int cache = 0; cache < (int)ARRAY_LEN(caches); cache++) {
		for (int operation = 0; operation < (int)ARRAY_LEN(operations); operation++) {
			if (!cache_has(cache, operation))
				continue;
			const char *const *verb = operations[operation];
			vec_push(&names, str_printf("%s-%s", caches[cache][0], verb[1]));
			vec_push(&names, str_printf("%s-%s-misses", caches[cache][0], verb[0]));
		}
	}
	return names;
}

bool raw_code(const char *word, const char *prefix, uint64_t *ret)
{
	if (!starts_with(word, prefix))
		return false;
	const char *digits = word + strlen(prefix);
	size_t count = strspn(digits, "0123456789abcdefABCDEF");
	if (!count || count > 16 || digits[count])
		return false;
	*ret = strtoull(digits, NULL, 16);
	return true;
}
