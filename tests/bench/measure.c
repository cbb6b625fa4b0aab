// measure FILE COMMAND...: runs the command and writes to FILE, as JSON, its wall time, and the
// CPU time and peak memory of its own process, leaving out any program that it profiles.
#include "base/clock.h"
#include "base/file.h"
#include "sample/procfs.h"

#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define LOOK_EVERY_MS 50

int main(int argc, char **argv)
{
	pid_t pid;
	uint64_t started_ns = clock_ns(CLOCK_MONOTONIC);
	if (argc < 3 || posix_spawnp(&pid, argv[2], NULL, NULL, argv + 2, environ))
		return 127;
	int64_t own_peak_kb = 0;
	struct pollfd ended = {.fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN};
	while (!poll(&ended, 1, LOOK_EVERY_MS)) {
		AUTO_FREE char *status = file_text("/proc/%d/status", pid);
		const char *line = status ? strstr(status, "VmHWM:") : NULL;
		own_peak_kb = line ? strtoll(line + strlen("VmHWM:"), NULL, 10) : own_peak_kb;
	}
	uint64_t wall_ns = clock_ns(CLOCK_MONOTONIC) - started_ns;
	// The clock can be read until the process is reaped.
	clockid_t clock;
	uint64_t cpu_ns = clock_getcpuclockid(pid, &clock) ? 0 : clock_ns(clock);
	int status;
	struct rusage usage;
	wait4(pid, &status, 0, &usage);

	FILE *out = mem_check(fopen(argv[1], "w"));
	fprintf(out, "{\"wall\": %.6f, \"cpu\": %.6f, \"memory\": %ld, \"own_memory\": %ld}\n",
		(double)wall_ns / 1e9, (double)cpu_ns / 1e9, usage.ru_maxrss * 1024,
		own_peak_kb * 1024);
	fclose(out);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
