#include "parse/metric.h"

#include "base/text.h"
#include "parse/head.h"
#include "parse/spell.h"

#include <ctype.h>
#include <math.h>

// A program is words between single blanks: eN (a count), a number, + - * /, or ~ (negation).
#define MAX_NESTING 64
// Each level of nesting leaves at most a sum's and a product's left operand waiting.
#define STACK_SIZE (2 * (MAX_NESTING + 2))

struct compiler {
	struct machine_names *machine;
	struct event_list *events;
	struct buffer program;
	unsigned nesting;
};

struct scanner {
	const struct source *source;
	size_t at;
};

#define SYNTAX_HINT "set + - * / off by blanks, as in 'ipc=instructions / cycles'"

static struct error *compile_sum(struct compiler *compiler, struct scanner *scanner);

// The next token, without its text: a parenthesis, or what runs to a blank or a parenthesis.
static struct token peek(const struct scanner *scanner)
{
	const char *text = scanner->source->text;
	size_t start = scanner->at + strspn(text + scanner->at, BLANKS), end = start;
	for (bool quoted = false; text[end] && (quoted || !strchr(BLANKS "()", text[end])); end++)
		quoted ^= text[end] == '\'';
	return (struct token){NULL, scanner->source, start, end + (end == start && text[end])};
}

// Takes the next token if it is one of the characters, and returns it, or 0.
static char accept(struct scanner *scanner, const char *characters)
{
	struct token token = peek(scanner);
	char c = scanner->source->text[token.start];
	if (token.end != token.start + 1 || !strchr(characters, c))
		return 0;
	scanner->at = token.end;
	return c;
}

static struct error *expected(const struct scanner *scanner, const char *what)
{
	struct token token = peek(scanner);
	if (token.start == token.end)
		return error_hint(error_at(&token, "the expression ends early: expected %s", what),
				  SYNTAX_HINT);
	return error_hint(error_at(&token, "unexpected '%.*s': expected %s",
				   (int)(token.end - token.start),
				   scanner->source->text + token.start, what),
			  SYNTAX_HINT);
}

static bool read_number(const char *text, size_t length, double *ret)
{
	char *end;
	*ret = strtod(text, &end);
	// strtod would take inf and nan too, which may be names.
	return end == text + length && strspn(text, "+-.0123456789");
}

static void emit_count(struct compiler *compiler, size_t event, bool add)
{
	buffer_printf(&compiler->program, add ? "e%zu + " : "e%zu ", event);
}

// The sum of the events that carry the word as their label or metric-id, if there are any.
static bool emit_labelled(struct compiler *compiler, const char *word)
{
	bool found = false;
	vec_for(event, compiler->events) {
		if ((event->labelled && !strcmp(event->name, word)) ||
		    (event->metric_id && !strcmp(event->metric_id, word))) {
			emit_count(compiler, (size_t)(event - compiler->events->items), found);
			found = true;
		}
	}
	return found;
}

