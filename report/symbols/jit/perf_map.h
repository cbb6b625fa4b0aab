// Follows /tmp/perf-PID.map, whose lines are "START SIZE NAME", as its runtime adds to it.
#pragma once
#include "mmap/code_file.h"
#include "report/symbols/jit/code_map.h"

// Start from {.fd = -1}.
struct perf_map {
	struct code_map code;
	int fd;
	uint64_t inode, size, modified_ns; // As last seen.
	uint64_t position;		   // Of the first line not yet read.
	uint32_t tail_hash;		   // Of the bytes before it, to notice a rewrite.
	bool in_long_line, took_open_line;
};

// Reads what is new. Lines have no times, but the new ones were not there at `since_ns`. A last
// line without a newline is taken only if `settle` says that no more is coming.
void perf_map_update(struct perf_map *map, const struct jit_source *source, uint64_t since_ns,
		     bool settle);
void perf_map_free(struct perf_map *map);
