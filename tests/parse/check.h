// Assertions on what event strings mean.
#pragma once
#include "parse/spell.h"
#include "tests/parse/machine.h"
#include "tests/support/shell.h"

// A folder in the scratch folder, by its full path.
static inline const char *machine_folder(const char *name)
{
	AUTO_FREE char *here = getcwd(NULL, 0);
	return until_test_end(str_printf("%s/%s", here, name));
}

static inline void put_names(const char *text)
{
	put_file(getenv("XDG_CONFIG_HOME"), "prec/events", text);
}

#define AUTO_EVENTS CLEANUP(event_list_free) struct event_list

static inline void assert_no_error(struct error *error)
{
	cr_assert(!error, "%s", error ? error->message : "");
}

static inline struct event_list parsed(const char *text)
{
	struct event_list events = {};
	assert_no_error(event_list_parse(&events, text));
	return events;
}

// The events between blanks, each spelled out or by name, and followed by @LEADER in a group.
static inline const char *summary(const struct event_list *events, bool names)
{
	struct buffer text = {};
	vec_for(event, events) {
		AUTO_FREE char *spelling = event_spell(event);
		buffer_printf(&text, "%s%s", text.len ? " " : "", names ? event->name : spelling);
		if (event->leader != NO_LEADER)
			buffer_printf(&text, "@%d", event->leader);
	}
	return until_test_end(buffer_string(&text));
}

static inline void assert_summary(const char *text, bool names, const char *expected)
{
	AUTO_EVENTS events = parsed(text);
	const char *found = summary(&events, names);
	cr_assert(!strcmp(found, expected), "%s gives\n%s, not\n%s", text, found, expected);
}

#define assert_means(text, expected) assert_summary(text, false, expected)
#define assert_names(text, expected) assert_summary(text, true, expected)

// The cause is looked for in the first line alone, as the next repeats the string. Frees the error.
static inline void assert_error(struct error *error, const char *cause, const char *hint)
{
	cr_assert(error, "nothing was refused for \"%s\"", cause);
	AUTO_FREE char *line = str_copy_n(error->message, strcspn(error->message, "\n"));
	assert_contains(line, cause);
	const char *given = error->hint ? error->hint : "";
	assert_contains(given, hint);
	error_free(error);
}

static inline void assert_refused(const char *text, const char *cause, const char *hint)
{
	AUTO_EVENTS events = parsed("dummy");
	assert_error(event_list_parse(&events, text), cause, hint);
	cr_assert_eq(events.len, 1);
}

// `count` copies of the part between a prefix and a suffix.
static inline const char *repeated(const char *prefix, const char *part, size_t count,
				   const char *suffix)
{
	struct buffer text = {};
	buffer_add_text(&text, prefix);
	while (count--)
		buffer_add_text(&text, part);
	buffer_add_text(&text, suffix);
	return until_test_end(buffer_string(&text));
}
