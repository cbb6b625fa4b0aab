// jit map|late-map|dump|none|exec: runs generated code at one address, for 300 ms of CPU time as
// `first` and then for 100 ms as `second`. A late map is written at exit and knows only `first`.
// With exec it writes a map and then becomes `jit none`. Prints its pid.
#include "../work.h"
#include "dump_records.h"

#include <inttypes.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __x86_64__
static const uint8_t count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
static const uint32_t count_down[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif

static FILE *open_log(bool is_dump)
{
	char path[64];
	snprintf(path, sizeof(path), is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
	FILE *log = fopen(path, "w+");
	if (!log)
		exit(1);
	if (is_dump) {
		dump_header(log, 0);
		fflush(log);
		// This mapping is how a runtime tells a profiler about the file.
		if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(log), 0) ==
		    MAP_FAILED)
			exit(1);
	}
	return log;
}

static void announce(FILE *log, bool is_dump, void *code, const char *name)
{
	if (!log)
		return;
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	if (is_dump)
		dump_load(log, (uint64_t)(now.tv_sec * 1000000000 + now.tv_nsec), (uintptr_t)code,
			  sizeof(count_down), name);
	else
		fprintf(log, "%" PRIxPTR " %zx %s\n", (uintptr_t)code, sizeof(count_down), name);
	fflush(log);
}

static void run(void *code, double ms)
{
	for (double until = thread_cpu_ms() + ms; thread_cpu_ms() < until;)
		((void (*)(uint64_t))code)(1000000);
}

int main(int argc, char **argv)
{
	// The same address before and after an exec.
	char *code = mmap((void *)0x10000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (argc != 2 || code == MAP_FAILED)
		return 1;
	memcpy(code, count_down, sizeof(count_down));
	__builtin___clear_cache(code, code + sizeof(count_down));
	printf("%d", getpid());

	bool is_dump = !strcmp(argv[1], "dump");
	bool execs = !strcmp(argv[1], "exec");
	FILE *log = is_dump || execs || !strcmp(argv[1], "map") ? open_log(is_dump) : NULL;
	announce(log, is_dump, code, "first");
	run(code, 300);
	announce(log, is_dump, code, "second");
	run(code, 100);
	if (!strcmp(argv[1], "late-map"))
		announce(open_log(false), false, code, "first");
	return execs ? execl(argv[0], argv[0], "none", NULL) : 0;
}
