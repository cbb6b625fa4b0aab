#include "parse/syntax.h"

#include "base/text.h"

#include <inttypes.h>
#include <wchar.h>

#define SHOWN_AROUND_FAULT 100

struct parser {
	struct syntax *syntax;
	const struct source *source;
	size_t at;	 // The next token: blanks are already skipped.
	size_t last_end; // The end of the token before it.
};

// Appends source text fit for a terminal, and gives its width in columns.
static size_t add_excerpt(struct buffer *out, const char *text, size_t length)
{
	AUTO_FREE char *copy = str_copy_n(text, length);
	for (char *blank = copy; (blank = strpbrk(blank, "\t\r\n"));)
		*blank = ' ';
	size_t start = out->len, width = 0;
	text_add_printable(out, copy);
	for (const char *at = buffer_string(out) + start; *at;) {
		uint32_t character;
		at += utf8_decode(at, &character);
		width += (size_t)abs(wcwidth((wchar_t)character));
	}
	return width;
}

struct error *error_locate(struct error *error, const struct token *token)
{
	const struct source *source = token->source;
	size_t length = strlen(source->text);
	size_t from = token->start - MIN(token->start, SHOWN_AROUND_FAULT);
	size_t to = MIN(length, token->start + SHOWN_AROUND_FAULT), end = MIN(token->end, to);
	const char *lead = from ? "..." : "";

