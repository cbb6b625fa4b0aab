#include "parse/builtin_terms.h"

#include "base/text.h"

enum {
	CONFIG,
	CONFIG1,
	CONFIG2,
	CONFIG3,
	PERIOD,
	FREQ,
	NAME,
	CALL_GRAPH,
	STACK_SIZE,
	MAX_STACK,
	INHERIT,
	NO_INHERIT,
	OVERWRITE,
	NO_OVERWRITE,
	TIME,
	PERCORE,
	BRANCH_TYPE,
	NR,
	CPU,
	METRIC_ID,
	AUX_OUTPUT,
	AUX_SAMPLE_SIZE,
	AUX_ACTION,
};

const struct builtin_term builtin_terms[] = {
	{"config", "N", UINT64_MAX, CONFIG},
	{"config1", "N", UINT64_MAX, CONFIG1},
	{"config2", "N", UINT64_MAX, CONFIG2},
	{"config3", "N", UINT64_MAX, CONFIG3},
	{"period", "N", UINT64_MAX, PERIOD},
	{"freq", "N", UINT64_MAX, FREQ},
	{"name", "TEXT", 0, NAME},
	{"call-graph", "fp|dwarf|lbr|no", 0, CALL_GRAPH},
	{"stack-size", "N", MAX_STACK_SIZE, STACK_SIZE},
	{"max-stack", "N", UINT16_MAX, MAX_STACK},
	{"inherit", NULL, UINT64_MAX, INHERIT},
	{"no-inherit", NULL, UINT64_MAX, NO_INHERIT},
	{"overwrite", NULL, UINT64_MAX, OVERWRITE},
	{"no-overwrite", NULL, UINT64_MAX, NO_OVERWRITE},
	{"time", "0|1", 1, TIME},
	{"percore", NULL, 1, PERCORE},
	{"branch_type", "FILTER", 0, BRANCH_TYPE},
	{"nr", "N", UINT64_MAX, NR},
	{"cpu", "N", INT32_MAX, CPU},
	{"metric-id", "TEXT", 0, METRIC_ID},
	{"aux-output", NULL, 1, AUX_OUTPUT},
	{"aux-sample-size", "N", UINT32_MAX, AUX_SAMPLE_SIZE},
	{"aux-action", "TEXT", 0, AUX_ACTION},
	{},
};

const struct builtin_term *builtin_term_find(const char *name)
{
	for (const struct builtin_term *builtin = builtin_terms; builtin->name; builtin++) {
		if (!strcmp(builtin->name, name))
			return builtin;
	}
	return NULL;
}

const char *call_graph_name(enum call_graph method)
{
	static const char *const names[] = {
		[CALL_GRAPH_NONE] = "no",
		[CALL_GRAPH_FP] = "fp",
		[CALL_GRAPH_DWARF] = "dwarf",
		[CALL_GRAPH_LBR] = "lbr",
	};
	return names[method];
}

struct error *call_graph_parse(const char *text, struct call_graph_choice *ret)
{
	AUTO_FREE char *name = str_copy(text);
	char *amount = name;
	strsep(&amount, ",");
	*ret = (struct call_graph_choice){};
	for (enum call_graph method = CALL_GRAPH_NONE; method <= CALL_GRAPH_LBR; method++) {
		if (!strcmp(name, call_graph_name(method)))
			ret->method = method;
	}
	bool dwarf = ret->method == CALL_GRAPH_DWARF;
	if (!ret->method || (amount && !dwarf && ret->method != CALL_GRAPH_FP))
		return error_hint(error_new("'%s' is not a call-graph method", text),
				  "the methods are dwarf[,BYTES], fp[,DEPTH], lbr and no");
	if (!amount)
		return NULL;
	uint64_t number;
	struct error *error = parse_number(amount + strspn(amount, " "), 1,
					   dwarf ? MAX_STACK_SIZE : UINT16_MAX, &number);
	if (error)
		return error_prefix(error, dwarf ? "call-graph stack size" : "call-graph depth");
	if (dwarf)
		ret->stack_size = (uint32_t)roundup(number, sizeof(uint64_t));
	else
		ret->depth = (uint16_t)number;
	return NULL;
}

// A row for each PERF_SAMPLE_BRANCH_* bit: perf's word, then the kernel's if it differs.
static const char *const branch_filters[][2] = {
	{"u", "user"},
	{"k", "kernel"},
	{"hv"},
	{"any"},
	{"any_call"},
	{"any_ret", "any_return"},
	{"ind_call"},
	{"abort_tx"},
	{"in_tx"},
	{"no_tx"},
	{"cond"},
	{"stack", "call_stack"},
	{"ind_jmp", "ind_jump"},
	{"call"},
	{"no_flags"},
	{"no_cycles"},
	{"save_type", "type_save"},
	{"hw_index"},
	{"priv", "priv_save"},
	{"counter", "counters"},
};

char *branch_filter_text(uint64_t filter)
{
	struct buffer text = {};
	for (size_t bit = 0; bit < ARRAY_LEN(branch_filters); bit++) {
		if (filter >> bit & 1)
			buffer_printf(&text, "%s%s", text.len ? "," : "", branch_filters[bit][0]);
	}
	if (!text.len)
		buffer_add_text(&text, "no");
	return buffer_string(&text);
}

