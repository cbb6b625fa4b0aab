// What an event string means. Opens no counter.
#pragma once
#include "base/cpu_list.h"
#include "base/error.h"

#include <linux/perf_event.h>

// The installed header may be older than config3, which follows the first 16 words.
union event_attr {
	struct perf_event_attr fields;
	uint64_t words[17];
};
#define CONFIG3_WORD 16

enum call_graph {
	CALL_GRAPH_UNSET,
	CALL_GRAPH_NONE,
	CALL_GRAPH_FP,
	CALL_GRAPH_DWARF,
	CALL_GRAPH_LBR,
};

// For a term that must be told apart from its absence.
enum choice {
	CHOICE_UNSET,
	CHOICE_NO,
	CHOICE_YES,
};

#define NO_LEADER (-1)
#define ANY_CPU (-1)

// A term of the PMU's format, as it was applied.
struct event_term {
	char *name;
	char *bits; // The format file, such as "config:0-7,32-35".
	uint64_t value;
	bool from_alias;
};

struct event {
	// Only what the string sets. sample_period is 0 without period= or freq=.
	union event_attr attr;
	char *name;	 // For reports: the name= label, or a spelling that tells expansions apart.
	char *requested; // The part of the string that it came from.
	bool labelled;	 // `name` is the user's name= label.
	int leader; // Position in the list of its group's leader, itself included, or NO_LEADER.
	uint32_t expansion; // Its position among the events that one name or glob stands for.

	char *pmu;	      // NULL for a generic event.
	struct cpu_list cpus; // The PMU's `cpus` or `cpumask`; empty means all.
	bool cpu_wide;	      // The PMU has a `cpumask`: it counts for a package, never for a task.
	double scale;	      // The alias's .scale, or 1.
	char *unit;	      // Its .unit, or NULL.
	bool per_package, snapshot;
	char *tracepoint; // "system/name" under the events folder of tracefs, or NULL.
	char *filter;	  // From --filter, or NULL.

	bool levels_chosen;   // u, k or h was given.
	bool guest_chosen;    // G or H.
	bool rate_chosen;     // period= or freq= was given, even as 0.
	bool branches_chosen; // branch_type= was given; attr.branch_sample_type is 0 for "no".
	bool most_precise;    // P.
	bool sample_read;     // S.
	bool weak_group;      // W.

	enum call_graph call_graph;
	uint32_t stack_size; // From stack-size=, rounded; 0 without it.
	enum choice inherit, time;
	bool percore;
	int cpu;	      // From cpu=, or ANY_CPU.
	uint64_t most_shown;  // From nr=, or 0.
	char *metric_id;      // Or NULL.
	const char *aux_term; // The name of an AUX area term that was given, or NULL.

	VEC(struct event_term) terms;
};

void event_free(struct event *event);

#define MAX_EVENTS 16384

// Zeroed means empty. A group's members follow their leader.
struct event_list {
	struct event *items;
	size_t len, capacity;
};

// Appends the events of one -e argument. On failure the list is as it was, and the error's
// message shows the string with a caret under the fault.
MUST_USE struct error *event_list_parse(struct event_list *list, const char *text);
// Frees the events from position `len` on.
void event_list_truncate(struct event_list *list, size_t len);
void event_list_free(struct event_list *list);

#define DEFAULT_STACK_SIZE 8192
#define MAX_STACK_SIZE 65528

struct call_graph_choice {
	enum call_graph method;
	uint32_t stack_size; // Rounded up to a multiple of 8; 0 if not given.
	uint16_t depth;	     // 0 if not given.
};

// "dwarf[,BYTES]", "fp[,DEPTH]", "lbr" or "no".
MUST_USE struct error *call_graph_parse(const char *text, struct call_graph_choice *ret);
// Filters such as "any_call,u", as PERF_SAMPLE_BRANCH_* bits; "no" gives 0. Without a kind of
// branch, "any" is implied.
MUST_USE struct error *branch_filter_parse(const char *text, uint64_t *ret);

// The "events" folder of tracefs, which the caller frees.
MUST_USE struct error *tracefs_events_folder(char **ret);
