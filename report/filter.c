#include "report/filter.h"

#include "base/text.h"

#include <ctype.h>

const char *filter_option(enum filter_kind kind)
{
	static const char *const options[FILTER_KINDS] = {
		[FILTER_COMM] = "--comm",     [FILTER_PID] = "--pid",
		[FILTER_TID] = "--tid",	      [FILTER_DSO] = "--dso",
		[FILTER_SYMBOL] = "--symbol", [FILTER_SYMBOL_PART] = "--symbol-filter",
		[FILTER_EVENT] = "--event",   [FILTER_FOCUS] = "--focus",
		[FILTER_IGNORE] = "--ignore",
	};
	return options[kind];
}

static struct error *add_pattern(struct filter_list *list, const char *text)
{
	AUTO_FREE regex_t *pattern = NEW(regex_t);
	int fault = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
	if (fault) {
		char reason[128];
		regerror(fault, pattern, reason, sizeof(reason));
		return error_hint(error_new("'%s' is not a regular expression: %s", text, reason),
				  "put \\ before a character such as ( [ * or + to match it");
	}
	vec_push(list, (struct filter_item){.text = str_copy(text), .pattern = TAKE(pattern)});
	return NULL;
}

// The length of a C++ operator's name at `at`, if its signs look like brackets or a list's comma.
static size_t operator_length(const char *text, const char *at)
{
	if (!starts_with(at, "operator"))
		return 0;
	const char *end = at + strlen("operator");
	if (*end == ',')
		end += at > text && at[-1] == ':';
	else
		end += strspn(end, *end == '<' ? "<=>" : "->");
	return (size_t)(end - at);
}

// Commas within the brackets of a function's name, or the slashes of an event's, belong to it.
static size_t item_length(const char *text, enum filter_kind kind)
{
	size_t length = 0, depth = 0;
	for (; text[length] && (depth || text[length] != ','); length++) {
		size_t whole = kind == FILTER_SYMBOL ? operator_length(text, text + length) : 0;
		if (whole)
			length += whole - 1;
		else if (kind == FILTER_EVENT && text[length] == '/')
			depth = !depth;
		else if (kind == FILTER_SYMBOL && strchr("<(", text[length]))
			depth++;
		else if (kind == FILTER_SYMBOL && depth && strchr(">)", text[length]))
			depth--;
	}
	return length;
}

// Undoes the \xNN of text_add_printable(). NULL if there is none.
static char *unescape(const char *text)
{
	if (!strstr(text, "\\x"))
		return NULL;
	struct buffer name = {};
	while (*text) {
		long byte = 0;
		if (starts_with(text, "\\x") && isxdigit((uint8_t)text[2]) &&
		    isxdigit((uint8_t)text[3]))
			byte = strtol((char[]){text[2], text[3], '\0'}, NULL, 16);
		buffer_add_char(&name, (char)(byte ?: *text));
		text += byte ? strlen("\\xNN") : 1;
	}
	return buffer_string(&name);
}

static struct error *add_item(struct filter_list *list, enum filter_kind kind, const char *text,
			      size_t length)
{
	while (length && text[length - 1] == ' ')
		length--;
	AUTO_FREE char *item = str_copy_n(text, length);
	uint64_t number = 0;
	if (kind == FILTER_PID || kind == FILTER_TID)
		TRY(parse_number(item, 0, UINT32_MAX, &number));
	char *unescaped = unescape(item);
	vec_push(list, (struct filter_item){.text = TAKE(item),
					    .unescaped = unescaped,
					    .number = (uint32_t)number});
	return NULL;
}

struct error *filter_add(struct filter *filter, enum filter_kind kind, const char *text)
{
	struct filter_list *list = &filter->lists[kind];
	if (!text[strspn(text, ", ")])
		return error_new("there is nothing to match");
	if (kind == FILTER_FOCUS || kind == FILTER_IGNORE)
		return add_pattern(list, text);
	if (kind == FILTER_SYMBOL_PART)
		return add_item(list, kind, text, strlen(text));
	while (*(text += strspn(text, ", "))) {
		size_t length = item_length(text, kind);
		TRY(add_item(list, kind, text, length));
		text += length;
	}
	return NULL;
}

void filter_free(struct filter *filter)
{
	for (size_t kind = 0; kind < FILTER_KINDS; kind++) {
		vec_for(item, &filter->lists[kind]) {
			if (item->pattern)
				regfree(item->pattern);
			free(item->pattern);
			free(item->text);
			free(item->unescaped);
		}
		vec_free(&filter->lists[kind]);
	}
	cpu_list_free(&filter->cpus);
}
