#include "sample/recorder/reader.h"

#include "base/clock.h"
#include "base/table.h"
#include "sample/lock.h"
#include "sample/machine.h"
#include "sample/recorder/entry.h"
#include "sample/recorder/urgency.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#define IDLE_WAIT_MS 100
#define FULL_QUEUE_WAIT_MS 1
#define LARGEST_RECORD_BUT_STACK 16384
#define FEWEST_STREAMS_TO_PRUNE 1024

// What one thread has had from one counter on this CPU.
struct stream_key {
	uint32_t tid, planned;
};

struct stream {
	uint64_t born_ns, id, value;
};

DEFINE_TABLE(stream_table, struct stream_key, struct stream)
DEFINE_TABLE(counter_table, uint64_t, uint32_t)

struct reader {
	const struct reader_context *context;
	struct owned_ring ring;
	uint16_t cpu;
	struct queue *queue;
	struct resolver *resolver;
	struct counter_table counters;
	struct stream_table streams;
	size_t prune_at;
	struct throttle throttle;
	bool shedding;
	uint64_t looked_ns, exits_seen; // When it last chose how to wait.

	pthread_t thread;
	bool has_thread;
	pthread_mutex_t lock; // For `new_counters`.
	VEC(struct counter_table_entry) new_counters;

	_Atomic uint64_t settled_ns, lost, throttles, throttled_ns;
	_Atomic bool saw_twins, ring_filled;
};

static void discover(void *feed, const struct thread_view *thread)
{
	feed_discover(feed, thread);
}

struct reader *reader_new(const struct reader_context *context, int cpu,
			  const struct owned_ring *ring)
{
	struct reader *reader = NEW(struct reader);
	reader->context = context;
	reader->ring = *ring;
	reader->cpu = (uint16_t)cpu;
	reader->queue = queue_new(context->queue_size);
	reader->resolver = resolver_new(context->tasks, context->rules, NATIVE_MACHINE,
					(struct resolver_hooks){discover, context->feed});
	pthread_mutex_init(&reader->lock, NULL);
	return reader;
}

void reader_free(struct reader *reader)
{
	queue_free(reader->queue);
	resolver_free(reader->resolver);
	counter_table_free(&reader->counters);
	stream_table_free(&reader->streams);
	vec_free(&reader->new_counters);
	free(reader);
}

void reader_add_counter(struct reader *reader, uint64_t id, size_t planned)
{
	HOLD(&reader->lock);
	vec_push(&reader->new_counters, (struct counter_table_entry){id, (uint32_t)planned});
}

static void adopt_counters(struct reader *reader)
{
	HOLD(&reader->lock);
	vec_for(counter, &reader->new_counters)
		counter_table_add(&reader->counters, counter->key, NULL)->value = counter->value;
	vec_free(&reader->new_counters);
}

// NULL if the record is from a second counter of the same event on that thread.
static struct stream *find_stream(struct reader *reader, const struct thread_view *thread,
				  uint32_t planned, uint64_t id)
{
	// A CPU-wide counter runs on from one thread to the next.
	bool per_thread = reader->context->plan->tracker.fields.inherit;
	struct stream_key key = {per_thread ? thread->thread.tid : 0, planned};
	struct stream *stream = &stream_table_add(&reader->streams, key, NULL)->value;
	// Twin counters also announce a birth twice, a moment apart, before the thread first runs.
	if (!stream->id || (per_thread && stream->born_ns != thread->born_ns))
		*stream = (struct stream){thread->born_ns, id, 0};
	if (stream->id == id)
		return stream;
	reader->saw_twins = true;
	return NULL;
}

static void prune_streams(struct reader *reader)
{
	if (reader->streams.len < MAX(reader->prune_at, FEWEST_STREAMS_TO_PRUNE))
		return;
	for (size_t i = reader->streams.len; i--;) {
		struct stream_table_entry *entry = &reader->streams.items[i];
		if (entry->key.tid && !tasks_exit_time(reader->context->tasks, entry->key.tid))
			stream_table_remove(&reader->streams, entry);
	}
	reader->prune_at = 2 * reader->streams.len;
}

// With :S, each event's period is what it has counted since the last sample.
static void weigh_by_values(struct reader *reader, const struct thread_view *thread,
			    uint32_t planned, const struct kernel_sample *sample, uint64_t *periods)
{
	for (uint32_t i = 0; i < sample->value_count; i++) {
		struct stream *stream = find_stream(reader, thread, planned + i, sample->origin.id);
		uint64_t value = sample->values[i * sample->value_stride];
		periods[i] = stream && value >= stream->value ? value - stream->value : 0;
		if (stream)
			stream->value = value;
	}
}