static uint64_t branch_filter_bit(const char *word)
{
	for (size_t bit = 0; bit < ARRAY_LEN(branch_filters); bit++) {
		const char *const *names = branch_filters[bit];
		if (!strcmp(word, names[0]) || (names[1] && !strcmp(word, names[1])))
			return UINT64_C(1) << bit;
	}
	return 0;
}

struct error *branch_filter_parse(const char *text, uint64_t *ret)
{
	*ret = 0;
	if (!strcmp(text, "no"))
		return NULL;
	AUTO_FREE char *copy = str_copy(text);
	for (char *left = copy, *word; (word = strsep(&left, ","));) {
		uint64_t bit = branch_filter_bit(word + strspn(word, " "));
		if (!bit) {
			AUTO_FREE char *all = branch_filter_text(UINT64_MAX);
			return error_hint(error_new("'%s' is not a branch_type filter", word),
					  "the filters are %s, or no", all);
		}
		*ret |= bit;
	}
	if (!(*ret & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
		*ret |= PERF_SAMPLE_BRANCH_ANY;
	return NULL;
}

static void replace_text(char **text, const char *with)
{
	free(*text);
	*text = str_copy(with);
}

static struct error *set_call_graph(struct event *event, const char *text)
{
	struct call_graph_choice choice;
	TRY(call_graph_parse(text, &choice));
	event->call_graph = choice.method;
	if (choice.stack_size)
		event->stack_size = choice.stack_size;
	if (choice.depth)
		event->attr.fields.sample_max_stack = choice.depth;
	return NULL;
}

static struct error *set_text(const struct builtin_term *builtin, const struct term *term,
			      struct event *event)
{
	const char *text = term->value.text;
	switch (builtin->id) {
	case NAME:
		if (!term->quoted && is_numeral(text))
			return error_hint(error_new("name needs a label, not the number %s", text),
					  "start it with a letter, or put it in single quotes");
		replace_text(&event->name, text);
		event->labelled = true;
		return NULL;
	case CALL_GRAPH:
		return set_call_graph(event, text);
	case BRANCH_TYPE: {
		uint64_t filter;
		TRY(branch_filter_parse(text, &filter));
		event->attr.fields.branch_sample_type = filter;
		event->branches_chosen = true;
		return NULL;
	}
	case METRIC_ID:
		replace_text(&event->metric_id, text);
		return NULL;
	default:
		event->aux_term = builtin->name;
		return NULL;
	}
}

static void set_number(const struct builtin_term *builtin, uint64_t value, struct event *event)
{
	struct perf_event_attr *attr = &event->attr.fields;
	switch (builtin->id) {
	case CONFIG:
		attr->config = value;
		break;
	case CONFIG1:
		attr->config1 = value;
		break;
	case CONFIG2:
		attr->config2 = value;
		break;
	case CONFIG3:
		event->attr.words[CONFIG3_WORD] = value;
		break;
	case PERIOD:
	case FREQ:
		attr->freq = builtin->id == FREQ;
		attr->sample_period = value;
		event->rate_chosen = true;
		break;
	case STACK_SIZE:
		event->stack_size = (uint32_t)roundup(value, sizeof(uint64_t));
		break;
	case MAX_STACK:
		attr->sample_max_stack = (uint16_t)value;
		break;
	case INHERIT:
	case NO_INHERIT:
		attr->inherit = (builtin->id == INHERIT) == (value != 0);
		event->inherit = attr->inherit ? CHOICE_YES : CHOICE_NO;
		break;
	case OVERWRITE:
	case NO_OVERWRITE:
		attr->write_backward = (builtin->id == OVERWRITE) == (value != 0);
		break;
	case TIME:
		event->time = value ? CHOICE_YES : CHOICE_NO;
		break;
	case PERCORE:
		event->percore = value;
		break;
	case NR:
		event->most_shown = value;
		break;
	case CPU:
		event->cpu = (int)value;
		break;
	case AUX_OUTPUT:
		attr->aux_output = value != 0;
		event->aux_term = builtin->name;
		break;
	default:
		attr->aux_sample_size = (uint32_t)value;
		event->aux_term = builtin->name;
	}
}

struct error *builtin_term_apply(const struct builtin_term *builtin, const struct term *term,
				 struct event *event)
{
	if (builtin->most) {
		uint64_t value;
		TRY(term_number(term, builtin->most, &value));
		if (builtin->id == STACK_SIZE && !value)
			return error_hint(error_at(&term->value, "stack-size cannot be 0"),
					  "call-graph=no turns stacks off");
		set_number(builtin, value, event);
		return NULL;
	}
	if (!term->value.text || !*term->value.text)
		return error_hint(error_at(&term->name, "%s needs a value", builtin->name),
				  "write %s=%s", builtin->name, builtin->value);
	struct error *error = set_text(builtin, term, event);
	return error ? error_locate(error, &term->value) : NULL;
}
