// Sort keys, and the grouping of samples into rows that they define.
#pragma once
#include "report/profile.h"

enum sort_key {
	SORT_COMM,
	SORT_PID,
	SORT_TID,
	SORT_CPU,
	SORT_DSO,
	SORT_SYM,
	SORT_SRCLINE,
	SORT_SRCFILE,
	SORT_INLINE, // The innermost function, inlined or not.
	SORT_TRACE,  // A tracepoint's text.
	SORT_DSO_FROM,
	SORT_SYM_FROM,
	SORT_DSO_TO,
	SORT_SYM_TO,
	SORT_KEYS
};

#define DEFAULT_SORT "comm,dso,sym"
#define DEFAULT_BRANCH_SORT "comm,dso_from,sym_from,dso_to,sym_to"

// Zeroed means no keys.
struct sort_order {
	enum sort_key keys[SORT_KEYS];
	size_t count;
	// perf lets these columns be named among the keys.
	bool show_samples, show_period, show_children;
	bool by_samples; // Rank rows by samples and not by period.
};

// Appends the keys of a list such as "comm,sym". A leading + stands for the default keys.
MUST_USE struct error *sort_order_parse(struct sort_order *order, const char *text);
bool sort_order_has(const struct sort_order *order, enum sort_key key);
// What the profile must be loaded with.
unsigned sort_order_needs(const struct sort_order *order);

// As in --sort and JSON, and as over a column.
const char *sort_key_name(enum sort_key key);
const char *sort_key_title(enum sort_key key);

// A row's identity: what its tallies share, and what its places share. The keys of one grouping
// can be compared across events. Functions and files go by name, so builds and machines merge.
struct row_key {
	uint32_t context, site;
};

// Borrows the profile.
struct grouping;
struct grouping *grouping_new(const struct profile *profile, const struct sort_order *order,
			      bool full_paths);
void grouping_free(struct grouping *grouping);
DEFINE_AUTO(grouping)

const struct profile *grouping_profile(const struct grouping *grouping);
const struct sort_order *grouping_order(const struct grouping *grouping);
uint32_t grouping_context(struct grouping *grouping, const struct tally *tally);
uint32_t grouping_site(struct grouping *grouping, uint32_t place);
// The place that a sample at this frame counts for: the function that has the symbol, or the
// innermost place if a key is about source.
uint32_t grouping_self_place(const struct grouping *grouping, uint32_t frame);

// A row's value for one key.
struct cell {
	bool is_number;
	int64_t number;	  // A pid, tid or CPU; -1 if unknown.
	const char *text; // Untrusted. Beside a pid or tid, its name.
	char mode;	  // For a function, 'k' in the kernel and '.' elsewhere; else 0.
};

struct cell grouping_cell(const struct grouping *grouping, struct row_key row, enum sort_key key);

// As a table shows it, such as "[k] schedule" or "12:init", in at most `width` columns. Gives the
// columns taken.
size_t cell_print(struct buffer *out, struct cell cell, size_t width);
