// The one model that every view reads: the samples of one or more traces, filtered and added up.
//
// A profile owns everything in it, and ids are positions in its vectors. Its strings are interned,
// so equal text has equal pointers, and untrusted: show them through report/output.h or json.h.
#pragma once
#include "base/buffer.h"
#include "base/string_pool.h"
#include "mmap/trace/reader.h"
#include "report/filter.h"
#include "report/symbols/source.h"

// What a view needs beyond the threads and the sampled frames. Each costs time or memory.
enum profile_need {
	NEED_STACKS = 1 << 0,	// Callers; also lines and inlined frames, unless `no_inline`.
	NEED_LINES = 1 << 1,	// Lines and inlined frames in any case.
	NEED_CPUS = 1 << 2,	// Tallies apart by CPU.
	NEED_TEXT = 1 << 3,	// Tallies apart by a tracepoint's text.
	NEED_BRANCHES = 1 << 4, // Each event's `branches`, and those of single samples.
	NEED_SAMPLES = 1 << 5,	// Single samples in time order.
	// The file and symbol filters keep a sample if any place on its stack passes them.
	NEED_MATCHING_CALLERS = 1 << 6,
};

struct profile_options {
	unsigned needs;
	struct filter filter;
	bool no_inline, no_demangle;
	uint32_t max_stack; // Deeper stacks lose their outer frames and count as truncated. Or 0.
	struct source_search search;
	// May be NULL. `total` is 0 for a pipe.
	void (*progress)(void *context, uint64_t bytes_read, uint64_t total);
	void *progress_context;
};

struct weight {
	uint64_t samples, period; // Shares go by period.
};

struct profile_thread {
	uint32_t pid, tid;
	const char *comm; // A thread that changes its name has an entry for each.
	uint64_t last_sample_ns;
	// What its process and its thread go by in the first trace that has it.
	const char *pid_name, *tid_name;
	const struct profile_trace *last_trace; // The last that has it.
};

struct profile_file {
	enum code_kind kind;
	const char *path, *name; // `name` is the base name, and the same for every build of it.
	struct file_identity identity;
	// Known once the binary has been looked for.
	bool sought, has_lines;
	enum source_status status;
};

struct profile_function {
	const char *symbol; // Mangled; "" for a file's unnamed code.
	uint64_t start;
	uint32_t file;
	const char *name; // Demangled, with parameters only to tell overloads apart; or "".
};

struct profile_frame {
	uint64_t offset; // In the file. In a caller, the return address less one.
	uint32_t function;
	uint32_t first_place, place_count; // At least one; innermost first.
};

// A function at a frame: one that was inlined there or, last, the one that has the symbol.
struct place {
	const char *name; // Never empty: dso+0xOFFSET where there is no name.
	const char *path; // Of the source; NULL if unknown or not asked for.
	uint32_t line;	  // Or 0. In an outer place, the line of the call.
	uint32_t frame;
	bool inlined;
	bool passes; // The file and symbol filters accept it.
};

// "[truncated]", which stands for the callers that a stack lacks. No node or tally holds it.
#define TRUNCATED_FRAME 0
#define TRUNCATED_PLACE 0

// As in a trace, the first STACK_ENDS nodes are roots without a frame, and parents come first.
struct profile_node {
	uint32_t parent, frame;
	enum stack_end end; // Its root.
};

// All samples of an event that agree in the first five members.
struct tally {
	uint32_t thread;
	uint32_t frame;	  // Where they were taken; in a branch, where it came from.
	uint32_t callers; // The innermost caller's node; always a root without NEED_STACKS.
	uint32_t cpu;	  // UNKNOWN_CPU without NEED_CPUS.
	uint32_t detail;  // The id in `strings` of the text, or a branch's target frame; or NO_ID.
	struct weight weight;
};

struct tallies {
	struct tally *items;
	size_t len, capacity;
};

struct profile_event {
	struct trace_event about; // From the first trace that has it; `leader` is an id here.
	bool selected;		  // Views skip an event that is not; a metric may still read it.
	struct tallies tallies;
	struct tallies branches;  // Each branch counts as one sample of period 1.
	struct weight total;	  // Of `tallies`.
	struct weight unfiltered; // Of the time and the CPUs asked for, before the other filters.
	uint64_t stack_ends[STACK_ENDS]; // The samples of `total`, by how their stacks end.
	uint64_t over_limit;		 // Samples left out because of nr=.
};

struct profile_sample {
	uint64_t time_ns, period;
	uint32_t tally; // In its event's `tallies`.
	uint16_t event, cpu;
	uint32_t first_branch, branch_count; // In the profile's `branches`.
};

struct profile_metric {
	const char *name, *program;
	uint32_t *events; // For each position that the program may read, an event.
	size_t event_count;
};

