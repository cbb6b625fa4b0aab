#include "base/text.h"
#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/input_replay.h"
#include "mmap/perfdata/container.h"
#include "report/symbols/namer.h"
#include "sample/output.h"

#include <inttypes.h>
#include <signal.h>

struct convert_call {
	const char *input, *output, *symfs;
	bool quiet;
};

enum {
	OPTION_SYMFS = 0x100,
};

static const struct argp_option options[] = {
	{"input", 'i', "FILE", 0, "Read FILE (default perf.data; - is stdin)", 0},
	{"output", 'o', "FILE", 0, "Write FILE (default " DEFAULT_TRACE "; - is stdout)", 0},
	{"symfs", OPTION_SYMFS, "DIR", 0, "Look for binaries and debug files under DIR first", 0},
	{"quiet", 'q', NULL, 0, "Leave out the summary", 0},
	{},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct convert_call *call = state->input;
	switch (key) {
	case 'i':
		if (call->input)
			cli_check(
				"-i",
				error_hint(
					error_new("only one file is converted at a time"),
					"convert each, then give prec report an -i for each trace"));
		call->input = argument;
		return 0;
	case 'o':
		call->output = argument;
		return 0;
	case OPTION_SYMFS:
		call->symfs = input_check_symfs(argument);
		return 0;
	case 'q':
		call->quiet = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Examples:\n"
	       "  prec convert -i perf.data -o prec.data\n"
	       "  perf record -g -o - -- ./app | prec convert -i -\n\n"
	       "Stores a perf.data file as a small trace that holds its stacks and function names.",
};

static struct error *run(const struct convert_call *call)
{
	struct profile_input input;
	TRY(input_open(call->input, &input));
	AUTO_CLOSE int fd = input.fd;
	if (!is_perf_data(fd))
		return error_hint(
			error_new("%s is not a perf.data file", input.name),
			"give -i the file or directory that perf record wrote, unpacked if it was archived\n"
			"a trace of prec's needs no converting; for the other way, see prec export --format perf");
	TRY(result_check_path(call->output, call->input));
	CLEANUP(output_free) struct output output;
	TRY(output_open(&output, call->output));
	struct replay_result result;
	AUTO(namer) *namer = namer_new(call->symfs);
	struct replay_options asked = convert_settings(input.name, namer, call->symfs);
	asked.progress = input_show_progress;
	asked.progress_context = &(uint64_t){0};
	TRY(replay_perf_data(fd, output.fd, &asked, &result));
	cli_status("%s", "");
	TRY(output_commit(&output));
	if (result.cut)
		cli_say("%s is incomplete, and was read as far as it goes", input.name);
	if (!call->quiet)
		cli_say("wrote %" PRIu64 " sample%s to %s (%s)", result.samples,
			result.samples == 1 ? "" : "s", output.path ?: "stdout",
			format_size(result.bytes).text);
	return NULL;
}

int command_convert(int argc, char **argv)
{
	struct convert_call call = {.output = DEFAULT_TRACE};
	cli_parse(&argp, argc, argv, EXIT_WRONG_CALL, &call);
	call.input = call.input ?: PERF_TRACE;
	signal(SIGXFSZ, SIG_IGN);
	struct error *error = run(&call);
	return error ? cli_fail(error, EXIT_FAILURE) : EXIT_SUCCESS;
}
