#include "parse/user_names.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>

#define FILE_LIMIT (1 << 20)
#define NO_BREAK_SPACE "\xc2\xa0" // As pasted from a web page.
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char *file_path(void)
{
	const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
	if (config && *config)
		return str_printf("%s/prec/events", config);
	return home && *home ? str_printf("%s/.config/prec/events", home) : NULL;
}

// Cuts off the comment and the blanks at both ends.
static char *trim(char *line)
{
	char *end = line;
	for (bool quoted = false; *end && (quoted || *end != '#'); end++) {
		quoted ^= *end == '\'';
		if (!quoted && starts_with(end, NO_BREAK_SPACE))
			end[0] = end[1] = ' ';
	}
	while (end > line && strchr(BLANKS, end[-1]))
		end--;
	*end = '\0';
	return line + strspn(line, BLANKS);
}

static struct error *add_line(struct user_names *names, const char *line, unsigned number)
{
	struct source source = {line, names->path, number};
	size_t length = word_length(line), equals = length + strspn(line + length, BLANKS);
	struct token name = {line, &source, 0, length}, after = {line, &source, equals, equals};
	if (!length || line[equals] != '=')
		return error_at(&after, length ? "expected '=' after the name" : "expected a name");
	const char *text = line + equals + 1 + strspn(line + equals + 1, BLANKS);
	if (!*text)
		return error_at(&after, "nothing follows '='");
	uint32_t id = string_pool_intern_n(&names->pool, line, length);
	const char *word = string_pool_get(&names->pool, id);
	if (id < names->len)
		return error_at(&name, "'%s' is already defined on line %u", word,
				names->items[id].source.line);
	source.text = text;
	vec_push(names, (struct user_name){.name = word, .source = source});
	return NULL;
}

static struct error *read_names(struct user_names *names)
{
	struct buffer content = {};
	AUTO(error) *fault = file_read(names->path, FILE_LIMIT, &content);
	names->content = content.items;
	if (fault) {
		// Another user's home, as after su, is as good as no file.
		bool absent = access(names->path, F_OK) != 0;
		return absent ? NULL
			      : error_hint(TAKE(fault), "it must be a text file of at most 1 MB");
	}
	char *left = content.items;
	if (strlen(left) != content.len)
		return error_hint(error_new("%s holds NUL bytes", names->path),
				  "save it as UTF-8 text");
	left += starts_with(left, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	for (unsigned number = 1; *left; number++) {
		char *line = left;
		left += strcspn(left, "\r\n");
		size_t ending = starts_with(left, "\r\n") ? 2 : *left != '\0';
		*left = '\0';
		left += ending;
		line = trim(line);
		struct error *error = *line ? add_line(names, line, number) : NULL;
		if (error && !fault)
			fault = error_hint(error,
					   "each line is NAME = EVENTS or NAME = EXPRESSION, "
					   "with a name of its own; # starts a comment");
		else
			error_free(error);
	}
	return TAKE(fault);
}

void user_names_load(struct user_names *names)
{
	if (names->loaded)
		return;
	names->loaded = true;
	names->path = file_path();
	if (names->path)
		names->fault = read_names(names);
}

void user_names_free(struct user_names *names)
{
	string_pool_free(&names->pool);
	free(names->path);
	free(names->content);
	error_free(names->fault);
	vec_free(names);
}

struct user_name *user_names_find(struct user_names *names, const char *word)
{
	user_names_load(names);
	uint32_t id = names->len ? string_pool_intern(&names->pool, word) : NO_ID;
	return id < names->len ? &names->items[id] : NULL;
}

struct error *user_names_fault(const struct user_names *names)
{
	if (!names->fault)
		return NULL;
	return error_hint(error_new("%s", names->fault->message), "%s", names->fault->hint);
}

struct error *user_name_enter(struct user_names *names, struct user_name *name,
			      const struct token *use)
{
	TRY(user_names_fault(names));
	if (name->expanding)
		return error_hint(
			error_at(use, "a cycle: '%s' is defined in terms of itself", name->name),
			"'%s' is defined on line %u; to reach a PMU's event of that name, write PMU/%s/",
			name->name, name->source.line, name->name);
	names->expanded += strlen(name->source.text);
	if (names->depth == MAX_NAME_DEPTH || names->expanded > MAX_EXPANDED_TEXT)
		return error_hint(error_at(use, "the expansion of '%s' is too large", name->name),
				  "names may nest %d deep and expand to 1 MB of text",
				  MAX_NAME_DEPTH);
	name->expanding = true;
	names->depth++;
	return NULL;
}

void user_name_leave(struct user_names *names, struct user_name *name)
{
	name->expanding = false;
	names->depth--;
}

static bool is_arithmetic(const char *text)
{
	bool quoted = false;
	for (const char *at = text; *at; at++) {
		quoted ^= *at == '\'';
		bool set_off = at > text && strchr(BLANKS, at[-1]) && strchr(BLANKS, at[1]);
		if (!quoted && (*at == '(' || (set_off && strchr("+-*/", *at))))
			return true;
	}
	char *end;
	(void)strtod(text, &end);
	return strchr("-.0123456789", *text) && !*end && !starts_with(text, "0x");
}

bool user_name_is_metric(struct user_names *names, const struct user_name *name)
{
	for (unsigned depth = 0; name && depth < MAX_NAME_DEPTH; depth++) {
		if (is_arithmetic(name->source.text))
			return true;
		name = user_names_find(names, name->source.text);
	}
	return false;
}
