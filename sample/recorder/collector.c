#include "sample/recorder/collector.h"

#include "base/clock.h"
#include "base/file.h"
#include "sample/fields.h"
#include "sample/lock.h"
#include "sample/recorder/wall.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

// With the readers' own delay, a crash then costs well under a second.
#define BLOCK_EVERY_NS (500 * NS_PER_MS)
#define IDLE_WAIT_MS 100
#define MAX_FORMAT_SIZE (1 << 20)

struct collector {
	const struct reader_context *context;
	const struct reader_list *readers;
	struct trace_writer *writer;
	struct snapshot_hook snapshot;
	struct field_printer *fields;
	struct wall *wall;
	struct trace_losses written_losses;
	struct error *error;

	pthread_t thread, saver;
	bool has_thread, has_saver;
	struct trace_snapshot *_Atomic saving;
	pthread_mutex_t lock; // For the three below.
	struct trace_losses read_losses;
	struct thread_list presumed;
	uint64_t presumed_ns;
	_Atomic uint64_t snapshot_asked_ns, samples, bytes, lost, steps;
	_Atomic bool stopping, failed;
};

static struct error *learn_fields(struct collector *collector, const char *tracepoint)
{
	AUTO_FREE char *folder = NULL;
	TRY(tracefs_events_folder(&folder));
	AUTO_FREE char *path = str_printf("%s/%s/format", folder, tracepoint);
	AUTO_FREE char *system = str_copy_n(tracepoint, strcspn(tracepoint, "/"));
	AUTO_BUFFER format = {};
	TRY(file_read(path, MAX_FORMAT_SIZE, &format));
	if (!collector->fields)
		collector->fields = field_printer_new();
	return field_printer_add(collector->fields, system, format.items, format.len);
}

struct error *collector_new(const struct reader_context *context, const struct reader_list *readers,
			    struct trace_writer *writer, struct snapshot_hook snapshot,
			    struct collector **ret)
{
	struct collector *collector = *ret = NEW(struct collector);
	collector->context = context;
	collector->readers = readers;
	collector->writer = writer;
	collector->snapshot = snapshot;
	pthread_mutex_init(&collector->lock, NULL);
	if (context->plan->wall_event >= 0)
		collector->wall =
			wall_new((uint16_t)context->plan->wall_event, context->tasks, writer);
	vec_for(counter, &context->plan->counters) {
		if (counter->attr.fields.sample_type & PERF_SAMPLE_RAW)
			TRY(learn_fields(collector, counter->event->tracepoint));
	}
	return NULL;
}

void collector_free(struct collector *collector)
{
	if (!collector)
		return;
	wall_free(collector->wall);
	field_printer_free(collector->fields);
	vec_free(&collector->presumed);
	error_free(collector->error);
	free(collector);
}

static void take_entry(struct collector *collector, struct entry *entry)
{
	struct raw_sample *sample = &entry->sample;
	const struct plan *plan = collector->context->plan;
	// One thread counts, so this needs no locked addition.
	atomic_store_explicit(&collector->steps, collector->steps + 1, memory_order_relaxed);
	if (sample->event == plan->wall_event)
		wall_add(collector->wall, entry);
	if (entry->kind != ENTRY_SAMPLE)
		return;
	if (entry->raw_size)
		sample->text = field_printer_print(collector->fields,
						   plan->events.items[sample->event].config,
						   entry->raw, entry->raw_size);
	trace_writer_add(collector->writer, sample);
	for (size_t i = 0; i < entry->follower_count; i++) {
		sample->text = NULL;
		sample->branch_count = 0;
		sample->event++;
		sample->period = entry->followers[i];
		if (sample->period)
			trace_writer_add(collector->writer, sample);
	}
}

static void consume(void *context, void *const *entries, size_t count)
{
	struct collector *collector = context;
	_Static_assert(QUEUE_BATCH <= MOST_EXPECTED, "a batch must fit the writer's hint");
	const struct raw_sample *samples[QUEUE_BATCH] = {};
	size_t sample_count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct entry *entry = entries[i];
		if (entry->kind == ENTRY_SAMPLE)
			samples[sample_count++] = &entry->sample;
	}
	trace_writer_expect(collector->writer, samples, sample_count);
	for (size_t i = 0; i < count; i++)
		take_entry(collector, entries[i]);
}

static void take_presumed(struct collector *collector)
{
	HOLD(&collector->lock);
	vec_for(thread, &collector->presumed)
		wall_presume_blocked(collector->wall, thread, collector->presumed_ns);
	vec_free(&collector->presumed);
}

uint64_t collector_drain(struct collector *collector)
{
	uint64_t settled_ns = FOREVER;
	vec_for(reader, collector->readers) {
		settled_ns = MIN(settled_ns, reader_settled_ns(*reader));
		queue_drain(reader_queue(*reader), consume, collector);
	}
	take_presumed(collector);
	return settled_ns;
}

static struct trace_losses get_read_losses(struct collector *collector)
{
	HOLD(&collector->lock);
	return collector->read_losses;
}

// Adds whatever the totals have grown by.
static void write_losses(struct collector *collector)
{
	// It counts the same drops as the records do, and other throttling.
	struct trace_losses read = get_read_losses(collector);
	struct trace_losses total = {.process_records = feed_lost(collector->context->feed)};
	vec_for(reader, collector->readers)
		reader_add_losses(*reader, &total);
	total.samples = MAX(total.samples, read.samples);
	total.process_records = MAX(total.process_records, read.process_records);
	total.throttles += read.throttles;
	total.throttled_ns += read.throttled_ns;
	const struct trace_losses *written = &collector->written_losses;
	trace_writer_add_losses(collector->writer,
				&(struct trace_losses){
					total.samples - written->samples,
					total.process_records - written->process_records,
					total.throttles - written->throttles,
					total.throttled_ns - written->throttled_ns,
				});
	collector->written_losses = total;
}

