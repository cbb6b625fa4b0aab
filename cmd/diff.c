#include "report/diff/diff.h"

#include "base/text.h"
#include "cmd/commands.h"
#include "cmd/input.h"
#include "report/views/report.h"

#include <ctype.h>

#define DEFAULT_OLD_TRACE DEFAULT_TRACE ".old"

struct diff_call {
	struct input input;
	const char *paths[SIDES];
	size_t path_count;
	struct diff_style style;
	bool json, children, checks, measure_given;
	double most_percent;
	enum diff_measure measure;
};

enum {
	OPTION_JSON = 0x100,
	OPTION_CHILDREN,
	OPTION_LIMIT,
	OPTION_SIGNIFICANT,
	OPTION_FAIL_ABOVE,
	OPTION_FAIL_ON,
};

static const struct argp_option options[] = {
	{.doc = "Output:", .group = 1},
	{"children", OPTION_CHILDREN, 0, 0, "Compare each function's total with all that it calls",
	 0},
	{"significant", OPTION_SIGNIFICANT, 0, 0,
	 "Show only shares that changed by more than noise", 0},
	{"percent-limit", OPTION_LIMIT, "PERCENT", 0,
	 "Leave out rows that are smaller in both traces", 0},
	{"json", OPTION_JSON, 0, 0, "Print JSON", 0},

	{.doc = "For CI:", .group = 2},
	{"fail-above", OPTION_FAIL_ABOVE, "PERCENT", 0,
	 "Exit with 1 if a function rose significantly, by more than PERCENT of the whole", 0},
	{"fail-on", OPTION_FAIL_ON, "WHAT", 0,
	 "What must have risen: its share, its cost, or both (the default)", 0},

	// As perf diff has them.
	{"compute", 'c', "HOW", OPTION_HIDDEN, 0, 0},
	{NULL, 'C', "LIST", OPTION_HIDDEN, 0, 0},
	{"sort", 's', "KEYS", OPTION_HIDDEN, 0, 0},
	{"period", 'p', 0, OPTION_HIDDEN, 0, 0},
	{},
};

// The table has perf's delta and ratio already. Other words are threads, as in the other commands.
static struct error *take_computation(struct filter *filter, const char *text)
{
	if (!strcmp(text, "delta") || !strcmp(text, "delta-abs") || !strcmp(text, "ratio"))
		return NULL;
	if (starts_with(text, "wdiff:") || !strcmp(text, "cycles"))
		return error_hint(error_new("diff does not compute '%s'", text),
				  "without -c it shows the change in share and in cost");
	return filter_add(filter, FILTER_COMM, text);
}

static struct error *check_keys(const char *text)
{
	struct sort_order order = {};
	TRY(sort_order_parse(&order, text));
	if (sort_order_has(&order, SORT_SYM) &&
	    order.count == 1U + sort_order_has(&order, SORT_DSO))
		return NULL;
	return error_hint(error_new("diff compares functions, so the keys are dso,sym"),
			  "--comm and --dso narrow it to some threads or files");
}

