// A temporary folder for a fuzzer's made-up machine, removed at exit.
#pragma once
#include "tests/parse/machine.h"

#include <ftw.h>

static char machine_root[] = "/dev/shm/prec-fuzz-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static void remove_machine(void)
{
	nftw(machine_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

// `make` fills it on the first call.
static const char *machine_folder(void (*make)(const char *root))
{
	static bool made;
	if (!made) {
		made = true;
		if (!mkdtemp(machine_root))
			abort();
		atexit(remove_machine);
		// Suggesting a name looks at every vendor name, and this CPU has few.
		setenv("LIBPFM_FORCE_PMU", "amd64_k7", 1);
		make(machine_root);
	}
	return machine_root;
}
