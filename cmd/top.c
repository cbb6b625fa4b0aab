#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/sampling_options.h"
#include "report/browser/browser.h"
#include "report/browser/live.h"
#include "report/symbols/namer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define WAIT_MS 50
#define RING_PER_CPU (1 << 20)
#define SMALLEST_RING (8 << 20)
#define DEFAULT_TEXT_PERCENT 0.5

// The recorder has the first thread. The viewer has another, so a slow view loses no samples.
struct top {
	struct sampling_options sampling;
	struct live_view live;
	bool text, limit_given;

	struct session *session;
	_Atomic bool viewer_gone;
	struct error *viewer_error;
};

enum {
	KEY_STDIO = 0x100,
	KEY_TUI,
	KEY_CHILDREN,
	KEY_NO_CHILDREN,
	KEY_LIMIT,
	KEY_PERCENTAGE,
};

static const struct argp_option options[] = {
	{.doc = "The view:", .group = 4},
	{"delay", 'd', "SECONDS", 0, "Refresh this often (default 1)", 0},
	{"sort", 's', "KEYS", 0, "As in `prec report` (default " DEFAULT_SORT ")", 0},
	{"fields", 0, 0, OPTION_ALIAS | OPTION_HIDDEN, 0, 0},
	{"children", KEY_CHILDREN, 0, 0, "Show each function's total with all that it calls", 0},
	{"no-children", KEY_NO_CHILDREN, 0, OPTION_HIDDEN, 0, 0},
	{"show-nr-samples", 'n', 0, 0, "Show the number of samples", 0},
	{"percent-limit", KEY_LIMIT, "PERCENT", 0, "Leave out smaller rows (in text, 0.5)", 0},
	{"percentage", KEY_PERCENTAGE, "BASE", 0,
	 "absolute (the default) or relative to what the filters keep", 0},
	{"stdio", KEY_STDIO, 0, 0, "Print a table at each refresh", 0},
	{"tui", KEY_TUI, 0, OPTION_HIDDEN, 0, 0},
	{"entries", 'E', "N", 0, "Print at most N rows in each table", 0},
	// perf's names for --all-user and --all-kernel.
	{"hide_kernel_symbols", 'K', 0, OPTION_HIDDEN, 0, 0},
	{"hide_user_symbols", 'U', 0, OPTION_HIDDEN, 0, 0},
	{},
};

// As in a report, they narrow each other: the tasks are sampled, and shown on those CPUs.
static void settle_target(struct target *target, struct filter *filter)
{
	if ((target->pids.len || target->tids.len) && !target->cgroup) {
		filter->cpus = TAKE_AS(target->cpus, (struct cpu_list){});
		target->all_cpus = false;
	}
	target->all_cpus |= target_kind(target) == TARGET_COMMAND && !target->command;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct top *top = state->input;
	struct report_options *view = &top->live.view;
	switch (key) {
	case 'd':
		cli_check("-d", parse_duration(argument, NS_PER_S, &top->live.interval_ns));
		if (top->live.interval_ns < SHORTEST_INTERVAL_NS)
			cli_check("-d", error_new("it must be at least 100ms"));
		return 0;
	case 's':
		cli_check("--sort", sort_order_parse(&view->order, argument));
		return 0;
	case KEY_CHILDREN:
	case KEY_NO_CHILDREN:
		view->children = key == KEY_CHILDREN;
		return 0;
	case 'n':
		view->order.show_samples = true;
		return 0;
	case KEY_LIMIT:
		cli_check("--percent-limit", parse_percent(argument, &view->least_percent));
		top->limit_given = true;
		return 0;
	case KEY_PERCENTAGE:
		cli_check("--percentage", parse_percentage_base(argument, &view->relative));
		return 0;
	case KEY_STDIO:
	case KEY_TUI:
		top->text = key == KEY_STDIO;
		return 0;
	case 'E':
		cli_check("-E", parse_number(argument, 1, UINT32_MAX, &view->most_rows));
		return 0;
	case 'K':
	case 'U':
		top->sampling.recorder.sampling.only_level = key == 'K' ? LEVEL_USER : LEVEL_KERNEL;
		return 0;
	case ARGP_KEY_END:
		settle_target(&top->sampling.target, &top->live.reading.filter);
		cli_check(NULL, report_options_finish(view));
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
	       "Shows the last 10 seconds in the browser of `prec report`, and writes no file.",
};

// These must interrupt the thread that draws.
static void mask_terminal_signals(int how)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGWINCH);
	sigaddset(&set, SIGTSTP);
	pthread_sigmask(how, &set, NULL);
}

