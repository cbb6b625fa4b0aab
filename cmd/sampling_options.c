#include "cmd/sampling_options.h"

#include "base/text.h"

#define LARGEST_KERNEL_RING (1 << 30)

enum {
	KEY_CALL_GRAPH = 0x300,
	KEY_WALL,
	KEY_STRICT,
	KEY_ALL_USER,
	KEY_ALL_KERNEL,
};

// A number of pages, or a size with a unit; rounded up to a power of two, as by perf.
static struct error *parse_ring_pages(const char *text, size_t *ret)
{
	uint64_t size, page = (uint64_t)getpagesize();
	if (text[strspn(text, "0123456789")]) {
		TRY(parse_size(text, &size));
	} else {
		TRY(parse_number(text, 1, LARGEST_KERNEL_RING / page, &size));
		size *= page;
	}
	if (size > LARGEST_KERNEL_RING)
		return error_new("%s is more than a ring's most, 1G", text);
	for (*ret = page; *ret < size;)
		*ret *= 2;
	return NULL;
}

static error_t parse_rate_or_stacks(int key, const char *argument, struct sampling *sampling)
{
	switch (key) {
	case 'F':
		sampling->frequency = HIGHEST_FREQUENCY;
		if (strcmp(argument, "max") != 0)
			cli_check("-F", parse_number(argument, 1, INT64_MAX, &sampling->frequency));
		return 0;
	case 'c':
		cli_check("-c", parse_number(argument, 1, INT64_MAX, &sampling->period));
		return 0;
	case 'g':
		sampling->call_graph.method = sampling->call_graph.method ?: CALL_GRAPH_DWARF;
		return 0;
	case KEY_CALL_GRAPH:
		cli_check("--call-graph", call_graph_parse(argument, &sampling->call_graph));
		return 0;
	case 'b':
	case 'j':
		cli_check("-j", branch_filter_parse(key == 'b' ? "any" : argument,
						    &sampling->branch_filter));
		return 0;
	case KEY_WALL:
		sampling->wall = true;
		return 0;
	case KEY_STRICT:
		sampling->strict = true;
		return 0;
	case KEY_ALL_USER:
	case KEY_ALL_KERNEL:
		sampling->only_level = key == KEY_ALL_USER ? LEVEL_USER : LEVEL_KERNEL;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct error *settle(struct sampling_options *options)
{
	const struct sampling *sampling = &options->recorder.sampling;
	if (sampling->frequency && sampling->period)
		return error_hint(error_new("-F and -c both set the rate"),
				  "give one, and use freq= or period= for an event that differs");
	options->recorder.events = &options->events.events;
	options->recorder.metrics = &options->events.metrics;
	return options->events.events.len || sampling->wall
		       ? NULL
		       : event_list_parse(&options->events.events, "cycles");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct sampling_options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->target;
		state->child_inputs[1] = &options->events;
		return 0;
	case 'm':
		cli_check("-m", parse_ring_pages(argument, &options->recorder.kernel_ring_size));
		return 0;
	case ARGP_KEY_SUCCESS:
		cli_check(NULL, settle(options));
		return 0;
	default:
		return parse_rate_or_stacks(key, argument, &options->recorder.sampling);
	}
}

static const struct argp_option option_table[] = {
	{NULL, 0, NULL, 0, "How to sample:", 3},
	{"freq", 'F', "HZ", 0, "Samples a second, or max (default 4000)", 0},
	{"count", 'c', "PERIOD", 0, "One sample for every PERIOD events", 0},
	{NULL, 'g', NULL, 0, "Whole stacks, with or without frame pointers", 0},
	{"call-graph", KEY_CALL_GRAPH, "METHOD", 0,
	 "dwarf[,BYTES] (as -g; at most 65528), fp[,DEPTH] or lbr", 0},
	{"wall", KEY_WALL, NULL, 0, "Wall time: running and blocked time together, with stacks", 0},
	{"branch-any", 'b', NULL, 0, "The last branches taken, where the hardware keeps them", 0},
	{"branch-filter", 'j', "FILTER", 0, "Only some branches, such as any_call,u", 0},
	{"all-user", KEY_ALL_USER, NULL, 0, "As :u on every event", 0},
	{"all-kernel", KEY_ALL_KERNEL, NULL, 0, "As :k on every event", 0},
	{"mmap-pages", 'm', "PAGES", 0, "Each CPU's kernel ring, in pages or as a size such as 8M",
	 0},
	{"strict", KEY_STRICT, NULL, 0, "Refuse where another event or rate would have to stand in",
	 0},
	{"strict-freq", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0},
	{},
};

#define SAMPLING_ARGP(target)                                                    \
	{                                                                        \
		.options = option_table, .parser = parse_option,                 \
		.children = (const struct argp_child[])                          \
		{                                                                \
			{&(target), 0, "What to profile, if not COMMAND:", 1},   \
				{&event_argp, 0, "Events (default cycles):", 2}, \
			{                                                        \
			}                                                        \
		}                                                                \
	}

const struct argp sampling_argp = SAMPLING_ARGP(target_argp);
const struct argp live_sampling_argp = SAMPLING_ARGP(undelayed_target_argp);

void sampling_options_free(struct sampling_options *options)
{
	target_free(&options->target);
	event_options_free(&options->events);
}
