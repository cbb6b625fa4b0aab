#include "report/export/export.h"

#include "base/buffer.h"
#include "cmd/commands.h"
#include "cmd/input.h"

struct export_call {
	struct input input;
	const struct export_format *format;
	const char *output;
};

enum {
	OPTION_FORMAT = 0x100,
};

static const struct argp_option options[] = {
	{"format", OPTION_FORMAT, "NAME", 0, "One of the formats below", 1},
	{"output", 'o', "FILE", 0, "Write FILE and not stdout", 1},
	{},
};

static void check_call(const struct export_call *call)
{
	if (!call->format)
		cli_check(NULL, error_hint(error_new("export needs a --format"),
					   "try --format folded; --help lists them all"));
	else if (call->format->binary && !call->output && isatty(STDOUT_FILENO))
		cli_check(NULL, error_hint(error_new("%s is not text", call->format->name),
					   "name a file with -o"));
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct export_call *call = state->input;
	switch (key) {
	case OPTION_FORMAT:
		cli_check("--format", export_format_find(argument, &call->format));
		return 0;
	case 'o':
		call->output = argument;
		return 0;
	case ARGP_KEY_END:
		check_call(call);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static char *list_formats(int key, const char *text, void *input)
{
	(void)input;
	if (key != ARGP_KEY_HELP_POST_DOC)
		return (char *)text;
	struct buffer list = {};
	buffer_add_text(&list, "Formats:");
	for (const struct export_format *const *format = export_formats; *format; format++)
		buffer_printf(&list, "\n  %-12s%s", (*format)->name, (*format)->summary);
	return buffer_string(&list);
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "[TRACE...]",
	.help_filter = list_formats,
	.doc = "Examples:\n"
	       "  prec export --format folded | flamegraph.pl > flame.svg\n"
	       "  prec export --format folded --comm worker --last 1m -o worker.folded",
};

static int run(struct export_call *call)
{
	AUTO(profile) *profile = NULL;
	FILE *file = NULL;
	struct error *error = input_load(&call->input, call->format->needs, &profile)
				      ?: result_open(&call->input, call->output, &file);
	if (error)
		return cli_fail(error, EXIT_FAILURE);
	input_say_notes(profile);
	error = call->format->write(profile, file, &input_notices);
	int status = result_close(file, call->output);
	return error ? cli_fail(error, EXIT_FAILURE) : status;
}

int command_export(int argc, char **argv)
{
	struct export_call call = {};
	input_parse(&call.input, &argp, argc, argv, &call);
	int status = run(&call);
	input_free(&call.input);
	return status;
}
