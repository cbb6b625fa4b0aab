// Counts events on a target: once, at intervals, or over several runs.
#pragma once
#include "base/counts.h"
#include "parse/metric.h"
#include "sample/target/target.h"

#define UNTIL_INTERRUPTED 0
#define MOST_DETAIL 3

struct stat_options {
	const struct target *target;
	const struct event_list *events;
	const struct metric_list *metrics;
	uint64_t interval_ns; // Or 0.
	uint64_t runs;	      // Or UNTIL_INTERRUPTED.
	bool by_cpu;

	// Called for each interval, or once at the end. An error ends the counting.
	struct error *(*show)(void *context, const struct counts *counts);
	void *context;
	const struct notices *notices;
};

// Gives an empty list the usual events, and any list the cache events of `detail` levels.
MUST_USE struct error *stat_add_defaults(struct event_list *events, const struct target *target,
					 unsigned detail);

// `status` is that of the first run whose command failed, or 0. With an error it is 126 or 127 if
// the command could not be run, and otherwise 0.
MUST_USE struct error *stat_run(const struct stat_options *options, int *status);