// The event without what only says how it is sampled, scheduled or shown. It owns nothing.
static struct event what_is_counted(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr.fields;
	struct event counted = {
		.attr.words = {}, .cpu = event->cpu, .pmu = event->pmu, .cpus = event->cpus};
	counted.attr.fields = (struct perf_event_attr){
		.type = attr->type,
		.config = attr->config,
		.config1 = attr->config1,
		.config2 = attr->config2,
		.bp_type = attr->bp_type,
		.exclude_user = attr->exclude_user,
		.exclude_kernel = attr->exclude_kernel,
		.exclude_hv = attr->exclude_hv,
		.exclude_idle = attr->exclude_idle,
		.exclude_host = attr->exclude_host,
		.exclude_guest = attr->exclude_guest,
	};
	counted.attr.words[CONFIG3_WORD] = event->attr.words[CONFIG3_WORD];
	counted.levels_chosen = event->levels_chosen;
	counted.guest_chosen = event->guest_chosen;
	counted.inherit = event->inherit;
	return counted;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static bool same_event(const struct event *a, const struct event *b)
{
	// Spelling is slow, so what commonly differs comes first.
	if (memcmp(&a->attr, &b->attr, sizeof(a->attr)) != 0 || a->cpu != b->cpu ||
	    a->most_shown != b->most_shown || !same_text(a->metric_id, b->metric_id) ||
	    (a->labelled && !same_text(a->name, b->name)))
		return false;
	AUTO_FREE char *a_text = event_spell(a), *b_text = event_spell(b);
	return !strcmp(a_text, b_text);
}

// An operand that says nothing about sampling is served by any event that counts the same.
static bool serves(const struct event *event, const struct event *operand)
{
	if (event->attr.fields.config != operand->attr.fields.config ||
	    event->scale != operand->scale || event->filter)
		return false;
	struct event counted = what_is_counted(event);
	return same_event(event, operand) || same_event(&counted, operand);
}

// For an operand that may hold an operator.
static struct error *hint_at_blanks(struct error *error)
{
	if (!error->hint)
		return error_hint(error, SYNTAX_HINT);
	return error_hint(error, "%s\nin a metric, " SYNTAX_HINT, error->hint);
}

// Whether a comma follows the first event, and does not belong to terms or a group.
static bool is_list(const struct source *source)
{
	if (source->text[strcspn(source->text, ",/={")] == ',')
		return true;
	CLEANUP(syntax_free) struct syntax syntax = {};
	return !failed(syntax_parse(&syntax, source)) && syntax.items.len > 1;
}

// An operand that stands for several events, as on a hybrid machine, is their sum.
static struct error *compile_events(struct compiler *compiler, const struct token *operand)
{
	CLEANUP(event_list_free) struct event_list parsed = {};
	struct source source = *operand->source;
	source.text = operand->text;
	if (is_list(&source))
		return error_hint(
			error_at(operand, "a comma cannot join operands or metrics"),
			"add events with ' + ', give each metric its own -M, and write numbers like 1000.5");
	struct error *error = event_list_parse_on(&parsed, &source, compiler->machine);
	if (error)
		return strpbrk(operand->text, "+-*/") ? hint_at_blanks(error) : error;
	struct event_list *events = compiler->events;
	vec_for(event, &parsed) {
		if (event->leader != NO_LEADER)
			return error_hint(error_at(operand, "a group cannot be an operand"),
					  "give the group to -e, and name its members here");
		size_t at = 0;
		while (at < events->len && !serves(&events->items[at], event))
			at++;
		if (at == MAX_EVENTS)
			return error_at(operand, "there are more than %d events", MAX_EVENTS);
		if (at == events->len)
			vec_push(events, TAKE_AS(*event, (struct event){}));
		emit_count(compiler, at, event != parsed.items);
	}
	return NULL;
}

static struct error *compile_whole(struct compiler *compiler, const struct source *source,
				   size_t start)
{
	struct scanner scanner = {source, start};
	if (strlen(source->text) > MAX_EVENT_TEXT)
		return error_new("a metric may have %d bytes at most", MAX_EVENT_TEXT);
	TRY(compile_sum(compiler, &scanner));
	return source->text[peek(&scanner).start] ? expected(&scanner, "an operator") : NULL;
}

static struct error *compile_named(struct compiler *compiler, struct user_name *name,
				   const struct token *use)
{
	TRY(user_name_enter(&compiler->machine->user, name, use));
	struct error *error = compile_whole(compiler, &name->source, 0);
	user_name_leave(&compiler->machine->user, name);
	return error;
}

static struct error *compile_operand(struct compiler *compiler, struct scanner *scanner)
{
	struct token token = peek(scanner);
	AUTO_FREE char *word =
		str_copy_n(scanner->source->text + token.start, token.end - token.start);
	if (!*word || (!word[1] && strchr("+*/)", *word)))
		return expected(scanner, "an event, a number or '('");
	scanner->at = token.end;
	token.text = word;
	double number;
	if (read_number(word, strlen(word), &number)) {
		if (!isfinite(number))
			return error_at(&token, "%s is too large a number", word);
		buffer_printf(&compiler->program, "%s ", word);
		return NULL;
	}
	if (emit_labelled(compiler, word))
		return NULL;
	struct user_name *name = user_names_find(&compiler->machine->user, word);
	if (!head_is_built_in(word) && user_name_is_metric(&compiler->machine->user, name))
		return compile_named(compiler, name, &token);
	return compile_events(compiler, &token);
}

static struct error *compile_factor(struct compiler *compiler, struct scanner *scanner)
{
	struct token token = peek(scanner);
	if (++compiler->nesting > MAX_NESTING)
		return error_at(&token, "the expression nests more than %d deep", MAX_NESTING);
	if (compiler->program.len > MAX_EXPANDED_TEXT)
		return error_at(&token, "the expression expands to more than 1 MB");
	if (accept(scanner, "-")) {
		TRY(compile_factor(compiler, scanner));
		buffer_add_text(&compiler->program, "~ ");
	} else if (accept(scanner, "(")) {
		TRY(compile_sum(compiler, scanner));
		if (!accept(scanner, ")"))
			return expected(scanner, "an operator or ')'");
	} else {
		TRY(compile_operand(compiler, scanner));
	}
	compiler->nesting--;
	return NULL;
}

static struct error *compile_product(struct compiler *compiler, struct scanner *scanner)
{
	TRY(compile_factor(compiler, scanner));
	for (char sign; (sign = accept(scanner, "*/"));) {
		TRY(compile_factor(compiler, scanner));
		buffer_printf(&compiler->program, "%c ", sign);
	}
	return NULL;
}

static struct error *compile_sum(struct compiler *compiler, struct scanner *scanner)
{
	TRY(compile_product(compiler, scanner));
	for (char sign; (sign = accept(scanner, "+-"));) {
		TRY(compile_product(compiler, scanner));
		buffer_printf(&compiler->program, "%c ", sign);
	}
	return NULL;
}

static struct error *compile_from_file(struct compiler *compiler, const struct token *use)
{
	struct user_names *names = &compiler->machine->user;
	struct user_name *name = user_names_find(names, use->text);
	if (name)
		return compile_named(compiler, name, use);
	TRY(user_names_fault(names));
	struct error *error = error_at(use, "unknown metric '%s'", use->text);
	struct suggestion suggestion = {.word = use->text};
	vec_for(known, names)
		suggestion_consider(&suggestion, known->name);
	if (suggestion.best)
		return error_hint(error, "did you mean '%s'?", suggestion.best);
	return error_hint(error, "write -M '%s=EXPRESSION', or define it in %s", use->text,
			  names->path ? names->path : "$XDG_CONFIG_HOME/prec/events");
}

// The text is NAME=EXPRESSION or NAME.
static struct error *compile(struct compiler *compiler, const struct token *name)
{
	const char *text = name->source->text;
	size_t after = name->end + strspn(text + name->end, BLANKS);
	if (*name->text && !text[after])
		return compile_from_file(compiler, name);
	if (*name->text && text[after] == '=')
		return compile_whole(compiler, name->source, after + 1);
	struct token here = {NULL, name->source, after, after};
	return error_hint(error_at(&here, "a metric starts with its name and '='"),
			  "write it like 'ipc=instructions / cycles'");
}

struct error *metric_list_parse_on(struct metric_list *list, const char *text,
				   struct event_list *events, struct machine_names *machine)
{
	size_t start = strspn(text, BLANKS), length = word_length(text + start);
	AUTO_FREE char *word = str_copy_n(text + start, length);
	struct token name = {word, &(struct source){.text = text}, start, start + length};
	vec_for(metric, list) {
		if (!strcmp(metric->name, word))
			return error_hint(error_at(&name, "there is already a metric '%s'", word),
					  "give each its own name");
	}
	size_t before = events->len;
	struct compiler compiler = {.machine = machine, .events = events};
	struct error *error = compile(&compiler, &name);
	if (error) {
		buffer_free(&compiler.program);
		event_list_truncate(events, before);
		return error;
	}
	compiler.program.len--; // The last blank.
	vec_push(list, (struct metric){TAKE(word), buffer_string(&compiler.program)});
	return NULL;
}

static void drop_metrics(struct metric_list *list, size_t first)
{
	for (; list->len > first; list->len--) {
		free(vec_last(list).name);
		free(vec_last(list).program);
	}
}

struct error *metric_list_parse(struct metric_list *list, const char *text,
				struct event_list *events)
{
	CLEANUP(machine_names_free) struct machine_names machine = {};
	size_t metrics_before = list->len, events_before = events->len;
	AUTO_FREE char *copy = str_copy(text);
	// As in perf, names alone may be listed between commas.
	const char *separator = strchr(text, '=') ? "" : ",";
	struct error *error = NULL;
	for (char *left = copy; left && !error;)
		error = metric_list_parse_on(list, strsep(&left, separator), events, &machine);
	if (error) {
		drop_metrics(list, metrics_before);
		event_list_truncate(events, events_before);
	}
	return error;
}

void metric_list_free(struct metric_list *list)
{
	drop_metrics(list, 0);
	vec_free(list);
}

static const char *next_word(const char *word)
{
	word += strcspn(word, " ");
	return word + (*word == ' ');
}

// The position in a word eN, or SIZE_MAX.
static size_t counted_event(const char *word)
{
	if (word[0] != 'e' || !isdigit((unsigned char)word[1]))
		return SIZE_MAX;
	char *end;
	size_t event = strtoul(word + 1, &end, 10);
	return strchr(" ", *end) ? event : SIZE_MAX;
}

static double operate(char sign, double left, double right)
{
	switch (sign) {
	case '+':
		return left + right;
	case '-':
		return left - right;
	case '*':
		return left * right;
	default:
		return right == 0 ? NAN : left / right;
	}
}

double metric_evaluate(const char *program, const double *counts, size_t event_count)
{
	double stack[STACK_SIZE], number;
	size_t depth = 0;
	for (const char *word = program; *word; word = next_word(word)) {
		size_t length = strcspn(word, " "), event = counted_event(word);
		if (length == 1 && strchr("+-*/", *word) && depth >= 2) {
			depth--;
			stack[depth - 1] = operate(*word, stack[depth - 1], stack[depth]);
		} else if (length == 1 && *word == '~' && depth) {
			stack[depth - 1] = 0 - stack[depth - 1];
		} else if (depth < STACK_SIZE && event < event_count) {
			stack[depth++] = counts[event];
		} else if (depth < STACK_SIZE && read_number(word, length, &number)) {
			stack[depth++] = number;
		} else {
			return NAN;
		}
	}
	// Adding zero turns -0 into 0.
	return depth == 1 && isfinite(stack[0]) ? stack[0] + 0.0 : NAN;
}

bool metric_uses(const char *program, size_t event)
{
	for (const char *word = program; *word; word = next_word(word)) {
		if (counted_event(word) == event)
			return true;
	}
	return false;
}
