// Each CPU's two kernel rings. They belong to counters on prec itself, so they outlast any target.
#pragma once
#include "base/cpu_list.h"
#include "mmap/ring.h"

struct owned_ring {
	int fd; // Readable when it is time to drain the ring.
	struct ring *ring;
};

struct cpu_rings {
	int cpu;
	struct owned_ring samples, processes;
};

// Zeroed means empty.
struct rings {
	struct cpu_rings *items;
	size_t len, capacity;
	// A sample ring becomes readable at each quarter of this. It is the ring's size, or half of
	// it where the ring was doubled for naps.
	size_t watched_size;
};

// What the sample rings are to carry.
struct ring_demand {
	size_t size; // Of each, or 0 to choose by the rest.
	size_t stack_size;
	uint64_t steady_stacks; // In a second; 0 if nothing bounds that.
};

// Of a sample ring, where locked memory is no limit.
size_t rings_default_size(size_t cpu_count, size_t stack_size);

// Takes smaller rings where locked memory is short. Free them after a failure too.
MUST_USE struct error *rings_open(struct rings *rings, const struct cpu_list *cpus,
				  struct ring_demand demand, const struct notices *notices);
void rings_free(struct rings *rings);