struct profile_trace {
	const char *name;
	const struct trace_info *info;
	const struct trace_state *state;
	struct trace_losses losses; // Of the blocks that were read.
	uint32_t *events;	    // The id of each of info->events.
	struct trace_reader *reader;
	bool is_converted; // These are as in its profile_input.
	uint64_t original_size;
};

struct profile {
	struct string_pool strings;
	VEC(struct profile_trace) traces;
	VEC(struct profile_event) events; // Matched by name across traces.
	VEC(struct profile_metric) metrics;
	// These five may hold entries that no tally uses.
	VEC(struct profile_thread) threads;
	VEC(struct profile_file) files;
	VEC(struct profile_function) functions;
	VEC(struct profile_frame) frames;
	VEC(struct profile_node) nodes;
	VEC(struct place) places;
	VEC(struct profile_sample) samples; // Of selected events, oldest first.
	VEC(struct trace_branch) branches;  // Pairs of frames.
	VEC(const char *) unmatched;	    // Each filter that matched nothing, as in "--comm x".
	bool time_unmatched;		    // The range of time is among them.
	bool time_limited;		    // A range of time was asked for.

	bool inlines;  // Stacks show inlined frames. A view may change it.
	bool live;     // A view sets it: the trace is a ring being written, and meant to be.
	bool resolved; // profile_resolve_source() has run.
	bool no_demangle;
	struct source_search search;
};

struct profile_input {
	int fd; // Borrowed for the call.
	const char *name;
	bool is_converted;	// The trace stands for a file in another format,
	uint64_t original_size; // of this size; 0 if that is unknown.
};

// Reads the traces into one profile. It borrows what options->search points to, and nothing else.
MUST_USE struct error *profile_load(const struct profile_input *inputs, size_t count,
				    const struct profile_options *options, struct profile **ret);
void profile_free(struct profile *profile);
DEFINE_AUTO(profile)

// Gives every frame its lines and inlined frames, from the binaries that still match. Loading does
// it when asked; a view may put it off. Ids of places taken before stay valid, but lack both.
void profile_resolve_source(struct profile *profile);

static inline void weight_add(struct weight *sum, struct weight more)
{
	sum->samples += more.samples;
	sum->period += more.period;
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static inline const struct profile_function *frame_function(const struct profile *profile,
							    uint32_t frame)
{
	return &profile->functions.items[profile->frames.items[frame].function];
}

static inline const struct profile_file *frame_file(const struct profile *profile, uint32_t frame)
{
	return &profile->files.items[frame_function(profile, frame)->file];
}

static inline bool file_is_kernel(const struct profile_file *file)
{
	return file->kind == CODE_KERNEL || file->kind == CODE_MODULE;
}

// The place of the function that has the symbol.
static inline uint32_t frame_outer_place(const struct profile *profile, uint32_t frame)
{
	const struct profile_frame *entry = &profile->frames.items[frame];
	return entry->first_place + entry->place_count - 1;
}

// The innermost place that a stack shows. The others follow it, up to frame_outer_place().
static inline uint32_t frame_inner_place(const struct profile *profile, uint32_t frame)
{
	return profile->inlines ? profile->frames.items[frame].first_place
				: frame_outer_place(profile, frame);
}

// The function whose name the place has; NO_ID for an inlined function or for unnamed code.
static inline uint32_t place_own_function(const struct profile *profile, const struct place *place)
{
	uint32_t function = profile->frames.items[place->frame].function;
	return !place->inlined && place->name == profile->functions.items[function].name ? function
											 : NO_ID;
}

static inline const char *frame_name(const struct profile *profile, uint32_t frame)
{
	return profile->places.items[frame_outer_place(profile, frame)].name;
}

static inline const struct tally *sample_tally(const struct profile *profile,
					       const struct profile_sample *sample)
{
	return &profile->events.items[sample->event].tallies.items[sample->tally];
}

// For a view of one event: the first selected one that has samples, else the first selected.
// NO_ID if the traces have no events.
uint32_t profile_main_event(const struct profile *profile);

// Whether any selected event has it.
bool profile_has_flag(const struct profile *profile, enum event_flag flag);
// Whether its samples only repeat those of a selected leader, with its own counts as periods.
bool profile_event_follows(const struct profile *profile, const struct profile_event *event);

// Over the selected events, and over all traces.
uint64_t profile_sample_count(const struct profile *profile);
uint64_t profile_stacks_ending(const struct profile *profile, enum stack_end end);
uint64_t profile_truncated(const struct profile *profile);
struct trace_losses profile_losses(const struct profile *profile);
bool trace_is_complete(const struct profile_trace *trace);
bool profile_is_complete(const struct profile *profile);

// By its name, else by what the user typed when recording. The error lists the events.
MUST_USE struct error *profile_find_event(const struct profile *profile, const char *name,
					  uint32_t *ret);
