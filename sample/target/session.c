#include "sample/target/session.h"

#include "base/clock.h"
#include "sample/counters/open.h"
#include "sample/target/command.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>

#define CHECK_EVERY_NS (100 * NS_PER_MS)

struct watched_task {
	uint32_t id;
	bool whole_process, gone;
	struct proc_stat first, last;
};

struct session {
	struct site site;
	const struct notices *notices;
	struct command command;
	VEC(struct watched_task) watched;
	uint64_t delay_end_ns, end_ns, next_look_ns;
	bool stop_asked, interrupted, targets_gone;

	int signal_fd;
	bool interrupt_ignored;
	sigset_t old_mask;
	struct rlimit old_files;
	struct sigaction old_pipe, old_file_size;
};

// Its CPU time must not count twice.
static bool is_watched(const struct session *session, uint32_t tid)
{
	uint32_t pid = (uint32_t)proc_status_number(tid, "Tgid", tid);
	vec_for(task, &session->watched) {
		if (task->id == (task->whole_process ? pid : tid))
			return true;
	}
	return false;
}

static struct error *watch(struct session *session, const struct id_list *ids, bool whole_process)
{
	const char *noun = whole_process ? "process" : "thread";
	vec_for(id, ids) {
		if (is_watched(session, *id))
			continue;
		struct watched_task task = {.id = *id, .whole_process = whole_process};
		if (whole_process)
			task.id = (uint32_t)proc_status_number(*id, "Tgid", *id);
		if (!proc_stat(task.id, whole_process, &task.first))
			return error_hint(
				error_new("no such %s: %u", noun, *id),
				"look for its id with ps -eL; in a container, ids differ from the host's");
		if (task.first.gone)
			return error_hint(
				error_new("%s %u is a zombie: it has exited and runs no code", noun,
					  *id),
				"choose one that is running");
		task.last = task.first;
		vec_push(&session->watched, task);
	}
	return NULL;
}

static bool is_ignored(int number)
{
	struct sigaction action;
	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

static sigset_t signals_to_take(void)
{
	sigset_t taken;
	sigemptyset(&taken);
	static const int numbers[] = {SIGINT, SIGQUIT, SIGTERM, SIGUSR2, SIGCHLD};
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		sigaddset(&taken, numbers[i]);
	// As under nohup.
	if (!is_ignored(SIGHUP))
		sigaddset(&taken, SIGHUP);
	return taken;
}

// Only after the fork, so that the command sees none of it.
static struct error *prepare_process(struct session *session, const sigset_t *taken)
{
	session->signal_fd = signalfd(-1, taken, SFD_CLOEXEC | SFD_NONBLOCK);
	if (session->signal_fd < 0)
		return error_os(errno, "cannot receive signals");
	session->interrupt_ignored = is_ignored(SIGINT);
	sigprocmask(SIG_BLOCK, taken, &session->old_mask);
	sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &session->old_pipe);
	sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &session->old_file_size);
	getrlimit(RLIMIT_NOFILE, &session->old_files);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){session->old_files.rlim_max, session->old_files.rlim_max});
	return NULL;
}

// Without this, the kernel's refusal would read as if the machine had none of the events.
static struct error *check_cgroup(const struct site *site)
{
	if (site->cgroup_fd < 0)
		return NULL;
	union event_attr attr = dummy_attr();
	struct counter_place place = {EVERY_TASK, site->cpus.items[0], site->cgroup_fd};
	AUTO_CLOSE int fd = counter_open(&attr, place, -1);
	if (fd >= 0 || errno != ENOENT)
		return NULL;
	return error_hint(
		error_new("the cgroup %s has no perf_event controller", site->target->cgroup),
		"some kernels add it only once another is enabled: echo +pids >/sys/fs/cgroup/cgroup.subtree_control");
}

struct error *session_open(const struct target *target, bool stdout_to_stderr,
			   const struct notices *notices, struct session **ret)
{
	AUTO(session) *session = NEW(struct session);
	session->site =
		(struct site){.target = target, .kind = target_kind(target), .cgroup_fd = -1};
	session->notices = notices;
	session->signal_fd = -1;
	TRY(target_check(target));
	if (!proc_is_ours())
		return error_hint(
			error_new("/proc is missing, or shows another pid namespace than prec's"),
			"mount the right one: add --mount-proc to unshare, or give nsenter both -p and -m");
	TRY(watch(session, &target->pids, true));
	TRY(watch(session, &target->tids, false));
	TRY(target_cpus(target, notices, &session->site.cpus));
	TRY(target_open_cgroup(target, &session->site.cgroup_fd));
	TRY(check_cgroup(&session->site));
	sigset_t taken = signals_to_take();
	if (target->command) {
		TRY(command_fork(&session->command, target->command, stdout_to_stderr, &taken));
		session->site.command_pid = (uint32_t)session->command.pid;
	}
	TRY(prepare_process(session, &taken));
	*ret = TAKE(session);
	return NULL;
}

