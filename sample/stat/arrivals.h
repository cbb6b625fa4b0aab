// Finds the CPUs that a count of whole CPUs misses: those that come online while it runs, for the
// first time or again. A CPU's counters end when it goes offline.
#pragma once
#include "sample/target/session.h"

struct arrivals;

// `counted` are the CPUs that get counters. The arguments must outlive it. It is NULL, which the
// other functions take, unless the target is whole CPUs.
MUST_USE struct error *arrivals_watch(const struct site *site, const struct cpu_list *counted,
				      const struct notices *notices, struct arrivals **ret);
void arrivals_free(struct arrivals *arrivals);
DEFINE_AUTO(arrivals)

// Both add to `missed`, with a notice for each CPU that is new to it. The first takes in what the
// kernel has announced, and disturbs no CPU. The second also asks each, as the kernel announces
// nothing after a suspend or to a container.
void arrivals_listen(struct arrivals *arrivals, struct cpu_list *missed);
void arrivals_check(struct arrivals *arrivals, struct cpu_list *missed);
