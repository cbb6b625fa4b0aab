// The terms that every event takes, whatever its PMU.
#pragma once
#include "parse/event.h"
#include "parse/syntax.h"

struct builtin_term {
	const char *name;
	const char *value; // How its value is written, for lists; NULL if it needs none.
	uint64_t most;	   // The largest number that it takes; 0 if it takes text.
	int id;
};

// Ends with a row without a name.
extern const struct builtin_term builtin_terms[];

const struct builtin_term *builtin_term_find(const char *name);
MUST_USE struct error *builtin_term_apply(const struct builtin_term *builtin,
					  const struct term *term, struct event *event);

// The words that call_graph_parse and branch_filter_parse read.
const char *call_graph_name(enum call_graph method);
char *branch_filter_text(uint64_t filter);
