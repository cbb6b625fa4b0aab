// `prec diff`: for each event of two profiles, how each function's share and cost changed.
#pragma once
#include "report/diff/matching.h"

#include <stdio.h>

// What the profiles must be loaded with: the noise depends on each sample's period.
#define DIFF_NEEDS NEED_SAMPLES
#define DIFF_CHILDREN_NEEDS (DIFF_NEEDS | NEED_STACKS | NEED_MATCHING_CALLERS)

struct diff_sum {
	struct weight weight;
	double squares; // Of the periods.
};

struct diff_row {
	const struct matched_function *function;
	struct diff_sum sums[SIDES];
	double percents[SIDES];
	bool significant, cost_significant; // The first is about the share.
	const struct tally *last_tally;	    // So that a recursive function counts once.
};

struct diff_table {
	const struct profile_event *events[SIDES];
	struct diff_sum sampled[SIDES]; // All but waits, which are measured one by one.
	VEC(struct diff_row) rows;	// Significant ones first, then by how far the share moved.
};

// Borrows the matching.
struct diff {
	const struct matching *matching;
	VEC(struct diff_table) tables;
};

// With `children`, a function's row also holds the samples of all that it calls.
struct diff *diff_new(const struct matching *matching, bool children);
void diff_free(struct diff *diff);
DEFINE_AUTO(diff)

static inline double share_change(const struct diff_row *row)
{
	return row->percents[SIDE_NEW] - row->percents[SIDE_OLD];
}

static inline double cost_change(const struct diff_row *row)
{
	return (double)row->sums[SIDE_NEW].weight.period -
	       (double)row->sums[SIDE_OLD].weight.period;
}

// What must have risen for a row to fail.
enum diff_measure {
	MEASURE_BOTH,
	MEASURE_SHARE,
	MEASURE_COST,
};

MUST_USE struct error *diff_measure_parse(const char *text, enum diff_measure *ret);

// Fails if a significant increase is above `percent` of the whole, or if there are no samples to
// judge by. Each such increase goes to `notices`.
MUST_USE struct error *diff_check(const struct diff *diff, enum diff_measure measure,
				  double percent, const struct notices *notices);

struct diff_style {
	double least_percent; // Rows below it in both profiles are left out.
	bool significant_only;
	bool color;
	size_t width; // Of the terminal, or ANY_WIDTH.
};

void diff_print_text(const struct diff *diff, const struct diff_style *style, FILE *file);
void diff_print_json(const struct diff *diff, const struct diff_style *style, FILE *file);
