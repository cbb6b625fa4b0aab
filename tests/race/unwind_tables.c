// Threads share more unwind tables than the memory budget holds, so that tables are dropped and
// loaded again while others are in use. Each must go on giving the same rules.
#include "base/clock.h"
#include "sample/unwind/table.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#ifdef __aarch64__
#define ARCH arch_arm64
#else
#define ARCH arch_x86_64
#endif

#define TABLES 400
#define THREADS 3

static struct code_file library = {.kind = CODE_ELF, .serial = 1, .path = "libc.so.6"};
static struct unwind_table *tables[TABLES];
static uint64_t function_offset;

static void use_tables(size_t first, size_t count)
{
	for (size_t i = first; i < first + count; i++) {
		struct rule rule = {.kind = RULE_DEFERRED};
		for (size_t turn = i; rule.kind == RULE_DEFERRED; turn++)
			rule = table_rule(tables[i], &ARCH, function_offset, true, turn % 8, NULL);
		if (!rule.from_cfi || rule.kind != RULE_FROM_SP)
			abort();
	}
}

static void *run(void *unused)
{
	use_tables(0, TABLES / 2);
	usleep(1200000); // Long enough for those to count as idle.
	use_tables(TABLES / 2, TABLES / 2);
	use_tables(0, TABLES / 2);
	return unused;
}

int main(void)
{
	Dl_info found;
	struct stat status;
	void *function = dlsym(RTLD_DEFAULT, "gnu_get_libc_version");
	if (!dladdr(function, &found) || (library.fd = open(found.dli_fname, O_RDONLY)) < 0 ||
	    fstat(library.fd, &status))
		return 1;
	library.fd_size = (uint64_t)status.st_size;
	library.fd_modified_ns = timespec_ns(status.st_mtim);
	function_offset = (uintptr_t)function - (uintptr_t)found.dli_fbase;
	for (size_t i = 0; i < TABLES; i++)
		tables[i] = unwind_table_new(&library);

	pthread_t threads[THREADS];
	for (size_t i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, run, NULL);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (size_t i = 0; i < TABLES; i++)
		unwind_table_free(tables[i]);
	return 0;
}
