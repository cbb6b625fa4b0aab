#include "parse/view/explain.h"
#include "cmd/cli.h"
#include "cmd/commands.h"

enum {
	OPTION_JSON = 256
};

struct options {
	struct event_list events;
	bool json;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	switch (key) {
	case 'e':
	case ARGP_KEY_ARG:
		cli_check(NULL, event_list_parse(&options->events, argument));
		return 0;
	case OPTION_JSON:
		options->json = true;
		return 0;
	case ARGP_KEY_END:
		if (!options->events.len)
			cli_check(NULL, error_new("give an event string, such as cycles:u"));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options =
		(const struct argp_option[]){
			{"event", 'e', "EVENTS", 0, "An event string; the same as an argument", 0},
			{"json", OPTION_JSON, NULL, 0,
			 "Print an array with an object for each event", 0},
			{},
		},
	.parser = parse_option,
	.args_doc = "EVENTS...",
	.doc = "Examples:\n"
	       "  prec explain cpu/event=0x28f,umask=3/u    each term's bits, and the rNNN\n"
	       "  prec explain r20000038f                   the terms in a raw code\n"
	       "  prec explain --json '{cycles,faults}:u'   the attributes, for a script\n"
	       "\n"
	       "Shows what an event string means, and opens nothing."
	       "\vSYSFS_PATH replaces /sys, to read another machine's PMUs. The exit status is 2 if a "
	       "string is refused.",
};

int command_explain(int argc, char **argv)
{
	struct options options = {};
	cli_parse(&argp, argc, argv, EXIT_WRONG_CALL, &options);
	(options.json ? explain_print_json : explain_print)(stdout, &options.events);
	event_list_free(&options.events);
	return cli_finish_output();
}
