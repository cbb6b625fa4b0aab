// The view of `prec list`: the events that this machine has names for.
#pragma once
#include "parse/machine.h"

#include <stdio.h>

enum listed_kind {
	LISTED_HARDWARE,
	LISTED_CACHE,
	LISTED_SOFTWARE,
	LISTED_ALIAS,
	LISTED_VENDOR,
	LISTED_TRACEPOINT,
	LISTED_USER,
	LISTED_METRIC,
	LISTED_KINDS,
};

// The kind's name in JSON, which also selects it as a pattern.
const char *listed_kind_name(enum listed_kind kind);

#define NOT_PROBED (-1)

struct listed_parameter {
	char *term;
	char *hint; // The placeholder, or NULL if it is only "?".
};

struct listed_event {
	enum listed_kind kind;
	char *name;		   // As it is typed, with term=? for each parameter.
	const char *other_name;	   // Or NULL.
	char *pmu, *detail, *unit; // Each may be NULL. The detail is an encoding or a description.
	VEC(struct listed_parameter) parameters;
	char *fault; // Why the name cannot be used at all, or NULL.
	// What it stands for. Empty for tracepoints, for all vendor names but the first, and where
	// parameters are missing.
	struct event_list events;
	int errnum; // What opening it gave, or NOT_PROBED.
};

// Zeroed means empty.
struct listing {
	VEC(struct listed_event) events; // By kind, then by PMU.
	VEC(struct pmu *) pmus;		 // Those whose terms are to be shown.
	bool whole;			 // No pattern was given.
	struct machine_names machine;
};

// Lists what matches any pattern, or everything if there are none. A pattern is a kind, a glob
// or a part of a name.
void listing_build(struct listing *listing, char *const *patterns, size_t count,
		   const struct notices *notices);
void listing_free(struct listing *listing);

void listing_print(FILE *out, const struct listing *listing);
void listing_print_json(FILE *out, const struct listing *listing);
void listing_print_names(FILE *out, const struct listing *listing);
