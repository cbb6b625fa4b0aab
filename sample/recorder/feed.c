#include "sample/recorder/feed.h"

#include "sample/lock.h"

#include <stdatomic.h>

// A mapping with the longest path, and the loss record that may precede it.
#define LARGEST_RECORD (PATH_MAX + 256)
// While the writer is stuck nothing can be forgotten. This bounds the memory that costs.
#define MOST_UNEXPIRED 65536

#define UNSETTLED UINT64_MAX

struct waiting_record {
	struct process_record record;
	size_t text_at; // In `texts`, which moves as it grows.
};

struct feed {
	pthread_mutex_t lock;
	const struct rings *rings;
	const struct perf_event_attr *tracker;
	struct tasks *tasks;
	struct fork_listener listener;
	VEC(struct waiting_record) waiting;
	struct buffer texts;
	uint64_t *last_seen_ns; // For each ring.
	uint64_t gap_from_ns;	// Of a gap that has yet to be marked, or FOREVER.
	_Atomic uint64_t lost, unexpired;
	// The sum of the rings' heads when nothing was last left to do, or UNSETTLED.
	_Atomic uint64_t settled_heads;
	_Atomic bool needs_recovery;
};

struct feed *feed_new(const struct rings *rings, const struct perf_event_attr *tracker,
		      struct tasks *tasks)
{
	struct feed *feed = NEW(struct feed);
	pthread_mutex_init(&feed->lock, NULL);
	feed->rings = rings;
	feed->tracker = tracker;
	feed->tasks = tasks;
	feed->gap_from_ns = FOREVER;
	feed->last_seen_ns = mem_alloc(rings->len, sizeof(*feed->last_seen_ns));
	return feed;
}

void feed_free(struct feed *feed)
{
	if (!feed)
		return;
	vec_free(&feed->waiting);
	buffer_free(&feed->texts);
	free(feed->last_seen_ns);
	free(feed);
}

void feed_listen(struct feed *feed, struct fork_listener listener)
{
	HOLD(&feed->lock);
	feed->listener = listener;
}

// Returns how full the ring has been.
static size_t take_ring(struct feed *feed, struct ring *ring, uint64_t *last_seen_ns)
{
	if (!ring_begin(ring))
		return 0;
	for (const struct perf_event_header *header; (header = ring_peek(ring));
	     ring_advance(ring, header)) {
		struct process_record record;
		if (header->type == PERF_RECORD_LOST)
			feed->lost += decode_lost(header);
		if (!decode_process_record(feed->tracker, header, &record))
			continue;
		*last_seen_ns = record.time_ns;
		vec_push(&feed->waiting, (struct waiting_record){record, feed->texts.len});
		buffer_add(&feed->texts, record.text, strlen(record.text) + 1);
	}
	return ring_release(ring);
}

static int compare_waiting(const void *first, const void *second)
{
	const struct waiting_record *a = first, *b = second;
	return COMPARE(a->record.time_ns, b->record.time_ns) ?: COMPARE(a->text_at, b->text_at);
}

static void apply_until(struct feed *feed, uint64_t until_ns)
{
	size_t count = 0;
	for (; count < feed->waiting.len && feed->waiting.items[count].record.time_ns <= until_ns;
	     count++) {
		struct process_record *record = &feed->waiting.items[count].record;
		record->text = feed->texts.items + feed->waiting.items[count].text_at;
		tasks_apply(feed->tasks, record);
		if (record->change == PROCESS_FORK && feed->listener.forked)
			feed->listener.forked(feed->listener.context, record);
	}
	if (!count)
		return;
	feed->unexpired += count;
	feed->waiting.len -= count;
	memmove(feed->waiting.items, feed->waiting.items + count,
		feed->waiting.len * sizeof(*feed->waiting.items));

	if (!feed->waiting.len) {
		feed->texts.len = 0;
		return;
	}
	AUTO_BUFFER old = TAKE_AS(feed->texts, (struct buffer){});
	vec_for(waiting, &feed->waiting) {
		const char *text = old.items + waiting->text_at;
		waiting->text_at = feed->texts.len;
		buffer_add(&feed->texts, text, strlen(text) + 1);
	}
}

