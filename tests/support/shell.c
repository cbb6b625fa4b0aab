#include "tests/support/shell.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>

#define NOBODY 65534

// Each test has a process of its own.
static char scratch[] = "/tmp/prec-test-XXXXXX";
static bool drop_privileges;
static VEC(pid_t) process_groups;
static VEC(void *) allocations;
static VEC(json_object *) documents;

void *until_test_end(void *allocated)
{
	vec_push(&allocations, allocated);
	return allocated;
}

static void set_path(const char *variable, const char *folder, const char *name)
{
	setenv(variable, until_test_end(str_printf("%s/%s", folder, name)), true);
}

void scratch_enter(void)
{
	cr_assert(getenv("PREC") && getenv("SOURCE"), "run the tests with `make test`");
	cr_assert(mkdtemp(scratch) && !chdir(scratch));
	set_path("SHARED", getenv("SOURCE"), "../shared");
	// rustup finds its toolchains from HOME.
	if (!getenv("RUSTUP_HOME") && getenv("HOME"))
		set_path("RUSTUP_HOME", getenv("HOME"), ".rustup");
	setenv("HOME", scratch, true);
	set_path("XDG_CONFIG_HOME", scratch, ".config");
	set_path("XDG_CACHE_HOME", scratch, ".cache");
	unsetenv("DEBUGINFOD_URLS");
	unsetenv("SUDO_UID");
}

void scratch_leave(void)
{
	drop_privileges = false;
	vec_for(group, &process_groups)
		kill(-*group, SIGKILL);
	shell("cd / && chmod -R u+rwX %s; rm -rf %s", scratch, scratch);
	vec_for(group, &process_groups)
		waitpid(*group, NULL, 0);
	vec_for(document, &documents)
		json_object_put(*document);
	vec_for(allocation, &allocations)
		free(*allocation);
}

static const char *read_back(FILE *file)
{
	AUTO_FREE char *path = str_printf("/proc/self/fd/%d", fileno(file));
	struct buffer content = {};
	cr_assert(!failed(file_read(path, 1 << 30, &content)));
	fclose(file);
	return until_test_end(content.items);
}

static void exec_shell(const char *command, int out, int err)
{
	setpgid(0, 0);
	dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	dup2(out, STDOUT_FILENO);
	dup2(err, STDERR_FILENO);
	closefrom(STDERR_FILENO + 1);
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	for (int number = 1; number < SIGRTMIN; number++)
		signal(number, SIG_DFL);
	if (!drop_privileges || (!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY)))
		execl("/bin/bash", "bash", "-c", command, NULL);
	_exit(127);
}

__attribute__((format(printf, 2, 0))) static struct outcome
run(bool must_succeed, const char *format, va_list arguments)
{
	char *command;
	cr_assert(vasprintf(&command, format, arguments) >= 0);
	until_test_end(command);
	FILE *out = mem_check(tmpfile()), *err = mem_check(tmpfile());
	pid_t pid = fork();
	cr_assert(pid >= 0);
	if (!pid)
		exec_shell(command, fileno(out), fileno(err));
	vec_push(&process_groups, pid);

	// The shell stays a zombie until the test ends, so that its group's id cannot be reused.
	siginfo_t end = {};
	cr_assert(!TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &end, WEXITED | WNOWAIT)));
	struct outcome outcome = {end.si_status + (end.si_code == CLD_EXITED ? 0 : 128),
				  read_back(out), read_back(err)};
	assert_lacks(outcome.err, "Sanitizer:");
	assert_lacks(outcome.err, "runtime error:");
	cr_assert(!must_succeed || !outcome.status, "status %d from: %s\n%s%s", outcome.status,
		  command, outcome.out, outcome.err);
	return outcome;
}

#define RUN_FORMATTED(must_succeed, format)                                      \
	({                                                                       \
		va_list arguments_;                                              \
		va_start(arguments_, format);                                    \
		struct outcome outcome_ = run(must_succeed, format, arguments_); \
		va_end(arguments_);                                              \
		outcome_;                                                        \
	})

struct outcome shell(const char *format, ...)
{
	return RUN_FORMATTED(false, format);
}

struct outcome shell_ok(const char *format, ...)
{
	return RUN_FORMATTED(true, format);
}

json_object *shell_json(const char *format, ...)
{
	const char *text = RUN_FORMATTED(true, format).out;
	json_tokener *tokener = json_tokener_new();
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	json_object *document = json_tokener_parse_ex(tokener, text, (int)strlen(text) + 1);
	json_tokener_free(tokener);
	cr_assert(document, "not JSON:\n%s", text);
	vec_push(&documents, document);
	return document;
}

void need_program(const char *name)
{
	if (shell("command -v %s", name).status)
		cr_skip_test("%s is not installed", name);
}

void need_root(void)
{
	if (geteuid())
		cr_skip_test("needs root");
}

const char *need_shared(const char *path)
{
	const char *full = until_test_end(str_printf("%s/%s", getenv("SHARED"), path));
	if (access(full, R_OK))
		cr_skip_test("%s is missing", full);
	return full;
}

void become_ordinary_user(void)
{
	if (geteuid())
		return;
	shell_ok("mkdir .bin && cp \"$PREC\" \"$WORKLOADS\"/* .bin && chown -R %d:%d .", NOBODY,
		 NOBODY);
	set_path("PREC", scratch, ".bin/prec");
	set_path("WORKLOADS", scratch, ".bin");
	drop_privileges = true;
}
