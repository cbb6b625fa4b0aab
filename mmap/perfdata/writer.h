// Writes perf.data: a file with sections where it can seek, else a stream in pipe mode. Failed
// writes are left in the stream's error flag.
#pragma once
#include "base/buffer.h"
#include "mmap/record.h"
#include "mmap/trace/trace.h"

#include <stdio.h>

// Set the first three members and leave the rest zeroed.
struct perf_writer {
	FILE *file;
	const struct trace_info *info; // The machine, and the events to write.
	bool has_cpus;

	bool is_pipe;
	uint64_t data_size, round_start;
	struct buffer record, build_ids;
};

void perf_writer_start(struct perf_writer *writer);

// Records come in time order. A mapping, a fork or a new name.
void perf_writer_add_process(struct perf_writer *writer, const struct process_record *process);
// The origin's id is the event's position. What the event has no use for is left out, and so is
// the end of a chain that does not fit a record.
void perf_writer_add_sample(struct perf_writer *writer, const struct kernel_sample *sample);
void perf_writer_add_lost(struct perf_writer *writer, uint64_t samples, uint64_t time_ns);
// Once for each file that a mapping names by build id.
void perf_writer_list_file(struct perf_writer *writer, const char *path, bool in_kernel,
			   const struct build_id *id);

// Also frees what the writer holds.
void perf_writer_finish(struct perf_writer *writer);