// Heads only rise, so their sum is the same only if each is.
static bool is_settled(const struct feed *feed)
{
	uint64_t settled_heads = feed->settled_heads, heads = 0;
	vec_for(cpu, feed->rings)
		heads += ring_head(cpu->processes.ring);
	return heads == settled_heads;
}

enum feed_pace feed_catch_up(struct feed *feed)
{
	// Every reader comes by before each pass, and mostly there is no news.
	if (is_settled(feed))
		return FEED_CALM;
	HOLD(&feed->lock);
	if (feed->unexpired > MOST_UNEXPIRED)
		return FEED_STALLED;
	// A record stamped after this may depend on one in a ring that we had already passed, so it
	// waits for the next round. No sample that is published by now can depend on it.
	uint64_t now_ns = sample_clock_ns(), gap_from_ns = TAKE_AS(feed->gap_from_ns, FOREVER);
	enum feed_pace pace = FEED_CALM;
	uint64_t heads = 0;
	for (size_t i = 0; i < feed->rings->len; i++) {
		struct ring *ring = feed->rings->items[i].processes.ring;
		size_t held = take_ring(feed, ring, &feed->last_seen_ns[i]);
		heads += ring_passed(ring);
		// The kernel tells of a loss only with the next record, which may never come.
		if (held + LARGEST_RECORD > ring_size(ring))
			gap_from_ns = MIN(gap_from_ns, feed->last_seen_ns[i]);
		if (held > ring_size(ring) / 8)
			pace = FEED_BUSY;
	}
	vec_sort(&feed->waiting, compare_waiting);
	if (gap_from_ns != FOREVER) {
		uint64_t gap_until_ns = sample_clock_ns();
		apply_until(feed, MIN(gap_from_ns, now_ns));
		tasks_mark_gap(feed->tasks, gap_from_ns, gap_until_ns);
		feed->needs_recovery = true;
	}
	apply_until(feed, now_ns);
	feed->settled_heads = feed->waiting.len ? UNSETTLED : heads;
	return pace;
}

bool feed_is_crowded(const struct feed *feed)
{
	return feed->unexpired > MOST_UNEXPIRED / 4;
}

void feed_expired(struct feed *feed)
{
	feed->unexpired = 0;
}

void feed_discover(struct feed *feed, const struct thread_view *thread)
{
	uint32_t pid = thread->thread.pid, tid = thread->thread.tid;
	if (thread->needs_name) {
		char name[PROC_NAME_SIZE];
		bool alive = proc_thread_name(pid, tid, name);
		tasks_fill_name(feed->tasks, pid, tid, alive ? name : NULL);
	}
	if (!thread->needs_maps)
		return;
	CLEANUP(proc_maps_free) struct proc_maps maps = {};
	proc_maps_read(pid, tid, &maps);
	// A thread that has exited shows none, though its process lives on.
	AUTO_FREE_VEC struct id_list others = {};
	if (!maps.records.len)
		proc_list_threads(pid, &others);
	for (size_t i = 0; i < others.len && !maps.records.len; i++)
		proc_maps_read(pid, others.items[i], &maps);
	if (feed_catch_up(feed) != FEED_STALLED)
		tasks_fill_maps(feed->tasks, pid, thread->process, &maps);
}

void feed_discover_thread(struct feed *feed, uint32_t pid, uint32_t tid)
{
	struct thread_view view;
	tasks_find_thread(feed->tasks, pid, tid, FOREVER, &view);
	feed_discover(feed, &view);
}

void feed_recover(struct feed *feed)
{
	if (!atomic_exchange(&feed->needs_recovery, false))
		return;
	AUTO_FREE_VEC struct thread_list threads = {};
	tasks_list_living(feed->tasks, &threads);
	vec_for(thread, &threads)
		feed_discover_thread(feed, thread->pid, thread->tid);
}

void feed_admit_gap(struct feed *feed, uint64_t from_ns)
{
	HOLD(&feed->lock);
	feed->gap_from_ns = MIN(feed->gap_from_ns, from_ns);
	feed->settled_heads = UNSETTLED;
}

uint64_t feed_lost(const struct feed *feed)
{
	return feed->lost;
}
