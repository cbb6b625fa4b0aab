// Turns a perf.data file into a trace, by passing its records through the recorder's own address
// spaces, unwinder and writer.
#pragma once
#include "sample/replay/recorded_code.h"

struct replay_options {
	const char *name; // Of the input, for messages.
	const struct namer *namer;
	binary_search *search;
	const char *symfs; // Or NULL.
	const struct notices *notices;
	bool short_lived; // The trace is read once, so its size matters little.
	void (*progress)(void *context, uint64_t bytes_read, uint64_t total); // Or NULL.
	void *progress_context;
};

struct replay_result {
	uint64_t samples, bytes;
	bool cut; // The input was incomplete.
};

// Both descriptors are borrowed; `output` is as for trace_writer_open(). As every mapped binary is
// held open, it raises the process's limit on descriptors.
MUST_USE struct error *replay_perf_data(int input, int output, const struct replay_options *options,
					struct replay_result *ret);
