#include "base/conveyor.h"

#include "base/buffer.h"
#include "base/parallel.h"

#include <pthread.h>
#include <semaphore.h>

#define BATCHES 32
// A job of fewer is over before a thread would pay.
#define DIRECT_BATCHES 8

struct conveyor {
	const char *name;
	batch_taker *take;
	void *context;
	bool has_thread;
	pthread_t thread;
	sem_t filled, vacant;
	struct buffer batches[BATCHES]; // An empty one ends the thread.
	size_t direct_count, turn;
};

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		continue;
}

static void *run(void *argument)
{
	struct conveyor *conveyor = argument;
	pthread_setname_np(pthread_self(), conveyor->name);
	for (size_t turn = 0;; turn++) {
		wait_for(&conveyor->filled);
		const struct buffer *batch = &conveyor->batches[turn % BATCHES];
		if (!batch->len)
			return NULL;
		conveyor->take(conveyor->context, cursor_over(batch->items, batch->len));
		sem_post(&conveyor->vacant);
	}
}

struct conveyor *conveyor_new(const char *name, batch_taker *take, void *context)
{
	struct conveyor *conveyor = NEW(struct conveyor);
	*conveyor = (struct conveyor){name, take, .context = context};
	sem_init(&conveyor->filled, 0, 0);
	sem_init(&conveyor->vacant, 0, BATCHES);
	return conveyor;
}

static void hand_over(struct conveyor *conveyor, const void *bytes, size_t size)
{
	wait_for(&conveyor->vacant);
	struct buffer *batch = &conveyor->batches[conveyor->turn++ % BATCHES];
	batch->len = 0;
	buffer_add(batch, bytes, size);
	sem_post(&conveyor->filled);
}

void conveyor_free(struct conveyor *conveyor)
{
	if (!conveyor)
		return;
	if (conveyor->has_thread) {
		hand_over(conveyor, NULL, 0);
		pthread_join(conveyor->thread, NULL);
	}
	for (size_t i = 0; i < BATCHES; i++)
		buffer_free(&conveyor->batches[i]);
	free(conveyor);
}

void conveyor_send(struct conveyor *conveyor, const void *bytes, size_t size)
{
	if (!size)
		return;
	if (!conveyor->has_thread && conveyor->direct_count++ == DIRECT_BATCHES)
		conveyor->has_thread = parallel_width() > 1 &&
				       !pthread_create(&conveyor->thread, NULL, run, conveyor);
	if (conveyor->has_thread)
		hand_over(conveyor, bytes, size);
	else
		conveyor->take(conveyor->context, cursor_over(bytes, size));
}

void conveyor_drain(struct conveyor *conveyor)
{
	for (size_t i = 0; i < BATCHES; i++)
		wait_for(&conveyor->vacant);
	for (size_t i = 0; i < BATCHES; i++)
		sem_post(&conveyor->vacant);
}
