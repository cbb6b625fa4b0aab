#include "sample/replay/relay.h"

#include "base/cursor.h"

#include <pthread.h>
#include <semaphore.h>

#define BATCHES 32
#define BATCH_SIZE (64 << 10)
// A batch ends with the sample that fills it.
#define BATCH_ROOM                            \
	(BATCH_SIZE + 256 + MAX_SAMPLE_TEXT + \
	 (MAX_STACK_FRAMES + 2 * MAX_BRANCHES) * sizeof(struct raw_frame))

// Small, as moving memory between CPUs is much of a flat sample's cost. There follow the thread if
// it has changed, the frames, the branches and the text.
struct entry {
	uint64_t time_ns, period;
	uint16_t event, cpu, frame_count, branch_count;
	uint32_t text_size;
	uint8_t stack_end;
	bool new_thread;
};

struct batch {
	size_t size;
	struct trace_losses losses;
	bool stops; // It is not to be written, and neither is any after it.
	uint8_t *bytes;
};

struct relay {
	struct trace_writer *writer;
	pthread_t thread;
	sem_t filled, vacant; // The batch being filled counts in neither.
	struct batch batches[BATCHES];
	size_t turn;

	// Filled here and copied at once: single stores to memory that the writer's CPU has had
	// would each wait for it.
	struct batch open;
	struct trace_thread last_thread;
	uint64_t stage[BATCH_ROOM / sizeof(uint64_t)];
};

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		continue;
}

// `sample` holds the previous one.
static void write_batch(struct trace_writer *writer, struct cursor in, struct raw_sample *sample)
{
	while (cursor_left(&in)) {
		const struct entry *entry = cursor_take(&in, sizeof(*entry));
		sample->time_ns = entry->time_ns;
		sample->period = entry->period;
		sample->event = entry->event;
		sample->cpu = entry->cpu;
		sample->frame_count = entry->frame_count;
		sample->branch_count = entry->branch_count;
		sample->stack_end = entry->stack_end;
		if (entry->new_thread)
			sample->thread = *(const struct trace_thread *)cursor_take(
				&in, sizeof(sample->thread));
		sample->frames = cursor_take(&in, entry->frame_count * sizeof(struct raw_frame));
		sample->branches =
			cursor_take(&in, sizeof(struct raw_frame) * 2 * entry->branch_count);
		sample->text = entry->text_size ? cursor_take(&in, entry->text_size) : NULL;
		trace_writer_add(writer, sample);
	}
}

static void *run(void *argument)
{
	struct relay *relay = argument;
	struct raw_sample sample = {};
	pthread_setname_np(pthread_self(), "prec-writer");
	for (size_t turn = 0;; turn++) {
		wait_for(&relay->filled);
		const struct batch *batch = &relay->batches[turn % BATCHES];
		if (batch->stops)
			return NULL;
		trace_writer_add_losses(relay->writer, &batch->losses);
		write_batch(relay->writer, cursor_over(batch->bytes, batch->size), &sample);
		sem_post(&relay->vacant);
	}
}

static void hand_over(struct relay *relay)
{
	struct batch *batch = &relay->batches[relay->turn++ % BATCHES];
	batch->bytes = batch->bytes ?: mem_resize(NULL, 1, BATCH_ROOM);
	relay->open.bytes = memcpy(batch->bytes, relay->stage, relay->open.size);
	*batch = TAKE_AS(relay->open, (struct batch){});
	sem_post(&relay->filled);
	wait_for(&relay->vacant);
}

struct error *relay_start(struct trace_writer *writer, struct relay **ret)
{
	AUTO_FREE struct relay *relay = NEW(struct relay);
	relay->writer = writer;
	sem_init(&relay->filled, 0, 0);
	sem_init(&relay->vacant, 0, BATCHES - 1);
	int errnum = pthread_create(&relay->thread, NULL, run, relay);
	if (errnum)
		return error_os(errnum, "cannot start the writer's thread");
	*ret = TAKE(relay);
	return NULL;
}

void relay_free(struct relay *relay)
{
	if (!relay)
		return;
	relay->open.stops = true;
	hand_over(relay);
	pthread_join(relay->thread, NULL);
	for (size_t i = 0; i < BATCHES; i++)
		free(relay->batches[i].bytes);
	free(relay);
}

static void *append(struct relay *relay, size_t size)
{
	relay->open.size += size;
	return (char *)relay->stage + relay->open.size - size;
}

static void append_frames(struct relay *relay, const struct raw_frame *frames, size_t count)
{
	struct raw_frame *copy = append(relay, count * sizeof(*frames));
	for (size_t i = 0; i < count; i++)
		copy[i] = frames[i];
}

void relay_add(struct relay *relay, const struct raw_sample *sample)
{
	struct entry *entry = append(relay, sizeof(*entry));
	*entry = (struct entry){
		.time_ns = sample->time_ns,
		.period = sample->period,
		.event = sample->event,
		.cpu = sample->cpu,
		.frame_count = sample->frame_count,
		.branch_count = sample->branch_count,
		.stack_end = (uint8_t)sample->stack_end,
		.new_thread =
			memcmp(&sample->thread, &relay->last_thread, sizeof(sample->thread)) != 0,
	};
	if (entry->new_thread)
		*(struct trace_thread *)append(relay, sizeof(sample->thread)) = relay->last_thread =
			sample->thread;
	append_frames(relay, sample->frames, sample->frame_count);
	append_frames(relay, sample->branches, (size_t)2 * sample->branch_count);
	if (sample->text) {
		size_t length = strnlen(sample->text, MAX_SAMPLE_TEXT - 1);
		entry->text_size = (uint32_t)roundup(length + 1, sizeof(uint64_t));
		char *text = memcpy(append(relay, entry->text_size), sample->text, length);
		text[length] = '\0';
	}
	if (relay->open.size >= BATCH_SIZE)
		hand_over(relay);
}

void relay_add_losses(struct relay *relay, const struct trace_losses *losses)
{
	losses_add(&relay->open.losses, losses);
}

void relay_drain(struct relay *relay)
{
	hand_over(relay);
	for (size_t i = 0; i < BATCHES - 1; i++)
		wait_for(&relay->vacant);
	for (size_t i = 0; i < BATCHES - 1; i++)
		sem_post(&relay->vacant);
}