static void finish_call(struct diff_call *call)
{
	if (call->input.paths.len)
		cli_check(NULL, error_hint(error_new("diff takes no -i"),
					   "name the traces as in: prec diff OLD NEW"));
	if (call->measure_given && !call->checks)
		cli_check(NULL, error_new("--fail-on needs --fail-above"));
	if (call->path_count < SIDES) {
		const char *new = call->paths[SIDE_NEW] = call->paths[0] ?: input_default();
		call->paths[SIDE_OLD] =
			strcmp(new, PERF_TRACE) != 0 ? DEFAULT_OLD_TRACE : PERF_TRACE ".old";
	}
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct diff_call *call = state->input;
	struct filter *filter = &call->input.options.filter;
	switch (key) {
	case 'c':
		cli_check("-c", take_computation(filter, argument));
		return 0;
	case 'C':
		cli_check("-C", isdigit((uint8_t)*argument)
					? cpu_list_parse(argument, &filter->cpus)
					: filter_add(filter, FILTER_COMM, argument));
		return 0;
	case 's':
		cli_check("--sort", check_keys(argument));
		return 0;
	case 'p':
		return 0;
	case OPTION_JSON:
		call->json = true;
		return 0;
	case OPTION_CHILDREN:
		call->children = true;
		return 0;
	case OPTION_SIGNIFICANT:
		call->style.significant_only = true;
		return 0;
	case OPTION_LIMIT:
		cli_check("--percent-limit", parse_percent(argument, &call->style.least_percent));
		return 0;
	case OPTION_FAIL_ABOVE:
		cli_check("--fail-above", parse_percent(argument, &call->most_percent));
		call->checks = true;
		return 0;
	case OPTION_FAIL_ON:
		cli_check("--fail-on", diff_measure_parse(argument, &call->measure));
		call->measure_given = true;
		return 0;
	case ARGP_KEY_ARG:
		if (call->path_count == SIDES)
			cli_check(NULL, error_new("diff compares two traces, and '%s' is a third",
						  argument));
		else
			call->paths[call->path_count++] = argument;
		return 0;
	case ARGP_KEY_END:
		finish_call(call);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "[[OLD] NEW]",
	.doc = "Examples:\n"
	       "  prec diff                               the last two recordings\n"
	       "  prec diff a.data b.data --significant   only what is more than noise\n"
	       "  prec diff a.data b.data --fail-above 5  exit with 1 on a regression\n"
	       "\vOLD is " DEFAULT_OLD_TRACE " and NEW is " DEFAULT_TRACE " unless named.",
};

static struct error *load(struct diff_call *call, enum side side, struct profile **ret)
{
	struct error *error =
		input_load_path(&call->input, call->paths[side],
				call->children ? DIFF_CHILDREN_NEEDS : DIFF_NEEDS, ret);
	if (error && error->errnum == ENOENT && call->path_count < SIDES)
		return error_hint(error, "record twice, or name both as in: prec diff OLD NEW");
	return error;
}

// With stacks on one side alone, every caller would be new or gone.
static struct error *check_stacks(const struct matching *matching)
{
	vec_for(pair, &matching->events) {
		const struct trace_event *old = &matched_event(matching, *pair, SIDE_OLD)->about;
		const struct trace_event *new = &matched_event(matching, *pair, SIDE_NEW)->about;
		if ((old->flags ^ new->flags) & EVENT_STACKS)
			return error_hint(
				error_new("--children needs stacks for '%s' in both traces",
					  new->name),
				"record with -g, or choose other events with -e");
	}
	return NULL;
}

static struct error *run(struct diff_call *call)
{
	AUTO(profile) *old = NULL;
	AUTO(profile) *new = NULL;
	TRY(load(call, SIDE_OLD, &old));
	TRY(load(call, SIDE_NEW, &new));
	say_notes_of_one(old, &input_notices);
	say_notes_of_one(new, &input_notices);
	if (call->children &&
	    !(profile_has_flag(old, EVENT_STACKS) && profile_has_flag(new, EVENT_STACKS)))
		return error_hint(error_new("--children needs stacks in both traces"),
				  "record with -g");
	AUTO(matching) *matching = NULL;
	TRY(matching_new(old, new, &input_notices, &matching));
	if (call->children)
		TRY(check_stacks(matching));
	AUTO(diff) *diff = diff_new(matching, call->children);
	(call->json ? diff_print_json : diff_print_text)(diff, &call->style, stdout);
	fflush(stdout);
	return call->checks ? diff_check(diff, call->measure, call->most_percent, &input_notices)
			    : NULL;
}

int command_diff(int argc, char **argv)
{
	struct diff_call call = {
		.style = {.width = cli_terminal_width(), .color = cli_is_fancy(STDOUT_FILENO)}};
	input_parse(&call.input, &argp, argc, argv, &call);
	struct error *error = run(&call);
	input_free(&call.input);
	return error ? cli_fail(error, EXIT_FAILURE) : cli_finish_output();
}
