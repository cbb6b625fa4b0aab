#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/sampling_options.h"
#include "report/browser/browser.h"
#include "report/symbols/namer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define DEFAULT_WINDOW_NS (10 * NS_PER_S)
#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
// By then the recorder has written its first block.
#define FIRST_LOOK_NS (700 * NS_PER_MS)
#define WAIT_MS 50
#define RING_PER_CPU (1 << 20)
#define SMALLEST_RING (8 << 20)
#define DEFAULT_TEXT_PERCENT 0.5

// The recorder has the first thread. The viewer has another, so a slow view loses no samples.
struct top {
	struct sampling_options sampling;
	struct profile_options reading;
	struct report_options view;
	uint64_t interval_ns, window_ns;
	bool text, limit_given;

	struct session *session;
	struct bulletin *bulletin;
	int trace_fd;
	_Atomic uint64_t lost, ended_ns;
	_Atomic bool viewer_must_go, viewer_gone;

	// The viewer's own.
	uint64_t started_ns, shown_until_ns, next_look_ns, span_ns;
	struct error *viewer_error;
};

enum {
	KEY_STDIO = 0x100,
	KEY_LAST,
	KEY_CHILDREN,
	KEY_NO_CHILDREN,
	KEY_LIMIT,
	KEY_FILTER = 0x180, // Plus the kind.
};

static const struct argp_option options[] = {
	{.doc = "The view:", .group = 4},
	{"interval", 'd', "SECONDS", 0, "Refresh this often (default 1)", 0},
	{"last", KEY_LAST, "TIME", 0, "Show the samples of this long a time (default 10s)", 0},
	{"sort", 's', "KEYS", 0, "As in `prec report` (default " DEFAULT_SORT ")", 0},
	{"children", KEY_CHILDREN, 0, 0, "Show each function's total with all that it calls", 0},
	{"no-children", KEY_NO_CHILDREN, 0, OPTION_HIDDEN, 0, 0},
	{"show-nr-samples", 'n', 0, 0, "Show the number of samples", 0},
	{"percent-limit", KEY_LIMIT, "PERCENT", 0, "Leave out smaller rows (in text, 0.5)", 0},
	{"stdio", KEY_STDIO, 0, 0, "Print a table at each refresh", 0},

	{.doc = "Filters, as in `prec report`:", .group = 5},
	{"comm", KEY_FILTER + FILTER_COMM, "LIST", 0, "Only threads with these names", 0},
	{"comms", 0, 0, OPTION_ALIAS | OPTION_HIDDEN, 0, 0},
	{"dso", KEY_FILTER + FILTER_DSO, "LIST", 0, "Only samples in these files", 0},
	{"dsos", 0, 0, OPTION_ALIAS | OPTION_HIDDEN, 0, 0},
	{"symbol", KEY_FILTER + FILTER_SYMBOL, "LIST", 0, "Only samples in these functions", 0},
	{"symbols", 0, 0, OPTION_ALIAS | OPTION_HIDDEN, 0, 0},
	{"focus", KEY_FILTER + FILTER_FOCUS, "REGEX", 0, "Only stacks with a match", 0},
	{"ignore", KEY_FILTER + FILTER_IGNORE, "REGEX", 0, "Only stacks with none", 0},
	{},
};

static void parse_time(const char *option, const char *text, uint64_t *ret)
{
	cli_check(option, parse_duration(text, NS_PER_S, ret));
	if (*ret < SHORTEST_INTERVAL_NS)
		cli_check(option, error_new("it must be at least 100ms"));
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct top *top = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &top->sampling;
		return 0;
	case 'd':
		parse_time("-d", argument, &top->interval_ns);
		return 0;
	case KEY_LAST:
		parse_time("--last", argument, &top->window_ns);
		return 0;
	case 's':
		cli_check("--sort", sort_order_parse(&top->view.order, argument));
		return 0;
	case KEY_CHILDREN:
	case KEY_NO_CHILDREN:
		top->view.children = key == KEY_CHILDREN;
		return 0;
	case 'n':
		top->view.order.show_samples = true;
		return 0;
	case KEY_LIMIT:
		cli_check("--percent-limit", parse_percent(argument, &top->view.least_percent));
		top->limit_given = true;
		return 0;
	case KEY_STDIO:
		top->text = true;
		return 0;
	case KEY_FILTER ... KEY_FILTER + FILTER_KINDS - 1: {
		enum filter_kind kind = (enum filter_kind)(key - KEY_FILTER);
		cli_check(filter_option(kind), filter_add(&top->reading.filter, kind, argument));
		return 0;
	}
	case ARGP_KEY_END:
		cli_check(NULL, report_options_finish(&top->view));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "[-p PID,... | -t TID,... | -a | -C CPUS | -G NAME] [-- COMMAND...]",
	.doc = "Examples:\n"
	       "  prec top                   what all CPUs are doing now\n"
	       "  prec top -g -p 1234        one process, with callers and a flame view\n"
	       "  prec top -- ./app          a command, whose output is dropped\n"
	       "  prec top --stdio -d 5      a table every five seconds\n\n"
	       "Shows the newest samples in the browser of `prec report`, and writes no file.",
	.children = (const struct argp_child[]){{.argp = &sampling_argp}, {}},
};

