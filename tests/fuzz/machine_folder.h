// A temporary folder for a fuzzer's made-up machine, removed at exit.
#pragma once
#include "tests/parse/machine.h"

#include <ftw.h>

static char machine_root[] = "/tmp/prec-fuzz-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static void remove_machine(void)
{
	nftw(machine_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static const char *server_folder(void)
{
	static bool made;
	if (!made) {
		made = true;
		if (!mkdtemp(machine_root))
			abort();
		atexit(remove_machine);
		make_server(machine_root);
	}
	return machine_root;
}
