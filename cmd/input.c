#include "cmd/input.h"

#include "cmd/convert.h"
#include "report/notes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define FIRST_PROGRESS_NS (500 * NS_PER_MS)
#define NEXT_PROGRESS_NS (100 * NS_PER_MS)

enum {
	OPTION_SYMFS = 0x1000,
	OPTION_LAST,
	OPTION_TIME,
	OPTION_INLINE,
	OPTION_NO_INLINE,
	OPTION_DEMANGLE,
	OPTION_NO_DEMANGLE,
	OPTION_MAX_STACK,
	OPTION_FILTER, // Plus the kind.
};

static const struct argp_option options[] = {
	{.doc = "Input:", .group = 10},
	{"input", 'i', "FILE", 0,
	 "Read FILE (default " DEFAULT_TRACE ", else " PERF_TRACE
	 "; - is stdin). Give several to merge them",
	 0},
	{"symfs", OPTION_SYMFS, "DIR", 0, "Look for binaries and debug files under DIR first", 0},
	{"no-inline", OPTION_NO_INLINE, 0, 0, "Leave inlined functions out of stacks", 0},
	{"no-demangle", OPTION_NO_DEMANGLE, 0, 0, "Show symbols as the linker sees them", 0},
	{"max-stack", OPTION_MAX_STACK, "N", 0, "Keep only the innermost N frames of each stack",
	 0},
	// These say what prec does anyway.
	{"inline", OPTION_INLINE, 0, OPTION_HIDDEN, 0, 0},
	{"demangle", OPTION_DEMANGLE, 0, OPTION_HIDDEN, 0, 0},
	{"force", 'f', 0, OPTION_HIDDEN, 0, 0},

	{.doc = "Filters (a LIST has commas):", .group = 11},
	{"comm", 'c', "LIST", 0, "Only threads with these names", 0},
	{"comms", 0, 0, OPTION_ALIAS | OPTION_HIDDEN, 0, 0},
	{"pid", OPTION_FILTER + FILTER_PID, "LIST", 0, "Only these processes", 0},
	{"tid", OPTION_FILTER + FILTER_TID, "LIST", 0, "Only these threads", 0},
	{"cpu", 'C', "LIST", 0, "Only these CPUs, as in 0,2-3", 0},
	{"dso", 'd', "LIST", 0, "Only samples in these files", 0},
	{"dsos", 0, 0, OPTION_ALIAS | OPTION_HIDDEN, 0, 0},
	{"symbol", 'S', "LIST", 0, "Only samples in these functions", 0},
	{"symbols", 0, 0, OPTION_ALIAS | OPTION_HIDDEN, 0, 0},
	{"symbol-filter", OPTION_FILTER + FILTER_SYMBOL_PART, "TEXT", 0,
	 "Only samples in functions with TEXT in their name", 0},
	{"hide-unresolved", 'U', 0, 0, "Only samples in named functions", 0},
	{"event", 'e', "LIST", 0, "Only these events", 0},
	{"focus", OPTION_FILTER + FILTER_FOCUS, "REGEX", 0,
	 "Only stacks with a function that matches", 0},
	{"ignore", OPTION_FILTER + FILTER_IGNORE, "REGEX", 0,
	 "Only stacks with no function that matches", 0},
	{"time", OPTION_TIME, "FROM,TO", 0,
	 "Only this time: 2s,5s from the start, 10%-20%, or seconds on the samples' clock", 0},
	{"last", OPTION_LAST, "TIME", 0, "Only the end of the recording, as in 30s", 0},
	{},
};

static void take_filter(struct filter *filter, enum filter_kind kind, const char *text)
{
	cli_check(filter_option(kind), filter_add(filter, kind, text));
}

static void take_time(struct time_range *range, int key, const char *text)
{
	if (time_range_is_set(range))
		cli_check(NULL, error_new("give only one --time or --last"));
	if (key == OPTION_LAST)
		cli_check("--last", time_range_parse_last(text, range));
	else
		cli_check("--time", time_range_parse(text, range));
}

