// Prints the counts of `prec stat`: as a table, as fields between separators, or as JSON.
#pragma once
#include "base/buffer.h"
#include "base/counts.h"
#include "parse/metric.h"

#include <stdio.h>

struct counts_view {
	const char *target; // In words.
	const struct metric_list *metrics;
	const char *separator; // Or NULL.
	bool json;
	bool intervals;
	bool repeated;
	bool group_digits;

	bool heading_shown; // Kept from one interval to the next.
};

// A failure stays in the file's error flag.
void counts_print(struct counts_view *view, const struct counts *counts, FILE *file);
