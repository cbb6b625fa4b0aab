// The grammar of event strings. It knows no names: what a word means is decided later.
#pragma once
#include "base/error.h"
#include "base/string_pool.h"

#define MAX_EVENT_TEXT 65536
#define BLANKS " \t\r\n"

struct source {
	const char *text;
	const char *file; // NULL for the command line.
	unsigned line;	  // 0 if the text is the whole file.
};

// A piece of a source. `text` is NULL for a part that was left out.
struct token {
	const char *text;
	const struct source *source;
	size_t start, end;
};

struct term {
	struct token name, value;
	bool quoted;
};

struct term_list {
	struct term *items;
	size_t len, capacity;
};

enum head_form {
	HEAD_NONE, // Bare terms.
	HEAD_WORD,
	HEAD_PAIR,	 // first:second. The second may turn out to be modifiers.
	HEAD_BREAKPOINT, // mem:second[/length][:access]
};

struct event_syntax {
	enum head_form form;
	struct token whole, first, second, length, access, modifiers;
	bool has_slash;
	struct term_list terms;
};

struct item_syntax {
	struct token brace;	// The '{' of a group.
	struct token modifiers; // A group's.
	VEC(struct event_syntax) events;
};

// Zeroed means empty. It owns its tokens' text and borrows their source.
struct syntax {
	VEC(struct item_syntax) items;
	struct string_pool words;
};

MUST_USE struct error *syntax_parse(struct syntax *syntax, const struct source *source);
// For the text of an alias: terms, or a lone number. Gives the terms, which `syntax` owns.
MUST_USE struct error *syntax_parse_alias(struct syntax *syntax, const struct source *source,
					  struct term_list *ret);
void syntax_free(struct syntax *syntax);

// The length of the word that starts the text.
size_t word_length(const char *text);
// Whether the whole text is written as a number, of whatever size.
bool is_numeral(const char *text);
// `what` names the number in an error.
MUST_USE struct error *token_number(const struct token *token, const char *what, uint64_t most,
				    uint64_t *ret);
// A term without a value has the value 1.
MUST_USE struct error *term_number(const struct term *term, uint64_t most, uint64_t *ret);

// Adds the source's text to the message, with a caret under the token.
MUST_USE NEVER_NULL struct error *error_locate(struct error *error, const struct token *token);
#define error_at(token, ...) error_locate(error_new(__VA_ARGS__), token)