static void start_entry(struct entry *entry, enum entry_kind kind, const struct reader *reader,
			const struct planned_counter *counter, const struct thread_view *thread,
			uint64_t time_ns)
{
	entry->kind = kind;
	entry->raw_size = entry->follower_count = 0;
	entry->sample.time_ns = time_ns;
	entry->sample.thread = thread->thread;
	entry->sample.event = counter->described_as;
	entry->sample.cpu = reader->cpu;
	entry->sample.text = NULL;
}

static bool is_nearly_full(struct ring *ring)
{
	return ring_backlog(ring) > ring_size(ring) / 4 * 3;
}

// Like the next, false if the record has to wait: for room in the queue, or for an unwind table.
static bool take_sample(struct reader *reader, const struct perf_event_header *record)
{
	struct cursor body = record_body(record);
	const struct counter_table_entry *known =
		counter_table_find(&reader->counters, cursor_u64(&body));
	const struct planned_counter *counter =
		known ? &reader->context->plan->counters.items[known->value] : NULL;
	struct kernel_sample sample;
	if (!counter || !decode_sample(&counter->attr.fields, record, &sample)) {
		reader->lost++;
		return true;
	}
	const struct thread_view *thread = resolver_thread(reader->resolver, &sample.origin);
	if (reader->context->attached &&
	    !find_stream(reader, thread, known->value, sample.origin.id))
		return true;

	// While the writer is behind, the ring takes up the slack. Once that runs short too, the
	// queue's last quarter goes to samples without their stacks.
	bool crowded = queue_is_crowded(reader->queue);
	if (crowded && ring_backlog(reader->ring.ring) < ring_size(reader->ring.ring) / 2)
		return false;
	size_t extra = sample.value_count * sizeof(uint64_t) + sample.raw_size;
	struct entry *entry = queue_reserve(
		reader->queue,
		sizeof(*entry) + resolver_room(&counter->stacks, &sample) * sizeof(*entry->frames) +
			extra);
	if (!entry)
		return false;
	start_entry(entry, counter->role == ROLE_SWITCH_STACK ? ENTRY_SWITCH_STACK : ENTRY_SAMPLE,
		    reader, counter, thread, sample.origin.time_ns);
	bool shed = crowded || reader->shedding;
	size_t frames = resolve_sample(reader->resolver, thread, &counter->stacks, &sample, shed,
				       entry->frames, &entry->sample);
	if (entry->sample.stack_end == STACK_SHED && !shed && !is_nearly_full(reader->ring.ring))
		return false;
	entry->sample.period = sample.period;
	uint64_t *periods = (uint64_t *)(entry->frames + frames);
	if (sample.value_count) {
		weigh_by_values(reader, thread, known->value, &sample, periods);
		entry->sample.period = periods[0];
		entry->followers = periods + 1;
		entry->follower_count = (uint16_t)(sample.value_count - 1);
	}
	if (sample.raw_size) {
		entry->raw = memcpy(periods + sample.value_count, sample.raw, sample.raw_size);
		entry->raw_size = (uint16_t)sample.raw_size;
	}
	queue_commit(reader->queue, sizeof(*entry) + frames * sizeof(*entry->frames) + extra);
	return true;
}

static bool take_switch(struct reader *reader, const struct perf_event_header *record,
			const struct record_origin *origin)
{
	const struct counter_table_entry *known = counter_table_find(&reader->counters, origin->id);
	if (!known || !origin->tid)
		return true;
	const struct thread_view *thread = resolver_thread(reader->resolver, origin);
	if (reader->context->attached && !find_stream(reader, thread, known->value, origin->id))
		return true;
	struct entry *entry = queue_reserve(reader->queue, sizeof(*entry));
	if (!entry)
		return false;
	enum entry_kind kind =
		record->misc & PERF_RECORD_MISC_SWITCH_OUT ? ENTRY_SWITCH_OUT : ENTRY_SWITCH_IN;
	start_entry(entry, kind, reader, &reader->context->plan->counters.items[known->value],
		    thread, origin->time_ns);
	queue_commit(reader->queue, sizeof(*entry));
	return true;
}

static bool take_record(struct reader *reader, const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return take_sample(reader, record);
	struct record_origin origin;
	if (!decode_origin(&reader->context->plan->tracker.fields, record, &origin))
		return true;
	switch (record->type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return take_switch(reader, record, &origin);
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		reader->lost += decode_lost(record);
		return true;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		reader->throttles += record->type == PERF_RECORD_THROTTLE;
		reader->throttled_ns += throttle_pass(&reader->throttle, record, origin.time_ns);
		return true;
	default:
		return true;
	}
}

