// Call paths with their weights, for walking down. Nodes are in preorder.
#pragma once
#include "report/call_paths.h"

struct call_node {
	uint32_t parent, label, place; // As in a path_node.
	uint32_t end;		       // The nodes below it have the ids up to this.
	struct weight total;
};

struct call_tree {
	VEC(struct call_node) nodes;
	struct id_list leaves; // For each tally, the node of its innermost place.
};

struct call_tree *call_tree_new(const struct profile *profile, const struct tallies *tallies,
				const struct call_labels *labels);
void call_tree_free(struct call_tree *tree);
DEFINE_AUTO(call_tree)

// In order of appearance.
#define for_each_callee(child, nodes, parent) \
	for (uint32_t child = (parent) + 1; child < (nodes)[parent].end; child = (nodes)[child].end)

// The samples that end at a node.
static inline struct weight call_node_self(const struct call_node *nodes, uint32_t id)
{
	struct weight self = nodes[id].total;
	for_each_callee(child, nodes, id) {
		self.samples -= nodes[child].total.samples;
		self.period -= nodes[child].total.period;
	}
	return self;
}
