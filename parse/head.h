// What the head of one event stands for on this machine.
#pragma once
#include "parse/machine.h"

// Whether the word is a hardware, software or cache name or a raw code.
bool head_is_built_in(const char *word);
// For FIRST:SECOND, whether the second is the first's modifiers and not half of a name.
bool head_pair_is_modified(struct machine_names *machine, const struct event_syntax *syntax);

// Appends the events of a head that is not one of the user's names, with `terms` applied and
// with their names. On failure some may have been appended.
MUST_USE struct error *head_expand(struct machine_names *machine, const struct event_syntax *syntax,
				   const struct term_list *terms, struct event_list *list);
