// The options that say what to read, and which of its samples to keep.
#include "base/text.h"
#include "cmd/input.h"

#include <errno.h>

enum {
	OPTION_SYMFS = 0x1000,
	OPTION_LAST,
	OPTION_TIME,
	OPTION_INLINE,
	OPTION_NO_INLINE,
	OPTION_DEMANGLE,
	OPTION_NO_DEMANGLE,
	OPTION_MAX_STACK,
	OPTION_NO_EFFECT,
	OPTION_FILTER, // Plus the kind.
};

enum {
	GROUP_INPUT = 10,
	GROUP_FILTERS,
};

static const struct argp_option profile_table[] = {
	{.doc = "Input:", .group = GROUP_INPUT},
	{"symfs", OPTION_SYMFS, "DIR", 0, "Look for binaries and debug files under DIR first", 0},
	{"no-inline", OPTION_NO_INLINE, 0, 0, "Leave inlined functions out of stacks", 0},
	{"no-demangle", OPTION_NO_DEMANGLE, 0, 0, "Show symbols as the linker sees them", 0},
	{"max-stack", OPTION_MAX_STACK, "N", 0, "Keep only the innermost N frames of each stack",
	 0},
	// These say what prec does anyway.
	{"inline", OPTION_INLINE, 0, OPTION_HIDDEN, 0, 0},
	{"demangle", OPTION_DEMANGLE, 0, OPTION_HIDDEN, 0, 0},
	{"demangle-kernel", OPTION_NO_EFFECT, 0, OPTION_HIDDEN, 0, 0},
	{"verbose", 'v', 0, OPTION_HIDDEN, 0, 0},

	{.doc = "Filters (a LIST has commas):", .group = GROUP_FILTERS},
	{"comm", 'c', "LIST", 0, "Only threads with these names", 0},
	{"comms", 0, 0, OPTION_ALIAS | OPTION_HIDDEN, 0, 0},
	{"dso", 'd', "LIST", 0, "Only samples in these files", 0},
	{"dsos", 0, 0, OPTION_ALIAS | OPTION_HIDDEN, 0, 0},
	{"symbol", 'S', "LIST", 0, "Only samples in these functions", 0},
	{"symbols", 0, 0, OPTION_ALIAS | OPTION_HIDDEN, 0, 0},
	{"symbol-filter", OPTION_FILTER + FILTER_SYMBOL_PART, "TEXT", 0,
	 "Only samples in functions with TEXT in their name", 0},
	{"hide-unresolved", 'U', 0, 0, "Only samples in named functions", 0},
	{"focus", OPTION_FILTER + FILTER_FOCUS, "REGEX", 0,
	 "Only stacks with a function that matches", 0},
	{"ignore", OPTION_FILTER + FILTER_IGNORE, "REGEX", 0,
	 "Only stacks with no function that matches", 0},
	{"time", OPTION_TIME, "FROM,TO", 0,
	 "Only this time: 2s,5s from the start, 10%-20%, or seconds on the samples' clock", 0},
	{"last", OPTION_LAST, "TIME", 0, "Only the end of the recording, as in 30s", 0},
	{},
};

// While sampling, these names belong to the target and the events.
static const struct argp_option trace_table[] = {
	{"input", 'i', "FILE", 0,
	 "Read FILE (default " DEFAULT_TRACE ", else " PERF_TRACE
	 "; - is stdin). Give several to merge them",
	 GROUP_INPUT},
	{"force", 'f', 0, OPTION_HIDDEN, 0, 0},
	{"pid", OPTION_FILTER + FILTER_PID, "LIST", 0, "Only these processes", GROUP_FILTERS},
	{"tid", OPTION_FILTER + FILTER_TID, "LIST", 0, "Only these threads", 0},
	{"cpu", 'C', "LIST", 0, "Only these CPUs, as in 0,2-3", 0},
	{"event", 'e', "LIST", 0, "Only these events", 0},
	{},
};

static error_t take_filter(struct filter *filter, enum filter_kind kind, const char *text)
{
	cli_check(filter_option(kind), filter_add(filter, kind, text));
	return 0;
}

static void take_time(struct time_range *range, int key, const char *text)
{
	if (time_range_is_set(range))
		cli_check(NULL, error_new("give only one --time or --last"));
	if (key == OPTION_LAST)
		cli_check("--last", time_range_parse_last(text, range));
	else
		cli_check("--time", time_range_parse(text, range));
}

static error_t parse_filter(int key, const char *argument, struct filter *filter)
{
	switch (key) {
	case 'c':
		return take_filter(filter, FILTER_COMM, argument);
	case 'd':
		return take_filter(filter, FILTER_DSO, argument);
	case 'S':
		return take_filter(filter, FILTER_SYMBOL, argument);
	case 'e':
		return take_filter(filter, FILTER_EVENT, argument);
	case OPTION_FILTER ... OPTION_FILTER + FILTER_KINDS - 1:
		return take_filter(filter, (enum filter_kind)(key - OPTION_FILTER), argument);
	case 'C':
		cli_check("--cpu", cpu_list_parse(argument, &filter->cpus));
		return 0;
	case 'U':
		filter->named_only = true;
		return 0;
	case OPTION_LAST:
	case OPTION_TIME:
		take_time(&filter->time, key, argument);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const char *input_check_symfs(const char *folder)
{
	if (access(folder, X_OK))
		cli_check("--symfs", error_os(errno, "cannot enter %s", folder));
	return folder;
}

static error_t parse_profile_option(int key, char *argument, struct argp_state *state)
{
	struct profile_options *options = state->input;
	uint64_t number = 0;
	switch (key) {
	case OPTION_SYMFS:
		options->search.symfs = input_check_symfs(argument);
		return 0;
	case OPTION_INLINE:
	case OPTION_NO_INLINE:
		options->no_inline = key == OPTION_NO_INLINE;
		return 0;
	case OPTION_DEMANGLE:
	case OPTION_NO_DEMANGLE:
		options->no_demangle = key == OPTION_NO_DEMANGLE;
		return 0;
	case OPTION_MAX_STACK:
		cli_check("--max-stack", parse_number(argument, 1, UINT32_MAX, &number));
		options->max_stack = (uint32_t)MIN(number, MAX_STACK_FRAMES);
		return 0;
	case 'v':
	case OPTION_NO_EFFECT:
		return 0;
	default:
		return parse_filter(key, argument, &options->filter);
	}
}

const struct argp profile_argp = {.options = profile_table, .parser = parse_profile_option};

static error_t parse_trace_option(int key, char *argument, struct argp_state *state)
{
	struct input *input = state->input;
	if (key == 'i' || key == ARGP_KEY_ARG)
		vec_push(&input->paths, argument);
	else if (key != 'f')
		return parse_filter(key, argument, &input->options.filter);
	return 0;
}

void input_parse(struct input *input, const struct argp *argp, int argc, char **argv, void *options)
{
	static const struct argp trace_argp = {.options = trace_table,
					       .parser = parse_trace_option};
	cli_parse_sets((struct option_set[]){{argp, options},
					     {&profile_argp, &input->options},
					     {&trace_argp, input},
					     {}},
		       argc, argv, EXIT_WRONG_CALL);
}