static void *view(void *context)
{
	struct top *top = context;
	pthread_setname_np(pthread_self(), "prec-viewer");
	// Drawing is not urgent, as the recorder's thread is.
	setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), 0));
	mask_terminal_signals(SIG_UNBLOCK);
	top->viewer_error =
		top->text ? live_view_print(&top->live, stdout) : live_view_browse(&top->live);
	top->viewer_gone = true;
	return NULL;
}

static bool tick(void *context, const struct recording_progress *progress)
{
	struct top *top = context;
	top->live.lost = progress->lost;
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
	top->live.lost = done.lost;
	top->live.ended_ns = sample_clock_ns();
	// The last samples stay on the screen until the user leaves.
	while (!error && !top->viewer_gone && !session_interrupted(top->session)) {
		poll(&(struct pollfd){session_fd(top->session), POLLIN, 0}, 1, WAIT_MS);
		session_check(top->session);
	}
	top->live.must_go = true;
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
	AUTO_CLOSE int trace_fd = top->live.trace_fd = memfd_create("prec-top", MFD_CLOEXEC);
	if (trace_fd < 0)
		return error_os(errno, "cannot hold a trace in memory");
	AUTO(namer) *namer = namer_new(top->live.reading.search.symfs);
	struct recorder_options *settings = &top->sampling.recorder;
	settings->namer = namer;
	settings->tick = tick;
	settings->tick_context = top;
	settings->file_ring_size =
		MAX(SMALLEST_RING, session_site(top->session)->cpus.len * RING_PER_CPU);
	AUTO(recorder) *recorder = NULL;
	mask_terminal_signals(SIG_BLOCK);
	TRY(recorder_open(settings, top->session, trace_fd, &recorder));
	top->live.started_ns = sample_clock_ns();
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
		bulletin_repeat(top->live.bulletin, &cli_notices);
		failure = cli_fail(error, unstarted ? status : EXIT_OWN_FAILURE);
	}
	// A command that still runs goes with us: the session passes this on.
	bool ended_alone = session_command_ended(session);
	if (!session_interrupted(session))
		kill(getpid(), SIGTERM);
	session_check(session);
	if (!ended_alone && top->sampling.target.command)
		cli_status("prec: waiting for process %u, the command, to end",
			   session_site(session)->command_pid);
	int status = session_finish(session);
	cli_status("%s", "");
	return failure ?: ended_alone ? status : 0;
}

int command_top(int argc, char **argv)
{
	struct top top = {.live = {.interval_ns = NS_PER_S,
				   .now_ns = sample_clock_ns,
				   .view = {.width = cli_terminal_width(),
					    .color = cli_is_fancy(STDOUT_FILENO)}}};
	struct live_view *live = &top.live;
	cli_parse_sets((struct option_set[]){{&argp, &top},
					     {&live_sampling_argp, &top.sampling},
					     {&profile_argp, &live->reading},
					     {}},
		       argc, argv, EXIT_OWN_FAILURE);
	top.text = top.text || !browser_is_possible();
	if (top.text && !top.limit_given)
		live->view.least_percent = DEFAULT_TEXT_PERCENT;
	AUTO(bulletin) *bulletin = live->bulletin = bulletin_new();
	top.sampling.recorder.own_command = argv;
	top.sampling.recorder.notices = live->reading.search.notices =
		top.text ? &input_notices : bulletin_notices(bulletin);
	int status = run(&top);
	sampling_options_free(&top.sampling);
	filter_free(&live->reading.filter);
	return status;
}