static void expire(struct collector *collector, uint64_t settled_ns)
{
	AUTO_FREE_VEC struct binary_list dead = {};
	tasks_expire(collector->context->tasks, settled_ns, &dead);
	feed_expired(collector->context->feed);
	vec_for(binary, &dead) {
		if (collector->wall)
			wall_forget(collector->wall, &(*binary)->file);
		trace_writer_forget(collector->writer, &(*binary)->file);
		binary_free(*binary);
	}
}

static void note_outcome(struct collector *collector, struct error *error)
{
	if (collector->error)
		error_free(error);
	else
		collector->error = error;
	collector->failed = collector->error;
	collector->samples = trace_writer_samples(collector->writer);
	collector->bytes = trace_writer_bytes(collector->writer);
	collector->lost = collector->written_losses.samples;
}

static void *save_snapshot(void *argument)
{
	struct collector *collector = argument;
	collector->snapshot.save(collector->snapshot.context, collector->saving);
	trace_snapshot_free(collector->saving);
	collector->saving = NULL;
	return NULL;
}

static void await_saver(struct collector *collector)
{
	if (TAKE_AS(collector->has_saver, false))
		pthread_join(collector->saver, NULL);
}

// Copying a large ring takes longer than the queues can wait.
static void start_snapshot(struct collector *collector, uint64_t now_ns)
{
	collector->snapshot_asked_ns = 0;
	await_saver(collector);
	struct trace_snapshot *snapshot = NULL;
	note_outcome(collector, trace_writer_snapshot(collector->writer, now_ns, &snapshot));
	if (!snapshot)
		return;
	collector->saving = snapshot;
	collector->has_saver = !pthread_create(&collector->saver, NULL, save_snapshot, collector);
	if (!collector->has_saver)
		save_snapshot(collector);
}

static void *run(void *argument)
{
	struct collector *collector = argument;
	pthread_setname_np(pthread_self(), "prec-writer");
	int wake_fd = collector->context->wake_writer_fd;
	uint64_t next_block_ns = sample_clock_ns() + BLOCK_EVERY_NS;
	while (!collector->stopping) {
		eventfd_t wakeups;
		if (poll(&(struct pollfd){.fd = wake_fd, .events = POLLIN}, 1, IDLE_WAIT_MS) > 0)
			eventfd_read(wake_fd, &wakeups);
		uint64_t settled_ns = collector_drain(collector), now_ns = sample_clock_ns();
		bool snapshot = !collector->saving && collector->snapshot_asked_ns &&
				settled_ns >= collector->snapshot_asked_ns;
		if (collector->wall)
			wall_settle(collector->wall, settled_ns, snapshot);
		if (snapshot || now_ns >= next_block_ns) {
			next_block_ns = now_ns + BLOCK_EVERY_NS;
			write_losses(collector);
			note_outcome(collector, trace_writer_flush(collector->writer, now_ns));
			expire(collector, settled_ns);
		} else if (feed_is_crowded(collector->context->feed)) {
			expire(collector, settled_ns);
		}
		if (snapshot)
			start_snapshot(collector, now_ns);
	}
	return NULL;
}

struct error *collector_start(struct collector *collector)
{
	int errnum = pthread_create(&collector->thread, NULL, run, collector);
	collector->has_thread = !errnum;
	return errnum ? error_hint(error_os(errnum, "cannot start the writer's thread"),
				   "see ulimit -u and -v")
		      : NULL;
}

void collector_presume_blocked(struct collector *collector, const struct thread_list *threads,
			       uint64_t time_ns)
{
	HOLD(&collector->lock);
	vec_for(thread, threads)
		vec_push(&collector->presumed, *thread);
	collector->presumed_ns = time_ns;
}

void collector_set_read_losses(struct collector *collector, struct trace_losses losses)
{
	HOLD(&collector->lock);
	collector->read_losses = losses;
}

void collector_ask_snapshot(struct collector *collector)
{
	collector->snapshot_asked_ns = sample_clock_ns();
}

struct recording_progress collector_progress(const struct collector *collector)
{
	return (struct recording_progress){0, collector->samples, collector->bytes, collector->lost,
					   feed_lost(collector->context->feed)};
}

uint64_t collector_steps(const struct collector *collector)
{
	return collector->steps + trace_writer_copy_progress(collector->writer);
}

bool collector_failed(const struct collector *collector)
{
	return collector->failed;
}

struct error *collector_finish(struct collector *collector, const struct trace_ending *ending)
{
	collector->stopping = true;
	eventfd_write(collector->context->wake_writer_fd, 1);
	if (TAKE_AS(collector->has_thread, false))
		pthread_join(collector->thread, NULL);
	collector_drain(collector);
	if (collector->wall)
		wall_settle(collector->wall, ending->end_ns, true);
	write_losses(collector);
	if (collector->snapshot_asked_ns)
		start_snapshot(collector, ending->end_ns);
	expire(collector, FOREVER);
	note_outcome(collector, trace_writer_finish(collector->writer, ending));
	await_saver(collector);
	return TAKE(collector->error);
}
