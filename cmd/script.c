#include "report/views/script.h"

#include "cmd/commands.h"
#include "cmd/input.h"

#include <signal.h>

struct script_call {
	struct input input;
	struct script_options view;
};

enum {
	OPTION_NS = 0x100,
	OPTION_HEADER,
	OPTION_HEADER_ONLY,
	OPTION_RELTIME,
	OPTION_DELTATIME,
	OPTION_FULL_PATHS,
};

static const struct argp_option options[] = {
	{"fields", 'F', "LIST", 0,
	 "Print these fields, or add and remove some as in +pid,-dso: comm, pid, tid, cpu, time, "
	 "period, event, trace, ip, sym, symoff, dso, srcline, brstack, brstacksym",
	 1},
	{"hide-call-graph", 'G', 0, 0, "Print a line for each sample, without its stack", 1},
	{"ns", OPTION_NS, 0, 0, "Print times with nine decimals", 1},
	{"reltime", OPTION_RELTIME, 0, 0, "Print times from the first sample", 1},
	{"deltatime", OPTION_DELTATIME, 0, 0, "Print times from the sample before", 1},
	{"full-source-path", OPTION_FULL_PATHS, 0, 0, "Print the folders in srcline", 1},
	{"header", OPTION_HEADER, 0, 0, "Start with comments on the machine and the command", 1},
	{"header-only", OPTION_HEADER_ONLY, 0, 0, "Print only those", 1},
	{"all-cpus", 'a', 0, OPTION_HIDDEN, 0, 0},
	{},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct script_call *call = state->input;
	switch (key) {
	case 'F':
		cli_check("--fields", script_parse_fields(&call->view, argument));
		return 0;
	case 'G':
		call->view.hide_stacks = true;
		return 0;
	case OPTION_NS:
		call->view.nanoseconds = true;
		return 0;
	case OPTION_RELTIME:
	case OPTION_DELTATIME:
		call->view.origin = key == OPTION_RELTIME ? ORIGIN_FIRST : ORIGIN_PREVIOUS;
		return 0;
	case OPTION_FULL_PATHS:
		call->view.full_paths = true;
		return 0;
	case OPTION_HEADER:
	case OPTION_HEADER_ONLY:
		call->view.header = true;
		call->view.header_only |= key == OPTION_HEADER_ONLY;
		return 0;
	case 'a':
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "[TRACE...]",
	.doc = "Examples:\n"
	       "  prec script | stackcollapse-perf.pl | flamegraph.pl > flame.svg\n"
	       "  prec script -F +pid,+srcline --last 1s\n"
	       "  prec script -G -F comm,time,ip,sym",
};

static int run(struct script_call *call)
{
	AUTO(profile) *profile = NULL;
	bool put_off = script_put_off_inlines(&call->input.options);
	struct error *error = input_load(&call->input, script_needs(&call->view), &profile);
	if (error)
		return cli_fail(error, EXIT_FAILURE);
	if (put_off)
		script_restore_inlines(profile, &call->view);
	input_say_notes(profile);
	// A reader that has seen enough is no error, even if our parent ignores the signal.
	signal(SIGPIPE, SIG_DFL);
	script_print(profile, &call->view, stdout);
	return cli_finish_output();
}

int command_script(int argc, char **argv)
{
	struct script_call call = {};
	input_parse(&call.input, &argp, argc, argv, &call);
	int status = run(&call);
	input_free(&call.input);
	return status;
}
