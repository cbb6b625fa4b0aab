// The user's own names for events and metrics: lines of NAME = TEXT in
// $XDG_CONFIG_HOME/prec/events.
#pragma once
#include "parse/syntax.h"

#define MAX_NAME_DEPTH 32
// Bytes of definitions that one -e or -M may expand to, so that doubling cannot run away.
#define MAX_EXPANDED_TEXT (1 << 20)

struct user_name {
	const char *name;
	struct source source; // What it stands for.
	bool expanding;
};

// Zeroed means not loaded. A missing file has no names.
struct user_names {
	struct user_name *items; // In the file's order, which is that of their ids in `pool`.
	size_t len, capacity;
	struct string_pool pool;
	char *path, *content;
	struct error *fault; // The first bad line, or why the file cannot be read.
	bool loaded;
	unsigned depth;
	size_t expanded;
};

// Reads the file, unless that was done.
void user_names_load(struct user_names *names);
void user_names_free(struct user_names *names);
struct user_name *user_names_find(struct user_names *names, const char *word);
// A copy of `fault`, or NULL.
MUST_USE struct error *user_names_fault(const struct user_names *names);

// Brackets the expansion of a name at `use`. Refuses a faulty file, a cycle, and what passes
// the limits.
MUST_USE struct error *user_name_enter(struct user_names *names, struct user_name *name,
				       const struct token *use);
void user_name_leave(struct user_names *names, struct user_name *name);

// Whether it stands for a number, or for text with a parenthesis or an operator between blanks,
// directly or through other names. Takes NULL.
bool user_name_is_metric(struct user_names *names, const struct user_name *name);