static struct error *load(void *context, unsigned needs, bool advance, struct profile **ret)
{
	struct top *top = context;
	uint64_t began_ns = sample_clock_ns();
	if (advance)
		top->shown_until_ns = top->ended_ns ?: began_ns;
	uint64_t from_ns = top->shown_until_ns - MIN(top->shown_until_ns, top->window_ns);
	struct profile_options asked = top->reading;
	asked.needs = needs;
	asked.filter.time =
		(struct time_range){{TIME_CLOCK, from_ns}, {TIME_CLOCK, top->shown_until_ns}};
	struct error *error =
		profile_load(&(struct profile_input){.fd = top->trace_fd, .name = "the live trace"},
			     1, &asked, ret);
	// Where loading is slow, it takes at most half of the time.
	uint64_t due_ns = began_ns + MAX(top->interval_ns, 2 * (sample_clock_ns() - began_ns));
	top->next_look_ns = advance ? due_ns : top->next_look_ns;
	TRY(error);
	(*ret)->live = true;
	from_ns = MAX(from_ns, (*ret)->traces.items->state->first_ns);
	top->span_ns = top->shown_until_ns - MIN(top->shown_until_ns, from_ns);
	return NULL;
}

static struct live_news news(void *context)
{
	struct top *top = context;
	uint64_t ended_ns = top->ended_ns, lost = top->lost;
	struct live_news result = {.quit = top->viewer_must_go,
				   .fresh = ended_ns ? top->shown_until_ns != ended_ns
						     : sample_clock_ns() >= top->next_look_ns};
	int length = snprintf(result.status, sizeof(result.status), "%s, last %.1f s",
			      ended_ns && !result.fresh ? "ended" : "live",
			      (double)top->span_ns / NS_PER_S);
	if (lost)
		snprintf(result.status + length, sizeof(result.status) - (size_t)length,
			 ", %" PRIu64 " lost in all", lost);
	return result;
}

static struct error *print_tables(struct top *top)
{
	while (top->shown_until_ns != top->ended_ns || !top->shown_until_ns) {
		if (!news(top).fresh) {
			poll(NULL, 0, WAIT_MS);
			continue;
		}
		AUTO(profile) *profile = NULL;
		TRY(load(top, report_needs(&top->view), true, &profile));
		AUTO(report) *report = NULL;
		TRY(report_new(profile, &top->view, &report));
		printf("# After %.1f s: %s\n",
		       (double)(top->shown_until_ns - top->started_ns) / NS_PER_S,
		       news(top).status);
		report_print_text(report, stdout);
		if (fflush(stdout) || ferror(stdout))
			return errno == EPIPE ? NULL : error_os(errno, "cannot write the output");
	}
	return NULL;
}

// Curses handles these, and must do so on the thread that draws.
static void mask_terminal_signals(int how)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGWINCH);
	sigaddset(&set, SIGTSTP);
	pthread_sigmask(how, &set, NULL);
}

static struct error *browse(struct top *top)
{
	struct profile *profile = NULL;
	TRY(load(top, report_needs(&top->view), true, &profile));
	top->next_look_ns = MIN(top->next_look_ns, top->started_ns + FIRST_LOOK_NS);
	return browser_run(profile, &top->view,
			   &(struct browser_source){load, news, top, top->bulletin});
}

static void *view(void *context)
{
	struct top *top = context;
	pthread_setname_np(pthread_self(), "prec-viewer");
	// Drawing is not urgent, as the recorder's thread is.
	setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), 0));
	mask_terminal_signals(SIG_UNBLOCK);
	top->started_ns = sample_clock_ns();
	top->next_look_ns = top->started_ns + MAX(top->interval_ns, FIRST_LOOK_NS);
	top->viewer_error = top->text ? print_tables(top) : browse(top);
	top->viewer_gone = true;
	return NULL;
}

static bool tick(void *context, const struct recording_progress *progress)
{
	struct top *top = context;
	top->lost = progress->lost;
	return !top->viewer_gone && !session_interrupted(top->session);
}

