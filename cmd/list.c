#include "cmd/cli.h"
#include "cmd/commands.h"
#include "sample/probe.h"

enum {
	KEY_RAW_DUMP = 0x100,
};

struct options {
	VEC(char *) patterns;
	void (*print)(FILE *out, const struct listing *listing);
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	switch (key) {
	case ARGP_KEY_ARG:
		vec_push(&options->patterns, argument);
		return 0;
	case 'j':
		options->print = listing_print_json;
		return 0;
	case KEY_RAW_DUMP:
		options->print = listing_print_names;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options =
		(const struct argp_option[]){
			{"json", 'j', NULL, 0, "Print the events and the PMUs' terms as JSON", 0},
			{"raw-dump", KEY_RAW_DUMP, NULL, 0, "Print only the names, one a line", 0},
			{},
		},
	.parser = parse_option,
	.args_doc = "[PATTERN...]",
	.doc = "Examples:\n"
	       "  prec list              everything, by kind and PMU\n"
	       "  prec list faults       names that contain a word\n"
	       "  prec list 'sched:*'    names that match a glob\n"
	       "  prec list hw sw        whole kinds\n"
	       "\n"
	       "Lists the events that -e takes, and marks those that cannot be opened here."
	       "\vThe kinds are hw, cache, sw, pmu, vendor, tracepoint, user and metric. "
	       "In a name, term=? is a parameter: put a number in place of the question mark.",
};

int command_list(int argc, char **argv)
{
	struct options options = {.print = listing_print};
	cli_parse(&argp, argc, argv, EXIT_WRONG_CALL, &options);
	CLEANUP(listing_free) struct listing listing = {};
	listing_build(&listing, options.patterns.items, options.patterns.len, &cli_notices);
	vec_free(&options.patterns);
	if (options.print != listing_print_names)
		probe_listing(&listing);
	options.print(stdout, &listing);
	return cli_finish_output();
}
