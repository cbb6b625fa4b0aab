#include "base/conveyor.h"

#include "base/buffer.h"
#include "base/parallel.h"

#include <pthread.h>

#define BATCHES 32

struct conveyor {
	const char *name;
	batch_taker *take;
	void *context;
	size_t direct, sends;
	bool has_thread;
	pthread_t thread;
	struct buffer batches[BATCHES]; // An empty one ends the thread.

	pthread_mutex_t lock; // For the rest.
	pthread_cond_t changed;
	size_t filled, taken;
	size_t awaited; // The sender is to be woken when so many have been taken.
};

static void take_all(struct conveyor *conveyor)
{
	for (size_t turn = 0;; turn++) {
		pthread_mutex_lock(&conveyor->lock);
		conveyor->taken = turn;
		if (turn == conveyor->awaited)
			pthread_cond_broadcast(&conveyor->changed);
		while (conveyor->filled == turn)
			pthread_cond_wait(&conveyor->changed, &conveyor->lock);
		pthread_mutex_unlock(&conveyor->lock);
		const struct buffer *batch = &conveyor->batches[turn % BATCHES];
		if (!batch->len)
			return;
		conveyor->take(conveyor->context, cursor_over(batch->items, batch->len));
	}
}

static void *run(void *argument)
{
	struct conveyor *conveyor = argument;
	pthread_setname_np(pthread_self(), conveyor->name);
	take_all(conveyor);
	return NULL;
}

struct conveyor *conveyor_new(const char *name, size_t direct, batch_taker *take, void *context)
{
	struct conveyor *conveyor = NEW(struct conveyor);
	*conveyor = (struct conveyor){name,
				      take,
				      context,
				      direct,
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .changed = PTHREAD_COND_INITIALIZER};
	return conveyor;
}

// Call with the lock.
static void wait_for_backlog(struct conveyor *conveyor, size_t most)
{
	conveyor->awaited = conveyor->filled - most;
	while (conveyor->taken < conveyor->awaited)
		pthread_cond_wait(&conveyor->changed, &conveyor->lock);
}

static void hand_over(struct conveyor *conveyor, const void *bytes, size_t size)
{
	struct buffer *batch = &conveyor->batches[conveyor->filled % BATCHES];
	batch->len = 0;
	buffer_add(batch, bytes, size);
	pthread_mutex_lock(&conveyor->lock);
	conveyor->filled++;
	pthread_cond_broadcast(&conveyor->changed);
	// Woken for each batch, the sender would often get the CPU of the taker, which is the
	// slower.
	if (conveyor->filled - conveyor->taken == BATCHES)
		wait_for_backlog(conveyor, BATCHES / 2);
	pthread_mutex_unlock(&conveyor->lock);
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

struct sender {
	struct conveyor *conveyor;
	void (*send)(void *context, struct conveyor *conveyor);
	void *context;
};

static void *run_sender(void *argument)
{
	const struct sender *sender = argument;
	pthread_setname_np(pthread_self(), sender->conveyor->name);
	sender->send(sender->context, sender->conveyor);
	hand_over(sender->conveyor, NULL, 0);
	return NULL;
}

bool conveyor_receive(const char *name, void (*send)(void *context, struct conveyor *conveyor),
		      void *send_context, batch_taker *take, void *context)
{
	struct conveyor *conveyor = conveyor_new(name, SIZE_MAX, take, context);
	struct sender sender = {conveyor, send, send_context};
	conveyor->has_thread = true;
	bool started = parallel_width() > 1 &&
		       !pthread_create(&conveyor->thread, NULL, run_sender, &sender);
	if (started) {
		take_all(conveyor);
		pthread_join(conveyor->thread, NULL);
	}
	conveyor->has_thread = false;
	conveyor_free(conveyor);
	return started;
}

void conveyor_send(struct conveyor *conveyor, const void *bytes, size_t size)
{
	if (!size)
		return;
	if (conveyor->sends++ == conveyor->direct)
		conveyor->has_thread = parallel_width() > 1 &&
				       !pthread_create(&conveyor->thread, NULL, run, conveyor);
	if (conveyor->has_thread)
		hand_over(conveyor, bytes, size);
	else
		conveyor->take(conveyor->context, cursor_over(bytes, size));
}

void conveyor_drain(struct conveyor *conveyor)
{
	pthread_mutex_lock(&conveyor->lock);
	wait_for_backlog(conveyor, 0);
	pthread_mutex_unlock(&conveyor->lock);
}
