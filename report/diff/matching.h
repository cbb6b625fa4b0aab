// Which functions and events of two profiles are the same, although the code was rebuilt between
// the recordings.
#pragma once
#include "report/profile.h"

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDES
};

struct matched_function {
	const char *name;	  // Without what a compiler appends.
	const char *files[SIDES]; // Base names; NULL in a profile that lacks the function.
	bool kernel;
};

struct event_pair {
	uint32_t ids[SIDES];
};

// Borrows the profiles, and owns its strings.
struct matching {
	const struct profile *profiles[SIDES];
	VEC(struct event_pair) events; // In the new profile's order.
	VEC(struct matched_function) functions;
	uint32_t *place_functions[SIDES]; // For each place of a profile, its function.
	struct string_pool strings;
};

// Fails if the profiles share no selected event. `notices` hears of the events that are left out,
// and of those that were not recorded alike.
MUST_USE struct error *matching_new(const struct profile *old, const struct profile *new,
				    const struct notices *notices, struct matching **ret);
void matching_free(struct matching *matching);
DEFINE_AUTO(matching)

static inline const char *matched_file(const struct matched_function *function)
{
	return function->files[SIDE_NEW] ?: function->files[SIDE_OLD];
}

static inline const struct profile_event *matched_event(const struct matching *matching,
							struct event_pair pair, enum side side)
{
	return &matching->profiles[side]->events.items[pair.ids[side]];
}

// The notes of report/notes.h, each after the name of the trace, as one of two needs.
void say_notes_of_one(const struct profile *profile, const struct notices *to);
