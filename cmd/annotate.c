#include "cmd/commands.h"
#include "cmd/input.h"
#include "report/annotate/sheet.h"
#include "report/views/report.h"

#include <errno.h>

struct annotate_call {
	struct input input;
	const char *symbol;
	struct annotation_options annotation;
	struct sheet_options sheet;
	bool json, color;
};

enum {
	OPTION_JSON = 0x100,
	OPTION_SOURCE_DIR,
	OPTION_NO_SOURCE,
	OPTION_NO_ASM,
	OPTION_COLOR,
	OPTION_ALWAYS_SO,
};

static const struct argp_option options[] = {
	{.doc = "Output:", .group = 1},
	{"json", OPTION_JSON, 0, 0, "Print JSON", 0},
	{"show-nr-samples", 'n', 0, 0, "Show numbers of samples, not percentages", 0},
	{"no-source", OPTION_NO_SOURCE, 0, 0, "Show only the instructions", 0},
	{"no-asm", OPTION_NO_ASM, 0, 0, "Show only the source lines", 0},
	{"disassembler-style", 'M', "STYLE", 0, "att (the default) or intel, for x86-64", 0},
	{"stdio-color", OPTION_COLOR, "WHEN", 0, "always, never or auto", 0},
	{"source-dir", OPTION_SOURCE_DIR, "DIR", 0, "Look for source files under DIR first", 0},
	{"prefix", 0, 0, OPTION_ALIAS | OPTION_HIDDEN, 0, 0},
	// perf's way to name the function, and its flags for what prec does anyway.
	{"symbol", 's', "SYMBOL", OPTION_HIDDEN, 0, 0},
	{"stdio", OPTION_ALWAYS_SO, 0, OPTION_HIDDEN, 0, 0},
	{"stdio2", OPTION_ALWAYS_SO, 0, OPTION_HIDDEN, 0, 0},
	{"source", OPTION_ALWAYS_SO, 0, OPTION_HIDDEN, 0, 0},
	{"skip-missing", OPTION_ALWAYS_SO, 0, OPTION_HIDDEN, 0, 0},
	{"print-line", 'l', 0, OPTION_HIDDEN, 0, 0},
	{"full-paths", 'P', 0, OPTION_HIDDEN, 0, 0},
	{},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct annotate_call *call = state->input;
	switch (key) {
	case 's':
	case ARGP_KEY_ARG:
		if (call->symbol || !*argument)
			cli_check(NULL, error_hint(error_new("name one function, or none"),
						   "a trace is named with -i"));
		call->symbol = argument;
		return 0;
	case OPTION_JSON:
		call->json = true;
		return 0;
	case 'n':
		call->sheet.counts = true;
		return 0;
	case OPTION_NO_SOURCE:
		call->sheet.no_source = true;
		return 0;
	case OPTION_NO_ASM:
		call->sheet.no_instructions = true;
		return 0;
	case 'M':
		call->annotation.intel = !strcmp(argument, "intel");
		if (!call->annotation.intel && strcmp(argument, "att") != 0)
			cli_check("-M", error_new("'%s' is neither att nor intel", argument));
		return 0;
	case OPTION_SOURCE_DIR:
		if (access(argument, X_OK))
			cli_check("--source-dir", error_os(errno, "cannot enter %s", argument));
		call->annotation.source_folder = argument;
		return 0;
	case OPTION_COLOR:
		cli_check("--stdio-color", parse_color_choice(argument, &call->color));
		return 0;
	case 'l':
	case 'P':
	case OPTION_ALWAYS_SO:
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "[SYMBOL]",
	.doc = "Examples:\n"
	       "  prec annotate                   the hottest function of " DEFAULT_TRACE "\n"
	       "  prec annotate parse --no-asm    the source lines of one function\n"
	       "  prec annotate parse --tid 42    as one thread ran it\n"
	       "  prec annotate parse --json      for a script\n\n"
	       "Shows a function's source lines and instructions, each with its share of the function's samples.",
};

static struct error *run(struct annotate_call *call)
{
	AUTO(profile) *profile = NULL;
	TRY(input_load(&call->input, 0, &profile));
	input_say_notes(profile);
	uint32_t event;
	struct annotation_subject subject;
	TRY(subject_find(profile, call->symbol, &event, &subject));
	AUTO(annotation) *annotation = annotation_new(profile, event, &subject, &call->annotation);
	if (call->json) {
		vec_for(note, &annotation->notes)
			notice(&input_notices, "%s", *note);
		annotation_print_json(annotation, stdout);
		return NULL;
	}
	CLEANUP(sheet_free) struct sheet sheet = sheet_make(annotation, &call->sheet);
	sheet_print(&sheet, call->color, stdout);
	return NULL;
}

int command_annotate(int argc, char **argv)
{
	struct annotate_call call = {.color = cli_is_fancy(STDOUT_FILENO)};
	input_parse(&call.input, &argp, argc, argv, &call);
	struct error *error = run(&call);
	input_free(&call.input);
	return error ? cli_fail(error, EXIT_FAILURE) : cli_finish_output();
}