static void release(struct reader *reader)
{
	struct ring *ring = reader->ring.ring;
	if (ring_release(ring) + plan_stack_size(reader->context->plan) + LARGEST_RECORD_BUT_STACK >
	    ring_size(ring))
		reader->ring_filled = true;
}

// Depth is given up only where unwinding is what holds us back: the ring is nearly full, and
// has not got emptier since the last look.
static void pace(struct reader *reader, size_t *last_backlog)
{
	struct ring *ring = reader->ring.ring;
	release(reader);
	queue_publish(reader->queue);
	size_t backlog = ring_backlog(ring);
	if (is_nearly_full(ring) && backlog >= *last_backlog)
		reader->shedding = true;
	else if (backlog < ring_size(ring) / 2)
		reader->shedding = false;
	*last_backlog = backlog;
}

static bool take_records(struct reader *reader)
{
	struct ring *ring = reader->ring.ring;
	size_t last_backlog = ring_backlog(ring), unreleased = 0;
	reader->shedding &= last_backlog >= ring_size(ring) / 2;
	const struct perf_event_header *record;
	while ((record = ring_peek(ring)) && take_record(reader, record)) {
		unreleased += record->size;
		ring_advance(ring, record);
		if (unreleased >= ring_size(ring) / 16) {
			pace(reader, &last_backlog);
			unreleased = 0;
		}
	}
	release(reader);
	return !record;
}

// False if it has to wait. The kernel then counts what no longer fits the ring.
static bool drain(struct reader *reader)
{
	uint64_t started_ns = sample_clock_ns();
	bool drained = true;
	// The head first: the records that these samples depend on were published before them.
	if (ring_begin(reader->ring.ring)) {
		adopt_counters(reader);
		drained = feed_catch_up(reader->context->feed) != FEED_STALLED;
		resolver_refresh(reader->resolver);
		drained = drained && take_records(reader);
		if (queue_publish(reader->queue) || !drained)
			eventfd_write(reader->context->wake_writer_fd, 1);
		prune_streams(reader);
	}
	if (drained)
		reader->settled_ns = started_ns;
	return drained;
}

static void drain_fully(struct reader *reader)
{
	while (!drain(reader))
		poll(NULL, 0, FULL_QUEUE_WAIT_MS);
}

bool reader_drain(struct reader *reader)
{
	return reader->has_thread || drain(reader);
}

// Some kernels wake whoever watches a ring whenever a task with a counter on it ends. While that
// happens more often than a timer would have to, the timer is cheaper.
static bool should_nap(struct reader *reader)
{
	uint64_t now_ns = sample_clock_ns(), exits = tasks_exit_count(reader->context->tasks);
	uint64_t nap_ns = reader->context->nap_ns,
		 elapsed_ns = now_ns - TAKE_AS(reader->looked_ns, now_ns);
	return nap_ns >= NS_PER_MS &&
	       (exits - TAKE_AS(reader->exits_seen, exits)) * nap_ns > elapsed_ns;
}

// False once it is told to stop.
static bool await_samples(struct reader *reader)
{
	struct pollfd fds[] = {{.fd = reader->context->stop_fd, .events = POLLIN},
			       {.fd = reader->ring.fd, .events = POLLIN}};
	int ready = should_nap(reader) ? poll(fds, 1, (int)(reader->context->nap_ns / NS_PER_MS))
				       : poll(fds, ARRAY_LEN(fds), IDLE_WAIT_MS);
	return ready < 0 || !fds[0].revents;
}

static void *run(void *argument)
{
	struct reader *reader = argument;
	pthread_setname_np(pthread_self(), "prec-reader");
	if (!reader->context->real_time)
		ask_for_prompt_wakeups();
	do
		drain_fully(reader);
	while (await_samples(reader));
	return NULL;
}

bool reader_start_thread(struct reader *reader)
{
	if (reader->has_thread)
		return true;
	reader->has_thread = !pthread_create(&reader->thread, NULL, run, reader);
	if (reader->has_thread && reader->context->real_time)
		make_real_time(reader->thread);
	return reader->has_thread;
}

void reader_finish(struct reader *reader)
{
	if (TAKE_AS(reader->has_thread, false))
		pthread_join(reader->thread, NULL);
	drain_fully(reader);
}

struct queue *reader_queue(const struct reader *reader)
{
	return reader->queue;
}

uint64_t reader_settled_ns(const struct reader *reader)
{
	return reader->settled_ns;
}

void reader_add_losses(const struct reader *reader, struct trace_losses *losses)
{
	losses->samples += reader->lost;
	losses->throttles += reader->throttles;
	losses->throttled_ns += reader->throttled_ns;
}

bool reader_ring_filled(const struct reader *reader)
{
	return reader->ring_filled;
}

bool reader_saw_twins(const struct reader *reader)
{
	return reader->saw_twins;
}
