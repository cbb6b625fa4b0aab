// Which function lay at an address at a given time, in a process that makes and discards code.
// Memory is bounded: past a limit, functions that were overwritten go first, then the oldest.
#pragma once
#include "base/string_pool.h"

#define MAX_JIT_NAME 4096 // Longer names are cut.

struct jit_function {
	uint64_t start, born_ns;
	const char *name; // NULL marks a place that code has left.
	uint32_t size;
	uint32_t older; // The previous function in its bucket, plus one.
};

DEFINE_TABLE(jit_buckets, uint64_t, uint32_t)

// Zeroed means empty.
struct code_map {
	VEC(struct jit_function) functions; // In the order they were added.
	struct jit_buckets newest;
	struct string_pool names;
	size_t bytes;
	uint32_t levels_used;
	uint32_t changes;    // Only ever grows.
	uint64_t steady_ns;  // From this time on, the answers do not depend on the time.
	uint64_t present_ns; // The owner's: questions are about this time, give or take a second.
	uint64_t horizon_ns; // Functions overwritten before this time may have been discarded,
	bool forgot_overwritten; // and whether any were.
};

// Copies the name, which may be NULL.
void code_map_add(struct code_map *map, uint64_t start, uint64_t size, const char *name,
		  uint64_t born_ns);
void code_map_free(struct code_map *map);

// What these give is good until the next add, and is NULL if there is none.
// The last function added at the address among those born by then.
const struct jit_function *code_map_at(const struct code_map *map, uint64_t address,
				       uint64_t time_ns);
// For when the time is of no help: the function at the address, if all that ever were share a name.
const struct jit_function *code_map_only(const struct code_map *map, uint64_t address);
