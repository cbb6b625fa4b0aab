// Derived metrics: arithmetic on the counts of events.
#pragma once
#include "parse/event.h"

struct metric {
	char *name;
	// The expression in postfix form, its operands being positions in the event list. This is
	// what a trace stores, so it means the same on any machine.
	char *program;
};

// Zeroed means empty.
struct metric_list {
	struct metric *items;
	size_t len, capacity;
};

// Appends the metric of one -M argument: NAME=EXPRESSION, or names from the user's file
// between commas. Operands that `events` lacks are appended to it. On failure both lists are as
// they were.
MUST_USE struct error *metric_list_parse(struct metric_list *list, const char *text,
					 struct event_list *events);
void metric_list_free(struct metric_list *list);

// `counts` has one value for each event. NAN after a division by zero, or if the program, which
// may be untrusted, is malformed.
double metric_evaluate(const char *program, const double *counts, size_t event_count);
// Whether the program reads that event's count.
bool metric_uses(const char *program, size_t event);
