#include "report/views/report.h"

#include "cmd/commands.h"
#include "cmd/input.h"
#include "report/browser/browser.h"
#include "report/notes.h"
#include "report/views/info.h"

struct report_call {
	struct input input;
	struct report_options view;
	VEC(const char *) metrics;
	bool json, stdio, header, header_only;
};

enum {
	OPTION_JSON = 0x100,
	OPTION_STDIO,
	OPTION_TUI,
	OPTION_COLOR,
	OPTION_CHILDREN,
	OPTION_NO_CHILDREN,
	OPTION_NO_GRAPH,
	OPTION_LIMIT,
	OPTION_PERCENTAGE,
	OPTION_PERIOD,
	OPTION_GROUP,
	OPTION_NO_GROUP,
	OPTION_FULL_PATHS,
	OPTION_SKIP_EMPTY,
	OPTION_NO_SKIP_EMPTY,
	OPTION_HEADER_ONLY,
};

static const struct argp_option options[] = {
	{.doc = "Rows:", .group = 1},
	{"sort", 's', "KEYS", 0,
	 "A row for each value of KEYS (default " DEFAULT_SORT
	 "): comm, pid, tid, cpu, dso, sym, srcline, srcfile, inline, trace, sym_from, sym_to, dso_from, dso_to",
	 0},
	{"fields", 'F', "KEYS", OPTION_HIDDEN, 0, 0},
	{"branch-stack", 'b', 0, 0, "Sort by " DEFAULT_BRANCH_SORT, 0},
	{"percent-limit", OPTION_LIMIT, "PERCENT", 0, "Leave out smaller rows", 0},
	{"skip-empty", OPTION_SKIP_EMPTY, 0, 0, "Leave out events without samples", 0},
	{"no-skip-empty", OPTION_NO_SKIP_EMPTY, 0, OPTION_HIDDEN, 0, 0},

	{.doc = "Stacks:", .group = 2},
	{"children", OPTION_CHILDREN, 0, 0, "Show each function's total with all that it calls", 0},
	{"no-children", OPTION_NO_CHILDREN, 0, 0, "Show only its own samples (the default)", 0},
	{"call-graph", 'g', "HOW", OPTION_ARG_OPTIONAL,
	 "Show each row's call graph. HOW is any of: graph, fractal, flat, folded or none; the least percentage (0.5); caller or callee; function or srcline; percent, period or count",
	 0},
	{"no-call-graph", OPTION_NO_GRAPH, 0, OPTION_HIDDEN, 0, 0},
	{"inverted", 'G', 0, 0, "The same as -g caller", 0},

	{.doc = "Columns:", .group = 3},
	{"show-nr-samples", 'n', 0, 0, "Show the number of samples", 0},
	{"show-total-period", OPTION_PERIOD, 0, 0, "Show the sum of their periods", 0},
	{"metric", 'M', "NAME=EXPR", 0, "Show a metric of the trace's events", 0},
	{"percentage", OPTION_PERCENTAGE, "BASE", 0,
	 "absolute (the default) gives shares of all samples, relative of those that pass the filters",
	 0},
	{"group", OPTION_GROUP, 0, OPTION_HIDDEN, 0, 0},
	{"no-group", OPTION_NO_GROUP, 0, 0, "Give each member of a :S group a table, not a column",
	 0},
	{"full-source-path", OPTION_FULL_PATHS, 0, 0, "Show the folders of source files", 0},

	{.doc = "Output:", .group = 4},
	{"stdio", OPTION_STDIO, 0, 0, "Print text, where a terminal would get the browser", 0},
	{"tui", OPTION_TUI, 0, OPTION_HIDDEN, 0, 0},
	{"json", OPTION_JSON, 0, 0, "Print JSON", 0},
	{"stdio-color", OPTION_COLOR, "WHEN", OPTION_ARG_OPTIONAL, "always, never or auto", 0},
	{"field-separator", 't', "TEXT", 0, "Put TEXT between columns, with no padding", 0},
	{"quiet", 'q', 0, 0, "Print the rows alone; warnings go to stderr", 0},
	{"header", 'I', 0, 0, "Start with what `prec info` shows", 0},
	{"show-info", 0, 0, OPTION_ALIAS | OPTION_HIDDEN, 0, 0},
	{"header-only", OPTION_HEADER_ONLY, 0, 0, "Print only that", 0},
	{},
};

// As in perf, an optional argument may be the next word.
static const char *argument_or_next(const char *argument, struct argp_state *state)
{
	if (!argument && state->next < state->argc && state->argv[state->next][0] != '-')
		return state->argv[state->next++];
	return argument;
}

