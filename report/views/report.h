// `prec report` as text or JSON: a table for each event.
#pragma once
#include "report/histogram.h"
#include "report/output.h"

enum graph_style {
	GRAPH_NONE,
	GRAPH_TREE,
	GRAPH_FRACTAL, // A tree whose shares are of the parent.
	GRAPH_FLAT,    // Whole stacks, a function a line.
	GRAPH_FOLDED,  // Whole stacks, one a line.
};

enum graph_value {
	VALUE_PERCENT,
	VALUE_PERIOD,
	VALUE_COUNT,
};

struct graph_options {
	enum graph_style style;
	enum graph_value value;
	enum call_order order;
	bool order_chosen, by_line;
	double least_percent;
	uint64_t most_entries; // For each row, or 0.
};

// From -g's argument, which may be NULL: words and numbers in any order, as perf takes them.
MUST_USE struct error *graph_options_parse(struct graph_options *options, const char *text);
MUST_USE struct error *parse_percent(const char *text, double *ret);
// relative or absolute.
MUST_USE struct error *parse_percentage_base(const char *text, bool *relative);
// always, never, or auto, which leaves `color` as it is.
MUST_USE struct error *parse_color_choice(const char *text, bool *color);

struct report_options {
	struct sort_order order;
	struct graph_options graph;
	bool children, relative, full_paths;
	bool branches;	 // Without keys, sort by those of branches.
	bool no_groups;	 // A table for each member of a group.
	bool skip_empty; // Events without samples are left out.
	double least_percent;

	// For text.
	bool quiet, color;
	uint64_t most_rows;    // For each event, or 0.
	const char *separator; // Between columns, which are then not padded; or NULL.
	size_t width;	       // Of the terminal, or ANY_WIDTH.
};

// Fills in the defaults that depend on other options, and refuses what cannot go together.
MUST_USE struct error *report_options_finish(struct report_options *options);
unsigned report_needs(const struct report_options *options);

// Borrows both.
struct report {
	const struct profile *profile;
	const struct report_options *options;
	struct grouping *grouping;
	struct histogram **histograms; // By event; see report_histogram().
};

// Fails if the keys ask for what no event has recorded.
MUST_USE struct error *report_new(const struct profile *profile,
				  const struct report_options *options, struct report **ret);
void report_free(struct report *report);
DEFINE_AUTO(report)

// If the options ask for callers that were not recorded.
void report_say_missing_stacks(const struct report *report, const struct notices *to);

// Built when first asked for.
struct histogram *report_histogram(struct report *report, uint32_t event);
bool report_shows_row(const struct report *report, const struct histogram *histogram,
		      const struct row *row);
bool report_shows_graph(const struct report *report, const struct histogram *histogram,
			const struct row *row);
// That graph, as the options ask for it.
const struct call_lines *report_calls(const struct report *report, struct unfolder *unfolder,
				      const struct row *row);

// Adds a metric over the profile's own events, from a -M argument.
MUST_USE struct error *profile_add_metric(struct profile *profile, const char *text);
bool metric_reads_event(const struct profile_metric *metric, uint32_t event);
// Over one row of each event, or over all their samples if `row` is NULL. NAN if it has no value.
double report_metric(struct report *report, const struct profile_metric *metric,
		     const struct row *row);
void report_add_metric(struct buffer *out, double value);

void report_print_text(struct report *report, FILE *file);
void report_print_json(struct report *report, FILE *file);

// Appends a call graph in the options' style.
void report_add_graph(const struct report *report, const struct histogram *histogram,
		      const struct call_lines *lines, struct buffer *out, FILE *file);
