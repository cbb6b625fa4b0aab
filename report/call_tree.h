// An event's stacks merged from the root down, with inlined frames and [truncated] as nodes.
#pragma once
#include "report/profile.h"

// Node 0 is the root and its children are the groups; neither has a place. A node's parent has a
// lower id, so a loop over the ids visits the tree without recursion.
#define CALL_ROOT 0

struct call_node {
	uint32_t parent;
	uint32_t label;			    // Or the group.
	uint32_t place;			    // One of those merged here, or NO_ID.
	uint32_t first_child, next_sibling; // In order of appearance; NO_ID at the end.
	struct weight self, total;
};

struct call_tree {
	VEC(struct call_node) nodes;
	struct id_list leaves; // For each tally, the node of its innermost place.
};

// What is merged. Either function may be NULL: then all tallies are in group 0, or places merge if
// they agree in name, in their file's name and in being inlined.
struct call_labels {
	uint32_t (*group)(void *context, const struct tally *tally);
	uint32_t (*place)(void *context, uint32_t place); // Asked once for each.
	void *context;
};

struct call_tree *call_tree_new(const struct profile *profile, const struct tallies *tallies,
				const struct call_labels *labels);
void call_tree_free(struct call_tree *tree);
DEFINE_AUTO(call_tree)

// A walk that meets each node below the root twice: before its children and after.
//	for (struct call_walk walk = {}; call_tree_step(tree, &walk);)
struct call_walk {
	uint32_t node;
	bool leaving;
};

static inline bool call_tree_step(const struct call_tree *tree, struct call_walk *walk)
{
	const struct call_node *node = &tree->nodes.items[walk->node];
	uint32_t next = walk->leaving ? node->next_sibling : node->first_child;
	if (next != NO_ID)
		*walk = (struct call_walk){next, false};
	else
		*walk = (struct call_walk){walk->leaving ? node->parent : walk->node, true};
	return walk->node != CALL_ROOT;
}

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
