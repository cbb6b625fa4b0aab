#include "sample/target/command.h"

#include "base/clock.h"
#include "base/text.h"
#include "sample/procfs.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

// A signal to a group reaches its members one after the other.
#define GROUP_SIGNAL_SPREAD_NS (20 * NS_PER_MS)

// Forks with a socket between the two. Each side gets its end.
static pid_t fork_with_line(int *line)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -1;
	pid_t pid = fork();
	int errnum = errno;
	close(ends[pid != 0]);
	*line = ends[pid == 0];
	errno = errnum;
	return pid;
}

static void send_number(int line, int number)
{
	send(line, &number, sizeof(number), MSG_NOSIGNAL);
}

static bool receive_number(int line, int *number)
{
	return TEMP_FAILURE_RETRY(recv(line, number, sizeof(*number), 0)) == sizeof(*number);
}

_Noreturn static void run_when_told(int gate, char **argv, bool stdout_to_stderr)
{
	int go;
	if (!receive_number(gate, &go))
		_exit(125);
	if (stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	execvp(argv[0], argv);
	int errnum = errno;
	send_number(gate, errnum);
	_exit(errnum == ENOENT ? 127 : 126);
}

// Nothing in a signal says whether it was sent to us or to our whole process group, in which case
// the command has it too. This second member of the group can tell.
_Noreturn static void bear_witness(int line, const sigset_t *taken)
{
	sigprocmask(SIG_BLOCK, taken, NULL);
	// Under our name, it would be signalled by pkill and look like a member of a signalled
	// group.
	prctl(PR_SET_NAME, "signal-witness");
	struct proc_stat self;
	if (proc_stat((uint32_t)getpid(), true, &self) && self.arguments_start)
		memset((void *)self.arguments_start, 0, self.arguments_end - self.arguments_start);
	dup2(line, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);

	for (int number; receive_number(STDIN_FILENO, &number);) {
		sigset_t asked;
		sigemptyset(&asked);
		sigaddset(&asked, number);
		send_number(STDIN_FILENO,
			    sigtimedwait(&asked, NULL,
					 &(struct timespec){.tv_nsec = GROUP_SIGNAL_SPREAD_NS}));
	}
	_exit(0);
}

struct error *command_fork(struct command *command, char **argv, bool stdout_to_stderr,
			   const sigset_t *taken)
{
	*command = (struct command){.name = argv[0], .gate = -1, .witness_line = -1};
	command->pid = fork_with_line(&command->gate);
	if (!command->pid)
		run_when_told(command->gate, argv, stdout_to_stderr);
	// If it was inherited as ignored, the command's status would be thrown away.
	signal(SIGCHLD, SIG_DFL);
	command->witness = command->pid < 0 ? -1 : fork_with_line(&command->witness_line);
	if (!command->witness)
		bear_witness(command->witness_line, taken);
	return command->witness < 0 ? error_os(errno, "cannot start a process for %s", argv[0])
				    : NULL;
}

static bool wait_for(struct command *command, int flags)
{
	int status;
	if (command->ended ||
	    TEMP_FAILURE_RETRY(wait4(command->pid, &status, flags, &command->usage)) <= 0)
		return command->ended;
	command->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	return command->ended = true;
}

bool command_exists(const char *name)
{
	if (!*name || strchr(name, '/'))
		return !access(name, X_OK);
	AUTO_FREE char *path = str_copy(getenv("PATH") ?: "");
	for (char *rest = path, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *file = str_printf("%s/%s", *folder ? folder : ".", name);
		if (!access(file, X_OK))
			return true;
	}
	return false;
}

static struct error *cannot_run(const char *name, int errnum)
{
	if (errnum == ENOENT && command_exists(name))
		return error_hint(
			error_new("cannot run %s: its interpreter is missing", name),
			"check a script's #! line, also for a DOS line ending; for a binary, `readelf -l` names its loader");
	if (errnum == ENOENT && !strchr(name, '/'))
		return error_hint(error_new("cannot run %s: command not found", name),
				  "check its spelling and PATH; a program in this folder is ./%s",
				  name);
	struct error *error = error_os(errnum, "cannot run %s", name);
	if (errnum == EACCES)
		return error_hint(
			error,
			"it must be a file that you may execute (chmod +x), on a file system without noexec");
	return error;
}

struct error *command_exec(struct command *command)
{
	// A successful exec closes the other end.
	AUTO_CLOSE int gate = TAKE_FD(command->gate);
	int errnum;
	send_number(gate, 0);
	if (!receive_number(gate, &errnum))
		return NULL;
	wait_for(command, 0);
	return cannot_run(command->name, errnum);
}

void command_pass_on(struct command *command, int number)
{
	int witnessed = 0;
	send_number(command->witness_line, number);
	receive_number(command->witness_line, &witnessed);
	if (!command->ended && (witnessed != number || getpgid(command->pid) != getpgrp()))
		kill(command->pid, number);
}

bool command_reap(struct command *command)
{
	return wait_for(command, WNOHANG);
}

void command_free(struct command *command)
{
	if (command->witness > 0) {
		kill(command->witness, SIGKILL);
		waitpid(command->witness, NULL, 0);
	}
	close_guard(&command->witness_line);
	close_guard(&command->gate);
	if (command->pid > 0 && command->gate >= 0)
		wait_for(command, 0);
}
