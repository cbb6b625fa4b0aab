#include "report/views/info.h"

#include "cmd/commands.h"
#include "cmd/input.h"

struct info_call {
	struct input input;
	bool json;
};

enum {
	OPTION_JSON = 0x100,
};

static const struct argp_option options[] = {
	{"json", OPTION_JSON, 0, 0, "Print JSON: an object on one line for each trace", 1},
	{},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	(void)argument;
	if (key != OPTION_JSON)
		return ARGP_ERR_UNKNOWN;
	((struct info_call *)state->input)->json = true;
	return 0;
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "[TRACE...]",
	.doc = "Examples:\n"
	       "  prec info                      command, machine, events, duration and losses\n"
	       "  prec info -i old.data --json   the same for a script",
};

static struct error *describe(struct info_call *call, size_t index)
{
	AUTO(profile) *profile = NULL;
	TRY(input_load_path(&call->input, call->input.paths.items[index], 0, &profile));
	if (call->json) {
		info_print_json(profile, stdout);
	} else {
		fputs(index ? "\n" : "", stdout);
		info_print_text(profile, "", stdout);
	}
	fflush(stdout);
	input_say_notes(profile);
	return NULL;
}

int command_info(int argc, char **argv)
{
	struct info_call call = {};
	input_parse(&call.input, &argp, argc, argv, &call);
	if (!call.input.paths.len)
		vec_push(&call.input.paths, input_default());
	struct error *error = NULL;
	for (size_t i = 0; !error && i < call.input.paths.len; i++)
		error = describe(&call, i);
	input_free(&call.input);
	return error ? cli_fail(error, EXIT_FAILURE) : cli_finish_output();
}
