// The result of counting events: filled by sample/stat/, printed by report/counts.h.
#pragma once
#include "base/cpu_list.h"

// Its strings are borrowed.
struct counted_event {
	const char *name;
	const char *unit; // Or NULL.
	double scale;	  // Turns a count into that unit.
	uint32_t type;	  // These two as in perf_event_attr.
	uint64_t config;
	uint8_t excluded_levels; // Two events are comparable if these bits are the same.
	bool supported;
	bool is_clock;	    // It counts nanoseconds.
	bool kernel_denied; // Kernel mode was left out for lack of privileges.
	// It follows tasks on only some CPUs. The time elsewhere looks like time lost to
	// multiplexing, so it is never scaled up.
	bool some_cpus;
	bool snapshot; // A level to read off, not a number that adds up over time.
};

// One event, in one part of the machine or in all of it.
struct count {
	uint32_t event;
	char part[40]; // "", a CPU such as "CPU3", or a core such as "S0-D0-C1".
	bool counted;  // False if it is not supported, or never got onto the PMU.
	double value;  // Scaled up if multiplexed; the mean of the runs.
	double error;  // The standard error of that mean.
	double enabled_ns, running_ns;
};

struct counts {
	const struct counted_event *events;
	size_t event_count;
	VEC(struct count) rows; // By event.
	uint64_t runs;
	double elapsed_ns, elapsed_error_ns;
	double user_ns, system_ns; // A command's own account; 0 for other targets.
	uint64_t end_ns;	   // Since counting began.
	struct cpu_list
		missed_cpus; // Borrowed. They came online, and were not counted from then on.
};
