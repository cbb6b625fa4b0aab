// The system calls that a command cannot do without, in a program that needs only the C library.
//
//   least stat COMMAND...   counts the four software events of `prec stat` on a command
//   least list FOLDER       reads the names of the tracepoints under tracefs's events folder
//   least attach PID        opens and connects a sampling counter for each thread and CPU, reads
//                           the threads' names, and closes the counters
#include <dirent.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_CPUS 1024

static int checked(long result)
{
	if (result < 0) {
		perror("least");
		exit(1);
	}
	return (int)result;
}

static int open_counter(struct perf_event_attr attr, pid_t tid, int cpu)
{
	attr.size = sizeof(attr);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.exclude_kernel = geteuid() != 0;
	return checked(syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC));
}

static void count(char **command)
{
	static const uint64_t events[] = {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_CONTEXT_SWITCHES,
					  PERF_COUNT_SW_CPU_MIGRATIONS, PERF_COUNT_SW_PAGE_FAULTS};
	int gate[2], fds[4];
	uint64_t value = 0;
	checked(pipe2(gate, O_CLOEXEC));
	pid_t child = checked(fork());
	if (!child) {
		checked(read(gate[0], &value, 1));
		checked(execvp(command[0], command));
	}
	struct perf_event_attr attr = {.disabled = 1, .inherit = 1, .enable_on_exec = 1};
	for (size_t i = 0; i < 4; i++) {
		attr.config = events[i];
		fds[i] = open_counter(attr, child, -1);
	}
	checked(write(gate[1], &value, 1));
	checked(waitpid(child, NULL, 0));
	for (size_t i = 0; i < 4; i++) {
		checked(read(fds[i], &value, sizeof(value)));
		printf("%ju\n", (uintmax_t)value);
	}
}

static DIR *open_folder(int parent, const char *path)
{
	return fdopendir(checked(openat(parent, path, O_RDONLY | O_DIRECTORY)));
}

static const char *next_folder(DIR *parent)
{
	for (struct dirent *entry; (entry = readdir(parent));) {
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
			return entry->d_name;
	}
	return NULL;
}

static void list(const char *path)
{
	DIR *systems = open_folder(AT_FDCWD, path);
	for (const char *system; (system = next_folder(systems));) {
		DIR *events = open_folder(dirfd(systems), system);
		for (const char *event; (event = next_folder(events));)
			printf("%s:%s\n", system, event);
		closedir(events);
	}
	closedir(systems);
}

static void attach(const char *pid)
{
	struct rlimit files;
	checked(getrlimit(RLIMIT_NOFILE, &files));
	files.rlim_cur = files.rlim_max;
	checked(setrlimit(RLIMIT_NOFILE, &files));
	struct perf_event_attr attr = {.config = PERF_COUNT_SW_CPU_CLOCK,
				       .sample_period = 250000,
				       .inherit = 1,
				       .mmap = 1,
				       .comm = 1,
				       .task = 1};
	int rings[MOST_CPUS], cpus = checked(sysconf(_SC_NPROCESSORS_CONF));
	char path[64];
	snprintf(path, sizeof(path), "/proc/%s/task", pid);
	DIR *threads = open_folder(AT_FDCWD, path);
	for (int cpu = 0; cpu < cpus && cpu < MOST_CPUS; cpu++) {
		rings[cpu] = open_counter((struct perf_event_attr){.config = PERF_COUNT_SW_DUMMY},
					  0, cpu);
		checked(-(mmap(NULL, 129 * (size_t)getpagesize(), PROT_READ | PROT_WRITE,
			       MAP_SHARED, rings[cpu], 0) == MAP_FAILED));
	}
	for (const char *tid; (tid = next_folder(threads));) {
		for (int cpu = 0; cpu < cpus && cpu < MOST_CPUS; cpu++)
			checked(ioctl(open_counter(attr, (pid_t)strtol(tid, NULL, 10), cpu),
				      PERF_EVENT_IOC_SET_OUTPUT, rings[cpu]));
		snprintf(path, sizeof(path), "%.20s/comm", tid);
		int name = checked(openat(dirfd(threads), path, O_RDONLY));
		checked(read(name, path, sizeof(path)));
		close(name);
	}
	closedir(threads);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	if (!strcmp(argv[1], "stat"))
		count(argv + 2);
	else if (!strcmp(argv[1], "list"))
		list(argv[2]);
	else
		attach(argv[2]);
	return 0;
}
