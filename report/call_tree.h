// Call paths with their weights, for walking down.
//
// Most nodes of a large tree lie in runs: chains with consecutive ids, in which no stack forks or
// ends before the last. Only runs have weights and links, so the nodes stay where they were built.
#pragma once
#include "report/call_paths.h"

struct call_run {
	uint32_t first, last; // Nodes.
	uint32_t end;	      // The runs below it have the ids up to this.
	uint32_t parent;      // A run; NO_ID in the root's, which holds no other node.
	struct weight total;
};

// For 64 nodes.
struct run_starts {
	uint64_t bits;
	uint64_t before; // How many runs start earlier.
};

struct call_tree {
	VEC(struct path_node) nodes;
	struct id_list leaves;	   // For each tally, the node of its innermost place.
	VEC(struct call_run) runs; // In preorder, with siblings in order of appearance.

	// Private.
	struct run_starts *starts;
	uint32_t *run_ids; // In the order of their nodes.
};

struct call_tree *call_tree_new(const struct profile *profile, const struct tallies *tallies,
				const struct call_labels *labels);
void call_tree_free(struct call_tree *tree);
DEFINE_AUTO(call_tree)

// If not, the next node is its only callee, and has the same total.
static inline bool call_ends_run(const struct call_tree *tree, uint32_t node)
{
	return tree->starts[(node + 1) / 64].bits >> (node + 1) % 64 & 1;
}

static inline uint32_t call_run_rank(const struct call_tree *tree, uint32_t node)
{
	const struct run_starts *starts = &tree->starts[node / 64];
	return (uint32_t)starts->before +
	       (uint32_t)__builtin_popcountll(starts->bits << (63 - node % 64)) - 1;
}

static inline uint32_t call_run_of(const struct call_tree *tree, uint32_t node)
{
	return tree->run_ids[call_run_rank(tree, node)];
}

static inline struct weight call_total(const struct call_tree *tree, uint32_t node)
{
	return tree->runs.items[call_run_of(tree, node)].total;
}

#define for_each_run_below(child, tree, parent)                                     \
	for (uint32_t child = (parent) + 1; child < (tree)->runs.items[parent].end; \
	     child = (tree)->runs.items[child].end)

// The samples that end at a node.
struct weight call_self(const struct call_tree *tree, uint32_t node);

// Replaces the list with a node's callees, in order of appearance.
void call_tree_callees(const struct call_tree *tree, uint32_t node, struct id_list *callees);
