// An event's stacks merged from the root down, with inlined frames and [truncated] as nodes. This
// is the shape alone; report/call_tree.h adds weights and the ways down.
#pragma once
#include "report/profile.h"

// Node 0 is the root and its children are the groups; neither has a place. A node's parent has a
// lower id, so a loop over the ids visits the tree without recursion.
#define CALL_ROOT 0

struct path_node {
	uint32_t parent;
	uint32_t label; // Or the group.
	uint32_t place; // One of those merged here, or NO_ID.
};

struct call_paths {
	VEC(struct path_node) nodes; // In order of appearance.
	struct id_list leaves;	     // For each tally, the node of its innermost place.
};

// What is merged. Either function may be NULL: then all tallies are in group 0, or places merge if
// they agree in name, in their file's name and in being inlined.
struct call_labels {
	uint32_t (*group)(void *context, const struct tally *tally);
	uint32_t (*place)(void *context, uint32_t place); // Asked once for each.
	void *context;
};

struct call_paths *call_paths_new(const struct profile *profile, const struct tallies *tallies,
				  const struct call_labels *labels);
void call_paths_free(struct call_paths *paths);
DEFINE_AUTO(call_paths)

// What a reader tells places apart by. It has no padding, so it can be a table's key.
struct place_identity {
	const char *name, *file;
	uint64_t inlined;
};

static inline struct place_identity place_identity(const struct profile *profile, uint32_t id)
{
	const struct place *place = &profile->places.items[id];
	return (struct place_identity){place->name, frame_file(profile, place->frame)->name,
				       place->inlined};
}
