// Turns the words between the slashes into attribute bits.
#pragma once
#include "parse/pmu.h"
#include "parse/syntax.h"

// Applies the terms to an event whose type and config are those of its head. With `pmu` NULL
// only built-in terms are allowed. On failure the event must still be freed.
MUST_USE struct error *encode_terms(struct pmu *pmu, bool hybrid, const struct term_list *terms,
				    struct event *event);

// For a hardware or cache event on a hybrid machine: says which PMU is to count it.
void encode_core_pmu(const struct pmu *pmu, struct event *event);

// Whether a term of an alias leaves its value to the user.
bool term_is_parameter(const struct term *term);
// Whether the term is a hardware or cache name.
bool term_names_core_event(const struct term *term);

// An alias's file, parsed. Zeroed means empty; it must not move once read.
struct alias {
	char *path, *text;
	struct source source;
	struct syntax syntax;
	struct term_list terms; // Borrowed from `syntax`.
};

MUST_USE struct error *alias_read(const struct pmu *pmu, const char *name, struct alias *alias);
void alias_free(struct alias *alias);
