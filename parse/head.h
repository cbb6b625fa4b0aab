// What the head of one event stands for on this machine.
#pragma once
#include "parse/pmu.h"
#include "parse/user_names.h"

// What was read while parsing. Zeroed means nothing yet.
struct machine_names {
	struct pmu_set pmus;
	struct user_names user;
};

void machine_names_free(struct machine_names *machine);

// As event_list_parse, for text from anywhere, and without reading the same files again.
MUST_USE struct error *event_list_parse_source(struct event_list *list, const struct source *source,
					       struct machine_names *machine);

// Whether the word is a hardware, software or cache name or a raw code.
bool head_is_built_in(const char *word);
// For FIRST:SECOND, whether the second is the first's modifiers and not half of a name.
bool head_pair_is_modified(struct machine_names *machine, const struct event_syntax *syntax);

// Appends the events of a head that is not one of the user's names, with `terms` applied and
// with their names. On failure some may have been appended.
MUST_USE struct error *head_expand(struct machine_names *machine, const struct event_syntax *syntax,
				   const struct term_list *terms, struct event_list *list);
