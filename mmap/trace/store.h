// Puts records into a file, a pipe or a ring, and numbers them.
#pragma once
#include "base/error.h"
#include "mmap/trace/record.h"
#include "mmap/trace/snapshot.h"

struct segment_start {
	uint64_t position, sequence;
	uint32_t segment;
};

struct store {
	int fd;
	int errnum; // Of the first write that failed. Nothing is written after it.
	uint32_t trace_id;
	uint64_t ring_size;
	uint64_t start_size; // Of the start record, which a ring never overwrites.
	// Positions count the bytes after the start record, through all of a ring's laps.
	uint64_t head;
	uint64_t lap_used; // How much of the ring the previous lap filled.
	uint64_t next_sequence;
	// A copy still needs what lies from this position on, so a ring waits to overwrite it.
	_Atomic uint64_t pinned;
	// A ring's intact segments, oldest first. Without a ring, only the first segment.
	VEC(struct segment_start) segments;
	struct buffer bytes;
};

// Reserves a ring's space and writes the start record. `fd` is borrowed.
MUST_USE struct error *store_open(struct store *store, int fd, uint64_t ring_size,
				  const struct record *start);
void store_close(struct store *store);

// A ring overwrites the records of one segment number together.
void store_append(struct store *store, const struct record *record);
// NULL unless a write has failed.
MUST_USE struct error *store_error(const struct store *store);

// The first segment that has not been overwritten.
uint32_t store_oldest_segment(const struct store *store);
uint64_t store_file_size(const struct store *store);

// Sets aside a plain trace: `start`, the intact segments, `ending`.
struct trace_snapshot *store_snapshot(struct store *store, const struct record *start,
				      const struct record *ending);
