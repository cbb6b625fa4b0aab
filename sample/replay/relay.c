#include "sample/replay/relay.h"

#include <pthread.h>
#include <semaphore.h>

#define BATCHES 16
#define BATCH_SIZE (128 << 10)
#define LARGEST_ENTRY                                                                              \
	(sizeof(struct entry) + (MAX_STACK_FRAMES + 2 * MAX_BRANCHES) * sizeof(struct raw_frame) + \
	 MAX_SAMPLE_TEXT)

// The frames, the branches and the text follow it.
struct entry {
	size_t size;
	struct raw_sample sample;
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
	struct batch open; // A copy, so that the threads share no line of the cache meanwhile.
	size_t turn;
};

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		continue;
}

static void *run(void *argument)
{
	struct relay *relay = argument;
	struct trace_writer *writer = relay->writer;
	pthread_setname_np(pthread_self(), "prec-writer");
	for (size_t turn = 0;; turn++) {
		wait_for(&relay->filled);
		struct batch batch = relay->batches[turn % BATCHES];
		if (batch.stops)
			return NULL;
		trace_writer_add_losses(writer, &batch.losses);
		for (size_t at = 0; at < batch.size;) {
			const struct entry *entry = (const void *)(batch.bytes + at);
			trace_writer_add(writer, &entry->sample);
			at += entry->size;
		}
		sem_post(&relay->vacant);
	}
}

static void hand_over(struct relay *relay)
{
	relay->batches[relay->turn++ % BATCHES] = relay->open;
	sem_post(&relay->filled);
	wait_for(&relay->vacant);
	relay->open = (struct batch){.bytes = relay->batches[relay->turn % BATCHES].bytes};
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
	for (size_t i = 0; i < BATCHES; i++)
		relay->batches[i].bytes = mem_resize(NULL, 1, BATCH_SIZE + LARGEST_ENTRY);
	relay->open = relay->batches[0];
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

static struct raw_frame *copy_frames(struct raw_frame *to, const struct raw_frame *from,
				     size_t count)
{
	for (size_t i = 0; i < count; i++)
		to[i] = from[i];
	return to + count;
}

void relay_add(struct relay *relay, const struct raw_sample *sample)
{
	struct entry *entry = (void *)(relay->open.bytes + relay->open.size);
	struct raw_frame *frames = (void *)(entry + 1);
	struct raw_frame *branches = copy_frames(frames, sample->frames, sample->frame_count);
	char *end =
		(char *)copy_frames(branches, sample->branches, (size_t)2 * sample->branch_count);
	entry->sample = *sample;
	entry->sample.frames = frames;
	entry->sample.branches = branches;
	if (sample->text) {
		size_t length = strnlen(sample->text, MAX_SAMPLE_TEXT - 1);
		entry->sample.text = memcpy(end, sample->text, length);
		end[length] = '\0';
		end += roundup(length + 1, sizeof(uint64_t));
	}
	entry->size = (size_t)(end - (char *)entry);
	relay->open.size += entry->size;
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
