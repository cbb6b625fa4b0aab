#include "report/flame/flame.h"

#include "cmd/commands.h"
#include "cmd/input.h"

struct flame_call {
	struct input input;
	const char *output, *old_path, *title;
	enum flame_format format;
	bool format_given;
};

enum {
	OPTION_DIFF = 0x100,
	OPTION_FORMAT,
	OPTION_TITLE,
};

static const struct argp_option options[] = {
	{"output", 'o', "FILE", 0,
	 "Write FILE (default flame.html; - is stdout). A name that ends in .svg gets a static picture",
	 1},
	{"format", OPTION_FORMAT, "NAME", 0, "html or svg, whatever the file's name", 1},
	{"diff", OPTION_DIFF, "OLD", 0, "Colour by the change since the trace OLD", 1},
	{"title", OPTION_TITLE, "TEXT", 0, "The heading (default: what was recorded)", 1},
	{},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct flame_call *call = state->input;
	switch (key) {
	case 'o':
		call->output = argument;
		return 0;
	case OPTION_FORMAT:
		cli_check("--format", flame_format_parse(argument, &call->format));
		call->format_given = true;
		return 0;
	case OPTION_DIFF:
		call->old_path = argument;
		return 0;
	case OPTION_TITLE:
		call->title = argument;
		return 0;
	case ARGP_KEY_END:
		if (!call->output)
			call->output = call->format == FLAME_SVG ? "flame.svg" : "flame.html";
		if (!call->format_given)
			cli_check("-o", flame_format_of(call->output, &call->format));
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
	       "  prec -g -- ./app && prec flame    write flame.html, for any browser\n"
	       "  prec flame -o app.svg             a static picture\n"
	       "  prec flame --diff prec.data.old   colour by change\n"
	       "  prec flame -c worker --last 1m    some threads, at the end of a recording",
};

static struct error *write_flame(struct flame_call *call, FILE **file)
{
	AUTO(profile) *old = NULL;
	AUTO(profile) *new = NULL;
	TRY(input_load(&call->input, flame_needs(call->format, SIDE_NEW), &new));
	if (call->old_path) {
		TRY(input_load_path(&call->input, call->old_path,
				    flame_needs(call->format, SIDE_OLD), &old));
		vec_push(&call->input.paths, call->old_path); // Keeps -o from overwriting it.
	}
	AUTO(flame) *flame = NULL;
	TRY(flame_new(old, new, call->title, call->format, &flame));
	TRY(result_open(&call->input, call->output, file));
	vec_for(note, &flame->notes.strings)
		notice(&input_notices, "%s", *note);
	(call->format == FLAME_SVG ? flame_write_svg : flame_write_page)(flame, *file);
	return NULL;
}

int command_flame(int argc, char **argv)
{
	struct flame_call call = {};
	input_parse(&call.input, &argp, argc, argv, &call);
	FILE *file = NULL;
	struct error *error = write_flame(&call, &file);
	input_free(&call.input);
	int status = error ? cli_fail(error, EXIT_FAILURE) : result_close(file, call.output);
	if (status == EXIT_SUCCESS && strcmp(call.output, "-") != 0)
		cli_say("wrote %s; open it in a browser", call.output);
	return status;
}
