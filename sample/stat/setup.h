// Decides how each event is counted: its attributes as this kernel takes them, its group, and the
// rows that its counts go to.
#pragma once
#include "base/counts.h"
#include "parse/metric.h"
#include "sample/counters/open.h"
#include "sample/target/session.h"

#define NO_ROW SIZE_MAX

// A CPU that an event is opened on, or ANY_CPU.
struct counter_slot {
	int cpu;
	size_t row; // NO_ROW if it would repeat the count of another CPU.
};

struct stat_counter {
	union event_attr attr;
	const struct event *event;
	bool leads;			// Else it joins the group of the last one that does.
	bool on_tasks;			// Else on whole CPUs.
	VEC(struct counter_slot) slots; // In a group, all have the same CPUs.
};

// Zeroed means not made.
struct stat_setup {
	VEC(struct stat_counter) counters; // Only the supported events have one.
	VEC(struct counted_event) events;
	struct counts blank; // Every row, with nothing counted.
	VEC(int) trial_fds;
	bool has_tracepoints;
};

// `events` must outlive it. Free it after a failure too.
MUST_USE struct error *stat_setup_make(struct stat_setup *setup, const struct event_list *events,
				       bool by_cpu, const struct site *site,
				       const struct notices *notices);
void stat_setup_free(struct stat_setup *setup);
