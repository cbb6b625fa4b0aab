#include "sample/stat/stat.h"
#include "base/text.h"
#include "cmd/commands.h"
#include "cmd/target_options.h"
#include "report/counts.h"

#include <errno.h>

enum {
	KEY_APPEND = 0x100,
	KEY_NO_BIG_NUM,
};

struct stat_command {
	struct target target;
	struct event_options events;
	struct stat_options counting;
	struct counts_view view;
	unsigned detail;
	const char *path;
	bool append;
	enum choice group_digits;
	FILE *file;
};

static error_t parse_output_option(int key, const char *argument, struct stat_command *options)
{
	switch (key) {
	case 'o':
		options->path = argument;
		return 0;
	case KEY_APPEND:
		options->append = true;
		return 0;
	case 'x':
		cli_check("-x", *argument ? NULL : error_new("the separator is empty"));
		options->view.separator = strcmp(argument, "\\t") ? argument : "\t";
		return 0;
	case 'j':
		options->view.json = true;
		return 0;
	case 'B':
	case KEY_NO_BIG_NUM:
		options->group_digits = key == 'B' ? CHOICE_YES : CHOICE_NO;
		return 0;
	case ARGP_KEY_SUCCESS:
		if (options->view.json && options->view.separator)
			cli_check(NULL, error_hint(error_new("-x and --json both set the format"),
						   "give one"));
		if (options->append && !options->path)
			cli_check("--append", error_hint(error_new("there is no file"),
							 "name one with -o FILE"));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct stat_command *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->target;
		state->child_inputs[1] = &options->events;
		return 0;
	case 'I':
		cli_check("-I",
			  parse_duration(argument, NS_PER_MS, &options->counting.interval_ns));
		if (options->counting.interval_ns < NS_PER_MS)
			cli_check("-I", error_new("the shortest interval is 1 ms"));
		return 0;
	case 'r':
		cli_check("-r", parse_number(argument, 0, INT32_MAX, &options->counting.runs));
		return 0;
	case 'A':
		options->counting.by_cpu = true;
		return 0;
	case 'd':
		options->detail++;
		return 0;
	default:
		return parse_output_option(key, argument, options);
	}
}

static const struct argp_option option_table[] = {
	{NULL, 0, NULL, 0, "How to count:", 3},
	{"detailed", 'd', NULL, 0, "Add cache events; -dd and -ddd add more", 0},
	{"interval-print", 'I', "TIME", 0,
	 "Print the counts of each interval; a bare number is milliseconds", 0},
	{"repeat", 'r', "N", 0, "The mean and spread of N runs; 0 goes on until Ctrl-C", 0},
	{"no-aggr", 'A', NULL, 0, "A row for each CPU, with -a, -C or -G", 0},
	{NULL, 0, NULL, 0, "The output:", 4},
	{"output", 'o', "FILE", 0, "Where it goes (default stderr); - is stdout", 0},
	{"append", KEY_APPEND, NULL, 0, "Add to that file", 0},
	{"field-separator", 'x', "SEP", 0, "Fields between separators, as in CSV", 0},
	{"json", 'j', NULL, 0, "One JSON object, or one a line with -I", 0},
	{"big-num", 'B', NULL, 0, "Commas between thousands, as on a terminal", 0},
	{"no-big-num", KEY_NO_BIG_NUM, NULL, 0, "No commas, as elsewhere", 0},
	{},
};

static const struct argp_child children[] = {
	{&target_argp, 0, "What to count, if not COMMAND:", 1},
	{&event_argp, 0,
	 "Events (default: time, switches, faults, cycles, instructions, branches):", 2},
	{},
};

static const struct argp argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc =
		"[--] COMMAND...\n-p PID,... | -t TID,... | -a | -C CPUS | -G NAME [-- COMMAND]",
	.doc = "Examples:\n"
	       "  prec stat -- ./app\n"
	       "  prec stat -r 10 -e page-faults,task-clock -- ./app\n"
	       "  prec stat -M 'ipc=instructions / cycles' -I 1s -p 1234\n\n"
	       "Counts events in a command, in running processes or on whole CPUs.\v"
	       "The exit status is the command's, 125 if prec itself fails, and 126 or 127 if the command cannot be run.",
	.children = children,
};

static struct error *cannot_write(const struct stat_command *options)
{
	return error_hint(error_os(errno, "cannot write %s", options->path ?: "the counts"),
			  "choose another place with -o FILE");
}

static struct error *show(void *context, const struct counts *counts)
{
	struct stat_command *options = context;
	counts_print(&options->view, counts, options->file);
	return fflush(options->file) || ferror(options->file) ? cannot_write(options) : NULL;
}

static struct error *count(struct stat_command *options, int *status)
{
	TRY(target_check(&options->target));
	TRY(stat_add_defaults(&options->events.events, &options->target, options->detail));
	bool is_file = options->path && strcmp(options->path, "-") != 0;
	options->file = is_file		? fopen(options->path, options->append ? "ae" : "we")
			: options->path ? stdout
					: stderr;
	if (!options->file)
		return cannot_write(options);

	AUTO_FREE char *target = target_describe(&options->target);
	struct counts_view *view = &options->view;
	view->target = target;
	view->metrics = &options->events.metrics;
	view->intervals = options->counting.interval_ns;
	view->repeated = options->counting.runs != 1;
	view->group_digits = options->group_digits ? options->group_digits == CHOICE_YES
						   : isatty(fileno(options->file));
	struct error *error = stat_run(&options->counting, status);
	if (is_file && fclose(options->file) && !error) {
		*status = 0;
		return cannot_write(options);
	}
	return error;
}

int command_stat(int argc, char **argv)
{
	struct stat_command options = {
		.counting =
			{
				.target = &options.target,
				.events = &options.events.events,
				.metrics = &options.events.metrics,
				.runs = 1,
				.show = show,
				.context = &options,
				.notices = &cli_notices,
			},
	};
	cli_parse(&argp, argc, argv, EXIT_OWN_FAILURE, &options);
	int status = 0;
	struct error *error = count(&options, &status);
	target_free(&options.target);
	event_options_free(&options.events);
	return error ? cli_fail(error, status ?: EXIT_OWN_FAILURE) : status;
}
