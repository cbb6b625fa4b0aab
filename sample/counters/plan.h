// Decides what is opened for a recording: each event's full attributes, as this kernel takes them.
#pragma once
#include "sample/counters/open.h"
#include "sample/target/session.h"
#include "sample/tasks/resolver.h"

#define DEFAULT_FREQUENCY 4000
#define HIGHEST_FREQUENCY UINT64_MAX

enum level {
	LEVEL_ANY,
	LEVEL_USER,
	LEVEL_KERNEL,
};

// What the command line says for all events. An event's own terms come first.
struct sampling {
	uint64_t frequency, period; // Either, or neither.
	struct call_graph_choice call_graph;
	uint64_t branch_filter; // PERF_SAMPLE_BRANCH_*, or 0.
	enum level only_level;
	bool wall, strict;
};

enum counter_role {
	ROLE_SAMPLER,
	ROLE_FOLLOWER,	   // Read whenever its leader samples.
	ROLE_SWITCH_STACK, // For wall time: samples each time a thread leaves a CPU.
};

struct planned_counter {
	union event_attr attr;
	const struct event *event;
	enum counter_role role;
	int leader;	       // Its group's first counter, or NO_LEADER.
	uint16_t described_as; // Its event in the trace.
	struct stack_method stacks;
	bool stack_size_chosen;
};

struct plan {
	VEC(struct planned_counter) counters;
	VEC(struct trace_event) events;
	int wall_event; // Or -1.
	// Reports forks, exits, names and mappings. Its sample_id_all fields are the samplers' too.
	union event_attr tracker;
	bool has_kernel;

	struct event_list own_events;
	VEC(int) trial_fds;
};

// `events` and `site` must outlive the plan. Free it after a failure too.
MUST_USE struct error *plan_make(struct plan *plan, const struct event_list *events,
				 const struct sampling *sampling, const struct site *site,
				 const struct notices *notices);
void plan_free(struct plan *plan);

// The largest stack copy of any counter.
uint32_t plan_stack_size(const struct plan *plan);
// Makes the copies small enough for a ring of that size to bridge a reader's delays.
void plan_fit_ring(struct plan *plan, size_t ring_size, const struct notices *notices);
// The least time in which a CPU's samples come to that many bytes; 0 unless all events are clocks.
uint64_t plan_time_to_fill(const struct plan *plan, size_t bytes);

// A counter that only owns a ring, which wakes its reader at `watermark` bytes.
union event_attr ring_owner_attr(size_t watermark);
