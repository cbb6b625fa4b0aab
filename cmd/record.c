#include "base/text.h"
#include "cmd/commands.h"
#include "cmd/sampling_options.h"
#include "report/symbols/namer.h"
#include "sample/output.h"
#include "sample/snapshot.h"

#include <inttypes.h>

enum {
	KEY_RING = 0x100,
	KEY_ALWAYS_SO,
};

struct record_options {
	struct sampling_options sampling;
	const char *path;
	bool quiet;
};

static struct error *parse_ring_size(const char *text, uint64_t *ret)
{
	TRY(parse_size(text, ret));
	return *ret >= MIN_RING_SIZE ? NULL
				     : error_hint(error_new("%s is too small for a ring", text),
						  "the minimum is 1M");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct record_options *options = state->input;
	switch (key) {
	case 'o':
		options->path = argument;
		return 0;
	case KEY_RING:
		cli_check("--ring",
			  parse_ring_size(argument, &options->sampling.recorder.file_ring_size));
		return 0;
	case 'q':
		options->quiet = true;
		return 0;
	case 'k':
		if (strcasecmp(argument, "mono") != 0 && !strcasestr("CLOCK_MONOTONIC", argument) &&
		    strcmp(argument, "1") != 0)
			cli_check("-k",
				  error_new("prec always uses CLOCK_MONOTONIC, and cannot use %s",
					    argument));
		return 0;
	case 'z':
	case 'N':
	case 'B':
	case 'T':
	case 'P':
	case KEY_ALWAYS_SO:
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option option_table[] = {
	{NULL, 0, NULL, 0, "The trace:", 4},
	{"output", 'o', "FILE", 0, "Where it goes (default " DEFAULT_TRACE "); - is stdout", 0},
	{"ring", KEY_RING, "SIZE", 0,
	 "Keep the file at SIZE, the newest samples replacing the oldest. SIGUSR2 saves a copy", 0},
	{"quiet", 'q', NULL, 0, "Print only errors", 0},
	// perf's flags that ask for what prec does anyway.
	{"compression-level", 'z', "N", OPTION_HIDDEN | OPTION_ARG_OPTIONAL, NULL, 0},
	{"clockid", 'k', "CLOCK", OPTION_HIDDEN, NULL, 0},
	{"no-buildid-cache", 'N', NULL, OPTION_HIDDEN, NULL, 0},
	{"no-buildid", 'B', NULL, OPTION_HIDDEN, NULL, 0},
	{"timestamp", 'T', NULL, OPTION_HIDDEN, NULL, 0},
	{"period", 'P', NULL, OPTION_HIDDEN, NULL, 0},
	{"no-bpf-event", KEY_ALWAYS_SO, NULL, OPTION_HIDDEN, NULL, 0},
	{"sample-cpu", KEY_ALWAYS_SO, NULL, OPTION_HIDDEN, NULL, 0},
	{"buildid-mmap", KEY_ALWAYS_SO, NULL, OPTION_HIDDEN, NULL, 0},
	{},
};

static const struct argp argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc =
		"[--] COMMAND...\n-p PID,... | -t TID,... | -a | -C CPUS | -G NAME [-- COMMAND]",
	.doc = "Examples:\n"
	       "  prec -g -- ./app\n"
	       "  prec -e cpu/cycles,period=100000/ -- ./app\n"
	       "  prec -p 1234,5678 --duration 5s\n"
	       "  prec -g -F 99 --ring 64M -p 1234\n\n"
	       "Samples a command, running processes or whole CPUs into a trace for `prec report`. "
	       "The word `record` may be left out.\v"
	       "The exit status is the command's, 125 if prec itself fails, and 126 or 127 if the command cannot be run.",
};

static void save_snapshot(void *output, struct trace_snapshot *snapshot)
{
	if (((struct output *)output)->is_file)
		snapshot_save(((struct output *)output)->path, snapshot, &cli_notices);
	else
		cli_say("no snapshot was saved: a trace that is streamed is not kept");
}

static void abandon(struct session *session, struct error *why)
{
	int status = cli_fail(why, EXIT_OWN_FAILURE);
	session_finish(session);
	_exit(status);
}

static bool show_progress(void *context, const struct recording_progress *progress)
{
	(void)context;
	cli_status("recording: %s, %" PRIu64 " samples, %s, %" PRIu64 " lost (Ctrl-C ends it)",
		   format_duration(progress->elapsed_ns).text, progress->samples,
		   format_size(progress->bytes).text, progress->lost);
	return true;
}

static void summarize(const struct record_options *options, const struct output *output,
		      const struct recording_progress *done)
{
	// Even -q does not hide a loss.
	if (done->lost)
		cli_say("%" PRIu64
			" samples were lost; lower the rate with -F, or enlarge the rings with -m",
			done->lost);
	if (done->lost_process_records)
		cli_say("%" PRIu64 " process records were lost, so some samples lack names",
			done->lost_process_records);
	if (options->quiet)
		return;
	AUTO_BUFFER next = {};
	if (output->is_file && done->samples) {
		AUTO_FREE char *quoted = quote_words((char *[]){(char *)options->path, NULL});
		bool usual = !strcmp(options->path, DEFAULT_TRACE);
		buffer_printf(&next, "; next: prec report%s%s", usual ? "" : " -i ",
			      usual ? "" : quoted);
	}
	if (!done->samples && done->elapsed_ns < options->sampling.target.delay_ns)
		buffer_add_text(&next, "; the recording ended before the delay of -D did");
	else if (!done->samples)
		buffer_add_text(
			&next,
			"; the targets ran for less than a period, or the event never happened");
	cli_say("wrote %" PRIu64 " sample%s in %s to %s (%s)%s", done->samples,
		done->samples == 1 ? "" : "s", format_duration(done->elapsed_ns).text,
		output->path ? output->path : "stdout", format_size(done->bytes).text,
		buffer_string(&next));
}

// Gives EXIT_OWN_FAILURE, or 0 if the command's status is to stand.
static int record(struct record_options *options, struct session *session, struct output *output)
{
	AUTO(namer) *namer = namer_new(NULL);
	struct recorder_options *settings = &options->sampling.recorder;
	settings->namer = namer;
	settings->snapshot = (struct snapshot_hook){save_snapshot, output};
	settings->abandon = abandon;
	// A command has the terminal to itself.
	if (!options->quiet && session_site(session)->kind != TARGET_COMMAND)
		settings->tick = show_progress;

	AUTO(recorder) *recorder = NULL;
	struct error *error = recorder_open(settings, session, output->fd, &recorder);
	if (error)
		return cli_fail(error, EXIT_OWN_FAILURE);
	if ((error = recorder_start(recorder)))
		return cli_fail(error, session_start_status(session) ?: EXIT_OWN_FAILURE);
	if ((error = output_commit(output)))
		cli_fail(error, 0);
	struct recording_progress done;
	if ((error = recorder_run(recorder, &done)))
		return cli_fail(error, EXIT_OWN_FAILURE);
	summarize(options, output, &done);
	return 0;
}

static int run(struct record_options *options)
{
	// Ahead of the session, which blocks Ctrl-C: opening a FIFO waits for its reader.
	CLEANUP(output_free) struct output output;
	struct error *error = output_open(&output, options->path);
	if (!error && options->sampling.recorder.file_ring_size && !output.is_file)
		error = error_hint(error_new("--ring needs a regular file to overwrite"),
				   "name one with -o FILE");
	AUTO(session) *session = NULL;
	if (!error)
		error = session_open(&options->sampling.target, !output.path,
				     options->sampling.recorder.notices, &session);
	if (error)
		return cli_fail(error, EXIT_OWN_FAILURE);
	int failure = record(options, session, &output);
	int status = session_finish(session);
	return failure ? failure : status;
}

int command_record(int argc, char **argv)
{
	struct record_options options = {.path = DEFAULT_TRACE};
	cli_parse_sets(
		(struct option_set[]){{&argp, &options}, {&sampling_argp, &options.sampling}, {}},
		argc, argv, EXIT_OWN_FAILURE);
	options.sampling.recorder.own_command = argv;
	options.sampling.recorder.notices = options.quiet ? NULL : &cli_notices;
	int status = run(&options);
	sampling_options_free(&options.sampling);
	return status;
}
