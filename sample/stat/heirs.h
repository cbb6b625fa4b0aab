// Tells which threads inherited counters, which the kernel does not say. A thread gets two markers,
// one before its counters and one after. They are inherited like them, and report each thread that
// has them as it first runs: with the second it has every counter, with only the first it may have
// some, and with neither it has none.
#pragma once
#include "sample/stat/tally.h"

struct heirs;

// NULL if the rings for it cannot be had. `tally` must outlive it.
struct heirs *heirs_new(struct tally *tally, const struct cpu_list *cpus);
// Closes the markers and leaves the counters.
void heirs_free(struct heirs *heirs);
DEFINE_AUTO(heirs)

#define MARKERS_PER_CPU 2

// As tally_add() and tally_remove(), with the markers.
MUST_USE struct error *heirs_add(struct heirs *heirs, uint32_t tid);
void heirs_remove(struct heirs *heirs, uint32_t tid);

// Takes in what the markers have reported. False if any of it was lost.
bool heirs_catch_up(struct heirs *heirs);

struct inheritance {
	uint32_t from; // The thread that was added, or 0 if nothing is known to be inherited.
	bool whole;
};

struct inheritance heirs_find(const struct heirs *heirs, uint32_t tid);
