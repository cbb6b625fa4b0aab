// The call tree behind a histogram's totals and call graphs. Private to histogram.c and calls.c.
#pragma once
#include "report/histogram.h"

// One entry of a call graph.
struct step {
	struct place_identity function;
	const char *path; // These two only with `calls_by_line`.
	uint64_t line;
};

// Nodes stay apart if they differ in their row or in how a call graph shows them.
struct node_label {
	uint32_t site, step;
};

DEFINE_SET(step_set, struct step)
DEFINE_SET(node_label_set, struct node_label)

// A label from here up is this plus an id in `labels`.
#define OTHER_SITES (UINT32_C(1) << 31)

struct row_tree {
	struct call_tree *calls;
	struct step_set steps;
	struct id_list function_steps; // A cache, unless steps have lines.
	struct id_list step_sites;     // For each step, the first site that it came with.
	struct node_label_set labels;  // For its other sites.
	// Lists from each row's `first_node`: its outermost nodes with `children`, else its leaves.
	uint32_t *next_nodes;
};

static inline uint32_t label_step(const struct row_tree *tree, uint32_t label)
{
	return label < OTHER_SITES ? label : tree->labels.items[label - OTHER_SITES].key.step;
}
