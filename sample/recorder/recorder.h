// Joins counters, readers and the writer into one recording.
#pragma once
#include "parse/metric.h"
#include "sample/recorder/collector.h"

// What it points to must outlive the recorder.
struct recorder_options {
	const struct event_list *events;
	const struct metric_list *metrics;
	struct sampling sampling;
	size_t kernel_ring_size; // For each CPU's samples: a power of two of pages, or 0.
	uint64_t file_ring_size; // Or 0.
	char *const *own_command;
	const struct namer *namer;
	const struct notices *notices;
	struct snapshot_hook snapshot; // Without one, SIGUSR2 does nothing.

	// May be NULL. Called ten times a second; returning false ends the recording.
	bool (*tick)(void *context, const struct recording_progress *progress);
	void *tick_context;

	// May be NULL. Called if a signal has asked for the end and the trace's file takes nothing
	// more. Threads are still stuck on that file, so it must end the process.
	void (*abandon)(struct session *session, struct error *why);
};

struct recorder;

// Opens the counters, and starts the trace in `fd`, as for trace_writer_open().
MUST_USE struct error *recorder_open(const struct recorder_options *options,
				     struct session *session, int fd, struct recorder **ret);
void recorder_free(struct recorder *recorder);
DEFINE_AUTO(recorder)

// Starts sampling and then the session.
MUST_USE struct error *recorder_start(struct recorder *recorder);

// Records until the session is over or the trace cannot be written, and finishes the trace.
MUST_USE struct error *recorder_run(struct recorder *recorder, struct recording_progress *ret);
