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
};

// Of a sample ring, where locked memory is no limit.
size_t rings_default_size(size_t cpu_count, size_t stack_size);

// `size` is that of a sample ring, or 0 to choose by the size of the stack copies. Takes smaller
// rings where locked memory is short. Free them after a failure too.
MUST_USE struct error *rings_open(struct rings *rings, const struct cpu_list *cpus, size_t size,
				  size_t stack_size, const struct notices *notices);
void rings_free(struct rings *rings);