static struct error *record_and_view(struct top *top, struct recorder *recorder)
{
	pthread_t viewer;
	int errnum = pthread_create(&viewer, NULL, view, top);
	if (errnum)
		return error_os(errnum, "cannot start the viewer's thread");
	struct recording_progress done;
	struct error *error = recorder_run(recorder, &done);
	top->lost = done.lost;
	top->ended_ns = sample_clock_ns();
	// The last samples stay on the screen until the user leaves.
	while (!error && !top->viewer_gone && !session_interrupted(top->session)) {
		poll(&(struct pollfd){session_fd(top->session), POLLIN, 0}, 1, WAIT_MS);
		session_check(top->session);
	}
	top->viewer_must_go = true;
	pthread_join(viewer, NULL);
	if (error)
		error_free(top->viewer_error);
	return error ?: top->viewer_error;
}

// Under the browser, a command must neither take keys nor write on the screen.
static struct error *open_session(struct top *top, struct session **ret)
{
	const int streams[] = {STDIN_FILENO, STDERR_FILENO};
	int saved[ARRAY_LEN(streams)];
	AUTO_CLOSE int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
	for (size_t i = 0; i < ARRAY_LEN(streams); i++) {
		saved[i] = !top->text && isatty(streams[i]) ? fcntl(streams[i], F_DUPFD_CLOEXEC, 0)
							    : -1;
		if (saved[i] >= 0)
			dup2(nowhere, streams[i]);
	}
	struct error *error =
		session_open(&top->sampling.target, true, top->sampling.recorder.notices, ret);
	for (size_t i = 0; i < ARRAY_LEN(streams); i++) {
		if (saved[i] >= 0)
			dup2(saved[i], streams[i]);
		close_guard(&saved[i]);
	}
	return error;
}

static struct error *measure(struct top *top)
{
	AUTO_CLOSE int trace_fd = top->trace_fd = memfd_create("prec-top", MFD_CLOEXEC);
	if (trace_fd < 0)
		return error_os(errno, "cannot hold a trace in memory");
	AUTO(namer) *namer = namer_new(NULL);
	struct recorder_options *settings = &top->sampling.recorder;
	settings->namer = namer;
	settings->tick = tick;
	settings->tick_context = top;
	settings->file_ring_size =
		MAX(SMALLEST_RING, session_site(top->session)->cpus.len * RING_PER_CPU);
	AUTO(recorder) *recorder = NULL;
	mask_terminal_signals(SIG_BLOCK);
	TRY(recorder_open(settings, top->session, trace_fd, &recorder));
	TRY(recorder_start(recorder));
	return record_and_view(top, recorder);
}

static int run(struct top *top)
{
	AUTO(session) *session = NULL;
	struct error *error = open_session(top, &session);
	if (error)
		return cli_fail(error, EXIT_OWN_FAILURE);
	top->session = session;
	error = measure(top);
	int failure = 0;
	if (error) {
		int status = session_start_status(session);
		bool unstarted = status == EXIT_CANNOT_RUN || status == EXIT_NOT_FOUND;
		bulletin_repeat(top->bulletin, &cli_notices);
		failure = cli_fail(error, unstarted ? status : EXIT_OWN_FAILURE);
	}
	// A command that still runs goes with us: the session passes this on.
	bool ended_alone = session_command_ended(session);
	if (!session_interrupted(session))
		kill(getpid(), SIGTERM);
	session_check(session);
	int status = session_finish(session);
	return failure ?: ended_alone ? status : 0;
}

int command_top(int argc, char **argv)
{
	struct top top = {
		.interval_ns = NS_PER_S,
		.window_ns = DEFAULT_WINDOW_NS,
		.view = {.width = cli_terminal_width(), .color = cli_is_fancy(STDOUT_FILENO)}};
	cli_parse(&argp, argc, argv, EXIT_OWN_FAILURE, &top);
	struct target *target = &top.sampling.target;
	target->all_cpus |= target_kind(target) == TARGET_COMMAND && !target->command;
	top.text = top.text || !browser_is_possible();
	if (top.text && !top.limit_given)
		top.view.least_percent = DEFAULT_TEXT_PERCENT;
	AUTO(bulletin) *bulletin = top.bulletin = bulletin_new();
	top.sampling.recorder.own_command = argv;
	top.sampling.recorder.notices = top.reading.search.notices =
		top.text ? &input_notices : bulletin_notices(bulletin);
	int status = run(&top);
	sampling_options_free(&top.sampling);
	filter_free(&top.reading.filter);
	return status;
}
