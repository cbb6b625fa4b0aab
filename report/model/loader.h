// The steps of profile_load(). Private to report/model/.
#pragma once
#include "base/tree.h"
#include "report/model/tallier.h"

struct segment_node {
	uint32_t id; // Or NO_ID until it is used.
	uint16_t depth, end;
};

// The samples of a frame. The first has gone to the tallier, so that tallies keep their order.
struct pending_weight {
	uint32_t samples;
	uint64_t period; // Without the first.
};

// Where a view needs only threads and frames, the first few threads of a segment add their samples
// up by the segment's frame, which takes no hashing.
struct lane {
	uint32_t thread, event; // As in the trace.
	VEC(struct pending_weight) frames;
};

#define MOST_LANES 8

// From the ids of the segment being read to the profile's.
struct segment_map {
	struct id_list threads; // NO_ID if filtered out.
	struct id_list files, functions;
	struct id_list frames; // NO_ID until used.
	VEC(struct segment_node) nodes;
	struct lane lanes[MOST_LANES];
	size_t lane_count;
};

// What an item of a filter has met.
enum match {
	MATCHED = 1 << 0,
	MATCHED_ASIDE = 1 << 1, // A caller or an inlined function, which keeps no sample.
};

struct loader {
	struct profile *profile;
	const struct profile_options *options;
	unsigned needs; // The view's and the filters'.
	struct profile_trace *trace;

	struct hash_index thread_index, function_index, frame_index;
	struct tree_index node_index;
	struct string_pool file_keys;
	struct tallier *tallier;
	VEC(struct arrival) arrivals; // Not yet sent to it.
	uint64_t *taken;	      // For each event with nr=, its samples so far.
	struct segment_map segment;
	struct id_list path;

	uint8_t *matched[FILTER_KINDS]; // For each item of each filter.
	bool time_matched, cpu_matched;
	bool has_cpus; // Among the samples that --cpu left out.
};

// read.c
MUST_USE struct error *loader_read(struct loader *loader, struct profile_trace *trace);

// entries.c
uint32_t loader_add_function(struct loader *loader, uint32_t file, uint64_t start,
			     const char *symbol);
// After each trace, as another may use the same ids for other programs.
void loader_name_tasks(struct loader *loader);
// The roots, and TRUNCATED_FRAME.
void loader_add_fixed_entries(struct loader *loader);
// Brings the segment map up to the block's dictionary.
void loader_map_entries(struct loader *loader, const struct trace_block *block);
// These two are for what the segment map has as NO_ID.
uint32_t loader_map_frame(struct loader *loader, const struct trace_dictionary *dictionary,
			  uint32_t frame);
uint32_t loader_map_callers(struct loader *loader, const struct trace_dictionary *dictionary,
			    uint32_t callers);
void loader_take_late_name(void *context, const struct late_name *name);

static inline uint32_t loader_frame(struct loader *loader,
				    const struct trace_dictionary *dictionary, uint32_t frame)
{
	uint32_t id = loader->segment.frames.items[frame];
	return id != NO_ID ? id : loader_map_frame(loader, dictionary, frame);
}

// names.c: gives functions their names, and frames their outer places.
void loader_name_frames(struct loader *loader);
// Interned; the symbol itself if it is not mangled.
const char *profile_demangle(struct profile *profile, const char *symbol, bool with_parameters);

struct name_in_file {
	const char *file, *name;
};

// Functions whose names are the same without their parameters.
struct namesakes {
	const char *symbol; // Of the first.
	bool differ;	    // In their parameters, and not only as a constructor's variants do.
};

DEFINE_TABLE(namesake_table, struct name_in_file, struct namesakes)

// `key` has the symbol's name without parameters. All strings are interned.
void namesakes_add(struct namesake_table *table, struct profile *profile, struct name_in_file key,
		   const char *symbol);
// Once all are added: that name, or for an overload the one with parameters.
const char *namesakes_tell_apart(struct namesake_table *table, struct profile *profile,
				 struct name_in_file key, const char *symbol);

// select.c
MUST_USE struct error *loader_select_events(struct loader *loader);
bool loader_accepts_thread(struct loader *loader, const struct profile_thread *thread);
// Applies the filters that need names, adds up the totals and lists what matched nothing.
void loader_select_tallies(struct loader *loader);

// binaries.c: calls `visit` for each ELF file with its frames, by rising offset, that `wants`
// accepts. Several files are visited at once; `commit` follows each visit and runs alone.
struct binary_visit {
	uint32_t file;
	struct source_file *source;
	struct id_list frames;
	void *result; // From `visit` to `commit`.
};

struct binary_visitor {
	bool (*wants)(const struct profile *profile, uint32_t frame); // NULL for all.
	void (*visit)(const struct profile *profile, struct binary_visit *visit);
	void (*commit)(void *context, struct binary_visit *visit);
	void *context;
};

void profile_visit_binaries(struct profile *profile, const struct binary_visitor *visitor);
