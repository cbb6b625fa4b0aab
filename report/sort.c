#include "report/sort.h"

#include "base/text.h"

static const struct {
	const char *name, *title;
	const char *alias; // perf's spelling.
	unsigned needs;
} keys[SORT_KEYS] = {
	[SORT_COMM] = {"comm", "Command", "command", 0},
	[SORT_PID] = {"pid", "Pid:Command", "tgid", 0},
	[SORT_TID] = {"tid", "Tid:Command", "thread", 0},
	[SORT_CPU] = {"cpu", "CPU", "cpu", NEED_CPUS},
	[SORT_DSO] = {"dso", "Shared Object", "dso", 0},
	[SORT_SYM] = {"sym", "Symbol", "symbol", 0},
	[SORT_SRCLINE] = {"srcline", "Source:Line", "srcline", NEED_LINES},
	[SORT_SRCFILE] = {"srcfile", "Source File", "srcfile", NEED_LINES},
	[SORT_INLINE] = {"inline", "Innermost Function", "inlined", NEED_LINES},
	[SORT_TRACE] = {"trace", "Trace output", "trace", NEED_TEXT},
	[SORT_DSO_FROM] = {"dso_from", "Source Shared Object", "dso_from", NEED_BRANCHES},
	[SORT_SYM_FROM] = {"sym_from", "Source Symbol", "symbol_from", NEED_BRANCHES},
	[SORT_DSO_TO] = {"dso_to", "Target Shared Object", "dso_to", NEED_BRANCHES},
	[SORT_SYM_TO] = {"sym_to", "Target Symbol", "symbol_to", NEED_BRANCHES},
};

const char *sort_key_name(enum sort_key key)
{
	return keys[key].name;
}

const char *sort_key_title(enum sort_key key)
{
	return keys[key].title;
}

bool sort_order_has(const struct sort_order *order, enum sort_key key)
{
	for (size_t i = 0; i < order->count; i++) {
		if (order->keys[i] == key)
			return true;
	}
	return false;
}

unsigned sort_order_needs(const struct sort_order *order)
{
	unsigned needs = 0;
	for (size_t i = 0; i < order->count; i++)
		needs |= keys[order->keys[i]].needs;
	return needs;
}

static bool take_column(struct sort_order *order, const char *word, bool first)
{
	if (!strcasecmp(word, "sample") || !strcasecmp(word, "samples")) {
		order->show_samples = true;
		order->by_samples |= first;
		return true;
	}
	if (!strcasecmp(word, "period"))
		return order->show_period = true;
	if (!strcasecmp(word, "overhead_children"))
		return order->show_children = true;
	return !strcasecmp(word, "overhead");
}

static struct error *add_key(struct sort_order *order, const char *word)
{
	struct suggestion suggestion = {.word = word};
	AUTO_BUFFER names = {};
	for (enum sort_key key = 0; key < SORT_KEYS; key++) {
		if (!strcasecmp(word, keys[key].name) || !strcasecmp(word, keys[key].alias)) {
			if (!sort_order_has(order, key))
				order->keys[order->count++] = key;
			return NULL;
		}
		suggestion_consider(&suggestion, keys[key].name);
		suggestion_consider(&suggestion, keys[key].alias);
		buffer_printf(&names, "%s%s", key ? ", " : "", keys[key].name);
	}
	struct error *error = error_new("there is no sort key '%s'", word);
	if (suggestion.best)
		return error_hint(error, "did you mean '%s'?", suggestion.best);
	return error_hint(error, "the keys are %s", buffer_string(&names));
}

struct error *sort_order_parse(struct sort_order *order, const char *text)
{
	AUTO_FREE char *copy =
		*text == '+' ? str_printf(DEFAULT_SORT ",%s", text + 1) : str_copy(text);
	bool first = true;
	for (char *rest = copy, *word; (word = strsep(&rest, ", "));) {
		if (!*word)
			continue;
		if (!take_column(order, word, first))
			TRY(add_key(order, word));
		first = false;
	}
	return first ? error_new("there is no key in '%s'", text) : NULL;
}