static error_t parse_filter(int key, const char *argument, struct filter *filter)
{
	switch (key) {
	case 'c':
		take_filter(filter, FILTER_COMM, argument);
		return 0;
	case 'd':
		take_filter(filter, FILTER_DSO, argument);
		return 0;
	case 'S':
		take_filter(filter, FILTER_SYMBOL, argument);
		return 0;
	case 'e':
		take_filter(filter, FILTER_EVENT, argument);
		return 0;
	case OPTION_FILTER ... OPTION_FILTER + FILTER_KINDS - 1:
		take_filter(filter, (enum filter_kind)(key - OPTION_FILTER), argument);
		return 0;
	case 'C':
		cli_check("--cpu", cpu_list_parse(argument, &filter->cpus));
		return 0;
	case 'U':
		filter->named_only = true;
		return 0;
	case OPTION_LAST:
	case OPTION_TIME:
		take_time(&filter->time, key, argument);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const char *input_check_symfs(const char *folder)
{
	if (access(folder, X_OK))
		cli_check("--symfs", error_os(errno, "cannot enter %s", folder));
	return folder;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct input *input = state->input;
	uint64_t number = 0;
	switch (key) {
	case 'i':
	case ARGP_KEY_ARG:
		vec_push(&input->paths, argument);
		return 0;
	case OPTION_SYMFS:
		input->options.search.symfs = input_check_symfs(argument);
		return 0;
	case OPTION_INLINE:
	case OPTION_NO_INLINE:
		input->options.no_inline = key == OPTION_NO_INLINE;
		return 0;
	case OPTION_DEMANGLE:
	case OPTION_NO_DEMANGLE:
		input->options.no_demangle = key == OPTION_NO_DEMANGLE;
		return 0;
	case OPTION_MAX_STACK:
		cli_check("--max-stack", parse_number(argument, 1, UINT32_MAX, &number));
		input->options.max_stack = (uint32_t)MIN(number, MAX_STACK_FRAMES);
		return 0;
	case 'f':
		return 0;
	default:
		return parse_filter(key, argument, &input->options.filter);
	}
}

static const struct argp input_argp = {.options = options, .parser = parse_option};
const struct argp_child input_children[] = {{.argp = &input_argp}, {}};

void input_free(struct input *input)
{
	vec_for(trace, &input->held)
		close_guard(&trace->fd);
	vec_free(&input->held);
	vec_free(&input->paths);
	filter_free(&input->options.filter);
}

// The one place where an input is opened.
struct error *input_open(const char *path, struct profile_input *ret)
{
	bool piped = !strcmp(path, "-");
	if (piped && isatty(STDIN_FILENO))
		return error_hint(error_new("-i - reads a trace from stdin, which is a terminal"),
				  "pipe one in, as in: prec -o - -- COMMAND | prec report -i -");
	int fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
		       : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd >= 0) {
		*ret = (struct profile_input){.fd = fd, .name = piped ? "stdin" : path};
		return NULL;
	}
	struct error *error = error_os(errno, "cannot open %s", path);
	if (error->errnum == ENOENT && !strcmp(path, DEFAULT_TRACE))
		return error_hint(error,
				  "record first with 'prec -- COMMAND', or name a trace with -i");
	if (error->errnum == EACCES)
		return error_hint(error, "only the user who recorded a trace may read it");
	return error;
}

static void say_one_line(void *context, const char *line)
{
	(void)context;
	AUTO_BUFFER text = {};
	text_add_printable(&text, line);
	cli_say("%s", buffer_string(&text));
}

const struct notices input_notices = {.say = say_one_line};

void input_show_progress(void *due_ns, uint64_t done, uint64_t total)
{
	uint64_t *due = due_ns, now = clock_ns(CLOCK_MONOTONIC);
	if (!total || now < *due)
		return;
	if (*due)
		cli_status("prec: read %.0f%% of %s", percent_of(done, total),
			   format_size(total).text);
	*due = now + (*due ? NEXT_PROGRESS_NS : FIRST_PROGRESS_NS);
}

// Without `paths`, it reads the traces that are held.
static struct error *load(struct input *input, const char *const *paths, size_t count,
			  unsigned needs, struct profile **ret)
{
	struct profile_options asked = input->options;
	asked.needs |= needs;
	asked.search.notices = input->notices ?: &input_notices;
	asked.progress = input->notices ? NULL : input_show_progress;
	asked.progress_context = &(uint64_t){0};
	AUTO_FREE struct profile_input *traces = mem_alloc(count, sizeof(*traces));
	struct error *error = NULL;
	size_t opened = 0;
	while (paths && opened < count && !(error = input_open(paths[opened], &traces[opened])))
		opened++;
	while (error && opened)
		close(traces[--opened].fd);
	if (!error)
		error = paths ? convert_and_load(traces, count, &asked, ret)
			      : profile_load(input->held.items, count, &asked, ret);
	cli_status("%s", "");
	return error;
}

struct error *input_load_path(struct input *input, const char *path, unsigned needs,
			      struct profile **ret)
{
	return load(input, &path, 1, needs, ret);
}

const char *input_default(void)
{
	if (!access(DEFAULT_TRACE, F_OK) || access(PERF_TRACE, F_OK))
		return DEFAULT_TRACE;
	cli_say("reading " PERF_TRACE ", as there is no " DEFAULT_TRACE);
	return PERF_TRACE;
}

struct error *input_hold(struct input *input)
{
	if (!input->paths.len)
		vec_push(&input->paths, input_default());
	vec_for(path, &input->paths) {
		struct profile_input trace;
		TRY(input_open(*path, &trace));
		vec_push(&input->held, trace);
		TRY(convert_to_reread(&vec_last(&input->held), input->options.search.symfs));
	}
	return NULL;
}

struct error *input_load(struct input *input, unsigned needs, struct profile **ret)
{
	if (input->held.len)
		return load(input, NULL, input->held.len, needs, ret);
	if (!input->paths.len)
		vec_push(&input->paths, input_default());
	return load(input, input->paths.items, input->paths.len, needs, ret);
}

void input_say_notes(const struct profile *profile)
{
	profile_say_notes(profile, &input_notices);
	profile_say_if_empty(profile, &input_notices);
}

struct error *result_check_path(const char *path, const char *source)
{
	struct stat output, trace;
	if (stat(path, &output) ||
	    (strcmp(source, "-") ? stat(source, &trace) : fstat(STDIN_FILENO, &trace)) ||
	    output.st_dev != trace.st_dev || output.st_ino != trace.st_ino)
		return NULL;
	return error_hint(error_new("%s is the trace being read", path), "give -o another name");
}

struct error *result_open(const struct input *input, const char *path, FILE **ret)
{
	*ret = stdout;
	if (!path || !strcmp(path, "-"))
		return NULL;
	vec_for(source, &input->paths)
		TRY(result_check_path(path, *source));
	*ret = fopen(path, "we");
	return *ret ? NULL : error_os(errno, "cannot create %s", path);
}

int result_close(FILE *file, const char *path)
{
	if (file == stdout)
		return cli_finish_output();
	bool written = !ferror(file);
	if (fclose(file) || !written)
		return cli_fail(error_os(errno, "cannot write %s", path), EXIT_FAILURE);
	return EXIT_SUCCESS;
}
