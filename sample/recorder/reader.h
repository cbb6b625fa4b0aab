// Drains one CPU's ring of samples into its queue. A quiet ring is drained by the recorder's own
// thread; once it starts to fill, the reader gets a thread of its own.
#pragma once
#include "mmap/queue.h"
#include "sample/counters/plan.h"
#include "sample/recorder/feed.h"

// Shared by all readers, and must outlive them.
struct reader_context {
	const struct plan *plan;
	struct tasks *tasks;
	struct feed *feed;
	struct rule_pool *rules;
	bool attached; // A thread may have the same counter twice.
	size_t queue_size;
	uint64_t nap_ns;	     // For so long a ring can go unwatched.
	int wake_writer_fd, stop_fd; // Event descriptors.
	bool real_time;		     // The readers' threads are to have that priority.
};

struct reader;

struct reader *reader_new(const struct reader_context *context, int cpu,
			  const struct owned_ring *ring);
// After reader_finish(), if it has a thread.
void reader_free(struct reader *reader);

// These four are for the recorder's thread.
void reader_add_counter(struct reader *reader, uint64_t id, size_t planned);
// Does nothing if the reader has a thread. False if some records have to wait.
bool reader_drain(struct reader *reader);
// False if no thread could be had, so that the caller must go on draining.
bool reader_start_thread(struct reader *reader);
// After `stop_fd` has been signalled: returns once the ring is empty.
void reader_finish(struct reader *reader);

// The rest is for any thread.
struct queue *reader_queue(const struct reader *reader);
// All that was published before this time is in the queue.
uint64_t reader_settled_ns(const struct reader *reader);
// Adds the totals so far.
void reader_add_losses(const struct reader *reader, struct trace_losses *losses);
// Whether the ring has ever been too full for a record.
bool reader_ring_filled(const struct reader *reader);
// Whether some thread was counted twice, which its samples were not.
bool reader_saw_twins(const struct reader *reader);