static error_t parse_view_option(int key, char *argument, struct argp_state *state,
				 struct report_options *view)
{
	switch (key) {
	case 's':
	case 'F':
		cli_check(key == 's' ? "--sort" : "--fields",
			  sort_order_parse(&view->order, argument));
		return 0;
	case 'b':
		view->branches = true;
		return 0;
	case OPTION_LIMIT:
		cli_check("--percent-limit", parse_percent(argument, &view->least_percent));
		return 0;
	case OPTION_SKIP_EMPTY:
	case OPTION_NO_SKIP_EMPTY:
		view->skip_empty = key == OPTION_SKIP_EMPTY;
		return 0;
	case OPTION_CHILDREN:
	case OPTION_NO_CHILDREN:
		view->children = key == OPTION_CHILDREN;
		return 0;
	case 'g':
		cli_check("-g",
			  graph_options_parse(&view->graph, argument_or_next(argument, state)));
		return 0;
	case 'G':
		if (!view->graph.style)
			cli_check("-G", graph_options_parse(&view->graph, NULL));
		view->graph.order = ORDER_CALLER;
		view->graph.order_chosen = true;
		return 0;
	case OPTION_NO_GRAPH:
		view->graph.style = GRAPH_NONE;
		return 0;
	case 'n':
		view->order.show_samples = true;
		return 0;
	case OPTION_PERIOD:
		view->order.show_period = true;
		return 0;
	case OPTION_PERCENTAGE:
		cli_check("--percentage", parse_percentage_base(argument, &view->relative));
		return 0;
	case OPTION_GROUP:
	case OPTION_NO_GROUP:
		view->no_groups = key == OPTION_NO_GROUP;
		return 0;
	case OPTION_FULL_PATHS:
		view->full_paths = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct report_call *call = state->input;
	const char *when;
	switch (key) {
	case 'M':
		vec_push(&call->metrics, argument);
		return 0;
	case OPTION_STDIO:
	case OPTION_TUI:
		call->stdio = key == OPTION_STDIO;
		return 0;
	case OPTION_JSON:
		call->json = true;
		return 0;
	case OPTION_COLOR:
		when = argument_or_next(argument, state) ?: "always";
		cli_check("--stdio-color", parse_color_choice(when, &call->view.color));
		return 0;
	case 't':
		call->view.separator = argument;
		return 0;
	case 'q':
		call->view.quiet = true;
		return 0;
	case 'I':
	case OPTION_HEADER_ONLY:
		call->header = true;
		call->header_only |= key == OPTION_HEADER_ONLY;
		return 0;
	case ARGP_KEY_ARG:
		cli_check(NULL, error_hint(error_new("'%s' is not an option", argument),
					   "name a trace with -i, and a function with --symbol"));
		return 0;
	case ARGP_KEY_END:
		cli_check(NULL, report_options_finish(&call->view));
		return 0;
	default:
		return parse_view_option(key, argument, state, &call->view);
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Examples:\n"
	       "  prec report                        where the samples of " DEFAULT_TRACE " fell\n"
	       "  prec report --sort srcline -n      by source line, with counts\n"
	       "  prec report --children             each function with all that it calls\n"
	       "  prec report -g --percent-limit 5   who calls the hot functions\n"
	       "  prec report --last 30s --json      the end of a recording, for a script",
};

static void report_call_free(struct report_call *call)
{
	input_free(&call->input);
	vec_free(&call->metrics);
}

static struct error *load(void *context, unsigned needs, bool advance, struct profile **ret)
{
	(void)advance;
	struct report_call *call = context;
	AUTO(profile) *profile = NULL;
	TRY(input_load(&call->input, needs, &profile));
	vec_for(metric, &call->metrics)
		TRY(profile_add_metric(profile, *metric));
	*ret = TAKE(profile);
	return NULL;
}

// An option that only shapes text asks for text.
static bool wants_text(const struct report_call *call)
{
	const struct report_options *view = &call->view;
	return call->stdio || call->json || call->header || view->quiet || view->separator ||
	       view->graph.style == GRAPH_FLAT || view->graph.style == GRAPH_FOLDED;
}

static struct error *browse(struct report_call *call, struct profile *profile)
{
	AUTO(bulletin) *bulletin = bulletin_new();
	call->input.notices = bulletin_notices(bulletin);
	return browser_run(profile, &call->view,
			   &(struct browser_source){load, NULL, call, bulletin});
}

static struct error *run(struct report_call *call)
{
	unsigned needs = report_needs(&call->view);
	bool browsing = !wants_text(call) && browser_is_possible();
	if (browsing)
		TRY(input_hold(&call->input));
	AUTO(profile) *profile = NULL;
	TRY(load(call, needs, false, &profile));
	if (browsing && profile_sample_count(profile))
		return browse(call, TAKE(profile));
	AUTO(report) *report = NULL;
	TRY(report_new(profile, &call->view, &report));

	if (call->header && !call->json)
		info_print_text(profile, "# ", stdout);
	bool has_table = !call->json && !call->header_only && profile_sample_count(profile);
	if (!has_table || call->view.quiet) {
		input_say_notes(profile);
		report_say_missing_stacks(report, &input_notices);
	}
	if (has_table)
		report_print_text(report, stdout);
	if (call->json) {
		report_print_json(report, stdout);
		if (!call->view.quiet)
			profile_say_hints(profile, needs & NEED_LINES, &input_notices);
	}
	return NULL;
}

int command_report(int argc, char **argv)
{
	CLEANUP(report_call_free)
	struct report_call call = {
		.view = {.width = cli_terminal_width(), .color = cli_is_fancy(STDOUT_FILENO)}};
	input_parse(&call.input, &argp, argc, argv, &call);
	struct error *error = run(&call);
	return error ? cli_fail(error, EXIT_FAILURE) : cli_finish_output();
}