	struct buffer out = {};
	if (source->line)
		buffer_printf(&out, "%s, line %u: ", source->file, source->line);
	else if (source->file)
		buffer_printf(&out, "%s: ", source->file);
	buffer_printf(&out, "%s\n%s", error->message, lead);
	size_t indent = strlen(lead) + add_excerpt(&out, source->text + from, token->start - from);
	size_t width = add_excerpt(&out, source->text + token->start, end - token->start);
	add_excerpt(&out, source->text + end, to - end);
	buffer_printf(&out, "%s\n%*s^", to < length ? "..." : "", (int)indent, "");
	for (size_t i = 1; i < width; i++)
		buffer_add_char(&out, '~');
	free(error->message);
	error->message = buffer_string(&out);
	return error;
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

// `later` has the further characters that may follow the first.
static size_t measure_word(const char *text, const char *later)
{
	size_t length = 0;
	for (char c; (c = text[length]); length++) {
		bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
		if (!letter && !is_digit(c) && !strchr("_*?[]", c) && !(length && strchr(later, c)))
			break;
	}
	return length;
}

size_t word_length(const char *text)
{
	return measure_word(text, ".!-");
}

bool is_numeral(const char *text)
{
	bool hex = starts_with(text, "0x");
	const char *digits = hex ? text + 2 : text;
	return *digits && !digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")];
}

struct error *token_number(const struct token *token, const char *what, uint64_t most,
			   uint64_t *ret)
{
	if (!is_numeral(token->text))
		return error_hint(error_at(token, "%s needs a number, not '%s'", what, token->text),
				  strchr(token->text, ':')
					  ? "modifiers go after the closing '/'"
					  : "write decimal digits, or 0x and hex digits");
	if (failed(parse_number(token->text, 0, most, ret)))
		return error_hint(error_at(token, "%s is too large for %s", token->text, what),
				  "the largest value of %s is %" PRIu64 " (0x%" PRIx64 ")", what,
				  most, most);
	return NULL;
}

struct error *term_number(const struct term *term, uint64_t most, uint64_t *ret)
{
	*ret = 1;
	if (term->quoted)
		return error_hint(error_at(&term->value, "%s needs a number, not the text '%s'",
					   term->name.text, term->value.text),
				  "write a number without quotes");
	return term->value.text ? token_number(&term->value, term->name.text, most, ret) : NULL;
}

static const char *rest(const struct parser *parser)
{
	return parser->source->text + parser->at;
}

static struct token token_between(struct parser *parser, size_t start, size_t end)
{
	struct string_pool *words = &parser->syntax->words;
	uint32_t id = string_pool_intern_n(words, parser->source->text + start, end - start);
	return (struct token){string_pool_get(words, id), parser->source, start, end};
}

static void advance(struct parser *parser, size_t length)
{
	parser->at += length;
	parser->last_end = parser->at;
	parser->at += strspn(rest(parser), BLANKS);
}

static bool accept(struct parser *parser, char c)
{
	if (*rest(parser) != c)
		return false;
	advance(parser, 1);
	return true;
}

static bool take(struct parser *parser, size_t length, struct token *ret)
{
	if (!length)
		return false;
	*ret = token_between(parser, parser->at, parser->at + length);
	advance(parser, length);
	return true;
}

static bool accept_word(struct parser *parser, struct token *ret)
{
	return take(parser, word_length(rest(parser)), ret);
}

// The first character of the token that follows the next `length` bytes.
static char peek_after(const struct parser *parser, size_t length)
{
	const char *after = rest(parser) + length;
	return after[strspn(after, BLANKS)];
}

static struct error *expected(struct parser *parser, const char *what)
{
	uint32_t character;
	size_t length = MAX(word_length(rest(parser)), utf8_decode(rest(parser), &character));
	if (*rest(parser)) {
		struct token found = token_between(parser, parser->at, parser->at + MAX(length, 1));
		return error_at(&found, "unexpected '%s': expected %s", found.text, what);
	}
	struct token end = token_between(parser, parser->last_end, parser->last_end);
	if (!end.start)
		return error_at(&end, "the text is empty: expected %s", what);
	return error_at(&end, "the text ends after '%c': expected %s",
			parser->source->text[end.start - 1], what);
}

static struct error *parse_value(struct parser *parser, struct term *term)
{
	if (*rest(parser) != '\'') {
		if (take(parser, measure_word(rest(parser), ".!-:"), &term->value))
			return NULL;
		AUTO_FREE char *what = str_printf("a value for %s", term->name.text);
		return error_hint(
			expected(parser, what),
			"a value is a number without a sign, a word, or text in single quotes");
	}
	const char *close = strchr(rest(parser) + 1, '\'');
	if (!close) {
		struct token quote = token_between(parser, parser->at, parser->at + 1);
		return error_hint(error_at(&quote, "the value of %s lacks its closing quote (')",
					   term->name.text),
				  "add ' after the text");
	}
	size_t length = (size_t)(close - rest(parser));
	term->value = token_between(parser, parser->at + 1, parser->at + length);
	term->quoted = true;
	advance(parser, length + 1);
	return NULL;
}

#define TERMS_HINT "terms are NAME or NAME=VALUE between commas, as in cpu/event=0x3c,period=1000/u"
#define EVENTS_HINT "events go between commas, as in cycles:u,cpu/event=0x3c/,{faults,cs}"

static struct error *parse_terms(struct parser *parser, struct term_list *terms)
{
	do {
		struct term term = {};
		if (!accept_word(parser, &term.name))
			return error_hint(expected(parser, "a term"), TERMS_HINT);
		if (accept(parser, '='))
			TRY(parse_value(parser, &term));
		vec_push(terms, term);
	} while (accept(parser, ','));
	return NULL;
}

static struct error *parse_breakpoint(struct parser *parser, struct event_syntax *event)
{
	event->form = HEAD_BREAKPOINT;
	if (!accept_word(parser, &event->second))
		return error_hint(
			expected(parser, "an address after mem:"),
			"a breakpoint is mem:ADDRESS[/LENGTH][:rwx], as in mem:0x601040/8:w");
	if (*rest(parser) == '/' && is_digit(peek_after(parser, 1))) {
		advance(parser, 1);
		accept_word(parser, &event->length);
	}
	// No modifier is called r, w or x.
	char letter = *rest(parser) == ':' ? peek_after(parser, 1) : ' ';
	if (letter && strchr("rwx", letter)) {
		advance(parser, 1);
		accept_word(parser, &event->access);
	}
	return NULL;
}

static struct error *parse_head(struct parser *parser, struct event_syntax *event)
{
	event->form = HEAD_WORD;
	if (!accept_word(parser, &event->first))
		return error_hint(expected(parser, "an event"), EVENTS_HINT);
	if (!accept(parser, ':'))
		return NULL;
	if (!strcmp(event->first.text, "mem"))
		return parse_breakpoint(parser, event);
	if (accept_word(parser, &event->second))
		event->form = HEAD_PAIR;
	return NULL;
}

static struct error *parse_slashes(struct parser *parser, struct event_syntax *event, bool in_group)
{
	event->has_slash = true;
	if (accept(parser, '/'))
		return NULL;
	TRY(parse_terms(parser, &event->terms));
	bool open_form = !*rest(parser) && event->form == HEAD_WORD && !in_group;
	if (open_form || accept(parser, '/'))
		return NULL;
	return error_hint(expected(parser, "',' or the closing '/'"), TERMS_HINT);
}

static struct error *parse_event(struct parser *parser, struct item_syntax *item)
{
	size_t start = parser->at;
	vec_push(&item->events, (struct event_syntax){});
	struct event_syntax *event = &vec_last(&item->events);
	TRY(parse_head(parser, event));
	// As in "cycles:", where nothing more may follow.
	bool ended = parser->source->text[parser->last_end - 1] == ':';
	if (!ended) {
		if (accept(parser, '/'))
			TRY(parse_slashes(parser, event, item->brace.text));
		accept(parser, ':');
		accept_word(parser, &event->modifiers);
	}
	event->whole = token_between(parser, start, parser->last_end);
	return NULL;
}

static bool group_starts(const struct parser *parser)
{
	return peek_after(parser, word_length(rest(parser))) == '{';
}

static struct error *parse_group(struct parser *parser, struct item_syntax *item)
{
	advance(parser, word_length(rest(parser)));
	take(parser, 1, &item->brace);
	do {
		if (group_starts(parser)) {
			advance(parser, word_length(rest(parser)));
			return error_hint(expected(parser, "an event, as groups do not nest"),
					  "put all the members in one pair of braces");
		}
		TRY(parse_event(parser, item));
	} while (accept(parser, ','));
	if (!accept(parser, '}'))
		return error_hint(expected(parser, "a modifier, ',' or the closing '}'"),
				  "a group is written {cycles,instructions}:u");
	bool colon = accept(parser, ':');
	if (colon ? !accept_word(parser, &item->modifiers) : word_length(rest(parser)) > 0)
		return error_hint(
			expected(parser, colon ? "modifiers" : "',' or ':' and modifiers"),
			"a group is written {cycles,instructions}:u");
	return NULL;
}

static struct item_syntax *add_item(struct syntax *syntax)
{
	vec_push(&syntax->items, (struct item_syntax){});
	return &vec_last(&syntax->items);
}

static struct event_syntax *add_headless_event(struct parser *parser)
{
	struct item_syntax *item = add_item(parser->syntax);
	vec_push(&item->events, (struct event_syntax){.form = HEAD_NONE});
	return &vec_last(&item->events);
}

static struct error *parse_bare_terms(struct parser *parser)
{
	size_t start = parser->at;
	struct event_syntax *event = add_headless_event(parser);
	TRY(parse_terms(parser, &event->terms));
	event->whole = token_between(parser, start, parser->last_end);
	if (*rest(parser))
		return error_hint(expected(parser, "',' or the end of the terms"), TERMS_HINT);
	return NULL;
}

static struct error *start_parser(struct parser *parser)
{
	advance(parser, 0);
	if (strnlen(parser->source->text, MAX_EVENT_TEXT + 1) <= MAX_EVENT_TEXT)
		return NULL;
	struct token excess = token_between(parser, MAX_EVENT_TEXT, MAX_EVENT_TEXT + 1);
	return error_hint(error_at(&excess, "the text is longer than %d bytes", MAX_EVENT_TEXT),
			  "spread the events over several -e options");
}

struct error *syntax_parse(struct syntax *syntax, const struct source *source)
{
	struct parser parser = {.syntax = syntax, .source = source};
	TRY(start_parser(&parser));
	if (peek_after(&parser, word_length(rest(&parser))) == '=')
		return parse_bare_terms(&parser);
	do {
		struct item_syntax *item = add_item(syntax);
		TRY(group_starts(&parser) ? parse_group(&parser, item)
					  : parse_event(&parser, item));
	} while (accept(&parser, ','));
	if (*rest(&parser))
		return error_hint(expected(&parser, "a modifier, ',' or the end"), EVENTS_HINT);
	return NULL;
}

struct error *syntax_parse_alias(struct syntax *syntax, const struct source *source,
				 struct term_list *ret)
{
	struct parser parser = {.syntax = syntax, .source = source};
	TRY(start_parser(&parser));
	TRY(parse_bare_terms(&parser));
	struct term_list *terms = &vec_last(&syntax->items).events.items[0].terms;
	struct term *first = terms->items;
	if (terms->len == 1 && !first->value.text && is_numeral(first->name.text)) {
		first->value = first->name;
		first->name.text = "config";
	}
	*ret = *terms;
	return NULL;
}

void syntax_free(struct syntax *syntax)
{
	vec_for(item, &syntax->items) {
		vec_for(event, &item->events)
			vec_free(&event->terms);
		vec_free(&item->events);
	}
	vec_free(&syntax->items);
	string_pool_free(&syntax->words);
}
