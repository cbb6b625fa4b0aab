// Which samples a profile keeps. A sample must pass every filter that is set, and one item of each.
#pragma once
#include "base/cpu_list.h"
#include "report/time_range.h"

#include <regex.h>

enum filter_kind {
	FILTER_COMM,
	FILTER_PID,
	FILTER_TID,
	FILTER_DSO,	    // A base name or a path.
	FILTER_SYMBOL,	    // As shown, as shown but without parameters, or mangled.
	FILTER_SYMBOL_PART, // Text within the name.
	FILTER_EVENT,
	FILTER_FOCUS,  // A pattern that some function on the stack must match,
	FILTER_IGNORE, // and one that none may.
	FILTER_KINDS
};

struct filter_item {
	char *text;
	char *unescaped;  // With each \xNN as its byte, or NULL. A name may equal either.
	uint32_t number;  // Of a pid or tid.
	regex_t *pattern; // Of a focus or ignore.
};

struct filter_list {
	struct filter_item *items;
	size_t len, capacity;
};

// Zeroed keeps everything.
struct filter {
	struct filter_list lists[FILTER_KINDS];
	struct cpu_list cpus;
	struct time_range time;
	bool named_only;
};

// Adds what one option gave: a pattern, or a list with commas.
MUST_USE struct error *filter_add(struct filter *filter, enum filter_kind kind, const char *text);
void filter_free(struct filter *filter);

// Such as "--comm".
const char *filter_option(enum filter_kind kind);
