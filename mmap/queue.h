// Hands entries of any size from one thread to another, without locks. They are built and read in
// place, so an entry may point into itself.
#pragma once
#include "base/memory.h"

struct queue;

// `size` is a power of two, and at least twice the largest reservation.
struct queue *queue_new(size_t size);
void queue_free(struct queue *queue);
DEFINE_AUTO(queue)

// The producer's side. Reserving gives 8-byte aligned room, or NULL while the queue is too full;
// a commit keeps the first `size` bytes of it. The consumer sees nothing until it is published.
void *queue_reserve(struct queue *queue, size_t most);
void queue_commit(struct queue *queue, size_t size);
// Whether less than a quarter of it is left.
bool queue_is_crowded(struct queue *queue);
// Returns whether the queue is filling up, so that the consumer should be woken.
bool queue_publish(struct queue *queue);

#define QUEUE_BATCH 32

// The consumer's side: passes on the entries that were published before the call, up to
// QUEUE_BATCH at a time.
typedef void queue_consumer(void *context, void *const *entries, size_t count);
void queue_drain(struct queue *queue, queue_consumer *consume, void *context);
