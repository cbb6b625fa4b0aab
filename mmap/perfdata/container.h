// Opens the forms that perf.data takes: a file with sections, a stream in pipe mode, or the
// directory of --threads. It finds where the records are and reads the rest.
#pragma once
#include "mmap/perfdata/recording.h"
#include "mmap/perfdata/source.h"

// Whether a descriptor holds one of these. It takes nothing from a pipe, but waits for its first
// bytes.
bool is_perf_data(int fd);

struct record_run {
	struct source source; // The container owns its descriptor.
	uint64_t start, end;
};

// Zeroed means empty.
struct container {
	VEC(struct record_run) runs;
	bool cut; // perf did not finish it, or some of it is gone.
};

// `fd` is borrowed. Free the container after a failure too.
MUST_USE struct error *container_open(struct container *container, int fd,
				      struct recording *recording);
void container_free(struct container *container);

// Whether writing to `path` would change what is read from a directory of perf record --threads.
bool container_includes(const char *directory, const char *path);