void session_free(struct session *session)
{
	if (session->command.name)
		command_free(&session->command);
	if (session->signal_fd >= 0) {
		// One that came too late to matter must not kill us when it is unblocked.
		for (struct signalfd_siginfo late;
		     read(session->signal_fd, &late, sizeof(late)) > 0;)
			continue;
		close(session->signal_fd);
		sigaction(SIGPIPE, &session->old_pipe, NULL);
		sigaction(SIGXFSZ, &session->old_file_size, NULL);
		setrlimit(RLIMIT_NOFILE, &session->old_files);
		sigprocmask(SIG_SETMASK, &session->old_mask, NULL);
	}
	close_guard(&session->site.cgroup_fd);
	cpu_list_free(&session->site.cpus);
	vec_free(&session->watched);
	free(session);
}

const struct site *session_site(const struct session *session)
{
	return &session->site;
}

static void look_at_tasks(struct session *session, bool from_now)
{
	session->targets_gone = session->watched.len;
	vec_for(task, &session->watched) {
		struct proc_stat now;
		if (task->gone || !proc_stat(task->id, task->whole_process, &now))
			task->gone |= errno != EMFILE && errno != ENFILE;
		else if (now.started_ns != task->first.started_ns) // Another task with the same id.
			task->gone = true;
		else
			task->last = now;
		task->gone |= task->last.gone;
		session->targets_gone &= task->gone;
		if (from_now)
			task->first = task->last;
	}
}

struct error *session_start(struct session *session)
{
	const struct target *target = session->site.target;
	if (target->command)
		TRY(command_exec(&session->command));
	uint64_t measured_from_ns = clock_ns(CLOCK_MONOTONIC) + target->delay_ns;
	session->delay_end_ns = target->delay_ns ? measured_from_ns : UINT64_MAX;
	session->end_ns = target->duration_ns ? measured_from_ns + target->duration_ns : UINT64_MAX;
	look_at_tasks(session, true);
	return NULL;
}

int session_start_status(const struct session *session)
{
	return session->command.status;
}

int session_fd(const struct session *session)
{
	return session->signal_fd;
}

int session_timeout(const struct session *session)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t next_ns =
		MIN(MIN(session->delay_end_ns, session->end_ns), now_ns + CHECK_EVERY_NS);
	return (int)howmany(MAX(next_ns, now_ns) - now_ns, NS_PER_MS);
}

// Returns whether a snapshot was asked for.
static bool take_signals(struct session *session)
{
	bool snapshot = false;
	for (struct signalfd_siginfo info; read(session->signal_fd, &info, sizeof(info)) > 0;) {
		int number = (int)info.ssi_signo;
		snapshot |= number == SIGUSR2;
		if (number == SIGCHLD && session->command.name)
			command_reap(&session->command);
		if (number == SIGUSR2 || number == SIGCHLD)
			continue;
		// A script's background job inherits SIGINT ignored, and so did the command.
		if (number == SIGINT && session->interrupt_ignored && info.ssi_code != SI_KERNEL)
			number = SIGTERM;
		if (session->command.name)
			command_pass_on(&session->command, number);
		session->interrupted = true;
		// A command may catch Ctrl-C and go on, and then so does the measurement.
		session->stop_asked |= session->site.kind != TARGET_COMMAND || number == SIGTERM ||
				       number == SIGHUP;
	}
	return snapshot;
}

struct session_news session_check(struct session *session)
{
	struct session_news news = {.snapshot = take_signals(session)};
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	news.delay_over = now_ns >= session->delay_end_ns;
	if (news.delay_over)
		session->delay_end_ns = UINT64_MAX;
	news.over = session->stop_asked || session->command.ended || now_ns >= session->end_ns;
	if (news.over || news.delay_over || now_ns >= session->next_look_ns) {
		session->next_look_ns = now_ns + CHECK_EVERY_NS / 2;
		look_at_tasks(session, news.delay_over);
	}
	news.over |= session->targets_gone;
	return news;
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

void session_cpu_time(const struct session *session, uint64_t *user_ns, uint64_t *system_ns)
{
	*user_ns = *system_ns = 0;
	if (session->site.kind == TARGET_COMMAND && session->command.ended &&
	    !session->site.target->delay_ns) {
		*user_ns = timeval_ns(session->command.usage.ru_utime);
		*system_ns = timeval_ns(session->command.usage.ru_stime);
	}
	vec_for(task, &session->watched) {
		*user_ns += task->last.user_ns - task->first.user_ns;
		*system_ns += task->last.system_ns - task->first.system_ns;
	}
}

bool session_command_ended(const struct session *session)
{
	return session->command.ended && !session->interrupted;
}

bool session_interrupted(const struct session *session)
{
	return session->interrupted;
}

int session_finish(struct session *session)
{
	struct command *command = &session->command;
	if (!command->name || command->ended || command->gate >= 0)
		return command->status;
	bool only_timed = session->site.kind != TARGET_COMMAND;
	if (only_timed && !session->interrupted)
		kill(command->pid, SIGTERM);
	else if (!session->interrupted && !command_reap(command))
		notice(session->notices, "no longer measuring; waiting for %s to end",
		       command->name);
	while (!command_reap(command)) {
		poll(&(struct pollfd){.fd = session->signal_fd, .events = POLLIN}, 1, -1);
		take_signals(session);
	}
	return only_timed && !session->interrupted ? 0 : command->status;
}
