#include "cmd/target_options.h"

#include "base/text.h"

enum {
	KEY_DURATION = 0x200,
	KEY_FILTER,
};

static struct error *add_ids(struct id_list *ids, const char *text)
{
	AUTO_FREE char *copy = str_copy(text);
	size_t before = ids->len;
	// Blanks too, for -p "$(pgrep name)".
	for (char *state, *word = strtok_r(copy, ", \t\r\n", &state); word;
	     word = strtok_r(NULL, ", \t\r\n", &state)) {
		uint64_t id;
		TRY(parse_number(word, 1, INT32_MAX, &id));
		vec_push(ids, (uint32_t)id);
	}
	return ids->len > before ? NULL : error_new("no id was given");
}

static error_t parse_target_option(int key, char *argument, struct argp_state *state)
{
	struct target *target = state->input;
	switch (key) {
	case 'p':
		cli_check("-p", add_ids(&target->pids, argument));
		return 0;
	case 't':
		cli_check("-t", add_ids(&target->tids, argument));
		return 0;
	case 'a':
		target->all_cpus = true;
		return 0;
	case 'C':
		cli_check("-C", cpu_list_parse(argument, &target->cpus));
		cli_check("-C", target->cpus.len ? NULL : error_new("no CPU was given"));
		return 0;
	case 'G':
		cli_check(
			"-G",
			target->cgroup
				? error_new(
					  "only one cgroup can be measured at a time; name their parent")
				: NULL);
		cli_check("-G", *argument ? NULL
					  : error_hint(error_new("no cgroup was given"),
						       "the root is /"));
		target->cgroup = argument;
		return 0;
	case 'i':
		target->no_inherit = true;
		return 0;
	case 'D':
		cli_check("-D", parse_duration(argument, NS_PER_MS, &target->delay_ns));
		return 0;
	case KEY_DURATION:
		cli_check("--duration", parse_duration(argument, NS_PER_S, &target->duration_ns));
		cli_check("--duration",
			  target->duration_ns ? NULL : error_new("it must be more than 0"));
		return 0;
	case ARGP_KEY_ARGS:
		target->command = state->argv + state->next;
		state->next = state->argc;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option target_options[] = {
	{"delay", 'D', "TIME", 0, "Start after this long; a bare number is milliseconds", 0},
	{"pid", 'p', "PID,...", 0, "Attach to processes, with their threads and children", 0},
	{"tid", 't', "TID,...", 0, "Attach to threads, with those that they go on to create", 0},
	{"all-cpus", 'a', NULL, 0, "Everything that runs, on all CPUs", 0},
	{"cpu", 'C', "CPUS", 0, "Everything that runs on these CPUs, such as 0-3,8", 0},
	{"cgroup", 'G', "NAME", 0, "Everything in a cgroup and those below it", 0},
	{"no-inherit", 'i', NULL, 0, "Leave out children and new threads", 0},
	{"duration", KEY_DURATION, "TIME", 0, "Stop after this long, such as 500ms, 10s or 2h", 0},
	{},
};

const struct argp target_argp = {.options = target_options, .parser = parse_target_option};
const struct argp undelayed_target_argp = {.options = target_options + 1,
					   .parser = parse_target_option};

static struct error *set_filter(struct event_options *options, const char *filter)
{
	if (!options->events.len)
		return error_hint(error_new("there is no event before it"),
				  "write: -e TRACEPOINT --filter EXPRESSION");
	for (size_t i = options->last_added; i < options->events.len; i++) {
		struct event *event = &options->events.items[i];
		AUTO_FREE char *earlier = event->filter;
		event->filter =
			earlier ? str_printf("(%s) && (%s)", earlier, filter) : str_copy(filter);
	}
	return NULL;
}

static error_t parse_event_option(int key, char *argument, struct argp_state *state)
{
	struct event_options *options = state->input;
	switch (key) {
	case 'e':
		options->last_added = options->events.len;
		cli_check(NULL, event_list_parse(&options->events, argument));
		return 0;
	case KEY_FILTER:
		cli_check("--filter", set_filter(options, argument));
		return 0;
	case 'M':
		vec_push(&options->metric_texts, argument);
		return 0;
	case ARGP_KEY_SUCCESS:
		// Last, so that their operands can be the events of any -e.
		vec_for(text, &options->metric_texts)
			cli_check(NULL,
				  metric_list_parse(&options->metrics, *text, &options->events));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option event_options[] = {
	{"event", 'e', "EVENTS", 0, "Events to measure; may be repeated. See `prec list`", 0},
	{"filter", KEY_FILTER, "EXPR", 0, "A filter for the tracepoints of the -e before it", 0},
	{"metrics", 'M', "NAME=EXPR", 0, "A derived metric, such as 'ipc=instructions / cycles'",
	 0},
	{},
};

const struct argp event_argp = {.options = event_options, .parser = parse_event_option};

void event_options_free(struct event_options *options)
{
	event_list_free(&options->events);
	metric_list_free(&options->metrics);
	vec_free(&options->metric_texts);
}
