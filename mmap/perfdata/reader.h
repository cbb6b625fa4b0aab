// Reads perf.data in the order in which the recorder meets records: process records by time, and
// each sample after all those that came before it. Samples stay as in the file, in runs from one
// CPU, so none is sorted or copied.
#pragma once
#include "mmap/perfdata/recording.h"
#include "mmap/trace/trace.h"

struct perf_reader;

// `fd` is borrowed. Reads as far as the first samples.
MUST_USE struct error *perf_reader_open(int fd, struct perf_reader **ret);
void perf_reader_free(struct perf_reader *reader);
DEFINE_AUTO(perf_reader)

// Belongs to the reader. It has at least one event, and `first_ns` is set if there are samples.
struct recording *perf_reader_recording(struct perf_reader *reader);

// The first name that the records read so far give a thread, or NULL.
const char *perf_reader_first_name(const struct perf_reader *reader, uint32_t tid);

// Where records have no times, they get made-up ones that keep their order.
struct perf_visitor {
	void (*process)(void *context, struct process_record *record);
	void (*sample)(void *context, uint32_t event, struct kernel_sample *sample);
	void (*losses)(void *context, const struct trace_losses *losses);
	// No sample from before that time is still to come.
	void (*settle)(void *context, uint64_t time_ns);
	void *context;
};

// So far.
struct perf_state {
	bool cut;	      // Unfinished, cut short or damaged.
	bool out_of_order;    // A pipe had more in flight than can be held.
	size_t missing_parts; // Of a directory.
	uint64_t latest_ns;
	uint64_t aux_bytes, unknown_records; // Skipped.
};

const struct perf_state *perf_reader_state(const struct perf_reader *reader);

// How many bytes of records have been visited, and of how many; 0 if that is unknown.
uint64_t perf_reader_progress(const struct perf_reader *reader, uint64_t *total);

// Damage is noted in the state and is no error.
MUST_USE struct error *perf_reader_read(struct perf_reader *reader,
					const struct perf_visitor *visitor);
