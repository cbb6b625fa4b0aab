// The writer's thread: empties the readers' queues into the trace, writes a block twice a second,
// and lets go of the tasks and files that no sample can need any more.
#pragma once
#include "sample/recorder/reader.h"

// Saves a copy of the trace, on a thread of its own. The snapshot is borrowed.
struct snapshot_hook {
	void (*save)(void *context, struct trace_snapshot *snapshot);
	void *context;
};

struct reader_list {
	struct reader **items;
	size_t len, capacity;
};

struct collector;

// The arguments must outlive it. The writer is the thread's from start to stop.
MUST_USE struct error *collector_new(const struct reader_context *context,
				     const struct reader_list *readers, struct trace_writer *writer,
				     struct snapshot_hook snapshot, struct collector **ret);
void collector_free(struct collector *collector);

MUST_USE struct error *collector_start(struct collector *collector);
// One turn of that thread's main work, for a caller that stands in for it. Gives the time up to
// which everything has now been taken.
uint64_t collector_drain(struct collector *collector);

// For wall time: these threads existed when sampling began.
void collector_presume_blocked(struct collector *collector, const struct thread_list *threads,
			       uint64_t time_ns);
// The counters' own totals, which include losses that no record tells of. None may shrink.
void collector_set_read_losses(struct collector *collector, struct trace_losses losses);
// Carried out once everything up to now has been written, and the last one saved.
void collector_ask_snapshot(struct collector *collector);

struct recording_progress {
	uint64_t elapsed_ns, samples, bytes, lost, lost_process_records;
};

// Leaves `elapsed_ns` at 0.
struct recording_progress collector_progress(const struct collector *collector);
// Changes as long as samples are being taken from the queues, or a snapshot is being saved.
uint64_t collector_steps(const struct collector *collector);
bool collector_failed(const struct collector *collector);

// After the readers have finished. Writes the rest and the ending, and gives the first error
// there was.
MUST_USE struct error *collector_finish(struct collector *collector,
					const struct trace_ending *ending);
