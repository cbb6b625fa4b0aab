// One event's samples added up into rows, and each row's callers or callees.
#pragma once
#include "report/call_tree.h"
#include "report/sort.h"

struct histogram_options {
	// Rows for callers too, ranked by their totals. Both of these want NEED_STACKS.
	bool children;
	bool calls;	    // unfold_calls() will be used.
	bool calls_by_line; // There, calls from different lines stay apart.
	bool relative;	    // Shares are of what passed the filters, and not of all.
};

struct row {
	struct row_key key;
	struct weight self;
	// With `children`, all samples that have the row on their stack, each once; else as `self`.
	struct weight total;
	uint32_t place, thread; // Of one of its samples.
	bool inlined;		// It was only ever met as an inlined function.
	uint32_t first_node;	// Private.
};

struct histogram {
	struct grouping *grouping;
	const struct profile_event *event;
	struct histogram_options options;
	struct weight sum; // Of its samples, or of its branches if a key is about those.
	uint64_t whole;	   // The period that counts as 100%.
	VEC(struct row) rows;
	const struct row **ranked; // All rows, largest first.

	// Private.
	struct hash_index index;
	struct id_list site_rows; // The last that each site had.
	struct row_tree *tree;
};

// Borrows the grouping, which several histograms may share.
struct histogram *histogram_new(struct grouping *grouping, uint32_t event,
				const struct histogram_options *options);
void histogram_free(struct histogram *histogram);
DEFINE_AUTO(histogram)

// NULL if this event has no such row.
const struct row *histogram_find(const struct histogram *histogram, struct row_key key);

enum call_order {
	ORDER_CALLEE, // From the row up through its callers.
	// With `children`, from the row down through its callees; else from the root to the row.
	ORDER_CALLER,
};

struct call_line {
	uint32_t depth; // From 0.
	uint32_t place;
	struct weight weight;
	struct weight ended;	// The part of it that goes no further.
	uint64_t parent_period; // At depth 0, the row's.
	bool last;		// No sibling follows.
};

// A tree in preorder, heavier siblings first.
struct call_lines {
	struct call_line *items;
	size_t len, capacity;
};

struct call_query {
	enum call_order order;
	double least_percent; // Lighter branches are left out.
	bool of_parent;	      // That share is of the branch's parent, and not of the whole.
};

// Unfolds rows' trees, one at a time. Several threads may each have one on the same histogram.
struct unfolder;

struct unfolder *unfolder_new(const struct histogram *histogram);
void unfolder_free(struct unfolder *unfolder);
DEFINE_AUTO(unfolder)

// Good until the next call. A recursive function counts at its outermost call.
const struct call_lines *unfold_calls(struct unfolder *unfolder, const struct row *row,
				      struct call_query query);
