// Keeps struct tasks up to date from the rings of process records, and from /proc where those say
// nothing. Thread-safe: whoever is about to resolve samples catches up first.
#pragma once
#include "sample/counters/rings.h"
#include "sample/tasks/tasks.h"

// Sees each fork as it is applied, under the feed's lock.
struct fork_listener {
	void (*forked)(void *context, const struct process_record *fork);
	void *context;
};

struct feed;

// The arguments must outlive it. `tracker` is the counter that writes the records.
struct feed *feed_new(const struct rings *rings, const struct perf_event_attr *tracker,
		      struct tasks *tasks);
void feed_free(struct feed *feed);

// A zeroed listener removes the last.
void feed_listen(struct feed *feed, struct fork_listener listener);

enum feed_pace {
	FEED_CALM,
	FEED_BUSY,    // A ring was filling, so come back soon.
	FEED_STALLED, // Nothing was applied, as nothing has been forgotten for too long.
};

// Applies every record that a sample published before the call can depend on.
enum feed_pace feed_catch_up(struct feed *feed);
// Whether tasks_expire() should run soon, lest the feed stall; and the word that it has.
bool feed_is_crowded(const struct feed *feed);
void feed_expired(struct feed *feed);

// Reads from /proc what is unknown about a thread.
void feed_discover(struct feed *feed, const struct thread_view *thread);
void feed_discover_thread(struct feed *feed, uint32_t pid, uint32_t tid);
// The same for all known threads, if records have been lost since the last call.
void feed_recover(struct feed *feed);

// Records since that time may be missing, though no ring has overflowed.
void feed_admit_gap(struct feed *feed, uint64_t from_ns);

// The records that the kernel has said it dropped.
uint64_t feed_lost(const struct feed *feed);
