#include "mmap/queue.h"

#include <stdatomic.h>

// Each entry follows a word that says how far on the next one starts.
#define HEADER_SIZE sizeof(uint64_t)
// In that word: no entry here, only the unused end of the buffer.
#define PADDING UINT64_C(1)
// Entries lie in the cache of another CPU, so the consumer fetches this far ahead.
#define BYTES_AHEAD 4096

struct queue {
	// Positions only grow. Each side's have a cache line of their own.
	_Alignas(CACHE_LINE) uint64_t written;
	uint64_t known_consumed;
	_Alignas(CACHE_LINE) _Atomic uint64_t published;
	uint8_t *data;
	size_t size;
	_Alignas(CACHE_LINE) _Atomic uint64_t consumed;
};

struct queue *queue_new(size_t size)
{
	struct queue *queue = mem_check(aligned_alloc(CACHE_LINE, sizeof(*queue)));
	*queue = (struct queue){.data = mem_resize(NULL, size, 1), .size = size};
	return queue;
}

void queue_free(struct queue *queue)
{
	if (queue)
		free(queue->data);
	free(queue);
}

static uint64_t *header_at(const struct queue *queue, uint64_t position)
{
	return (uint64_t *)(queue->data + (position & (queue->size - 1)));
}

static size_t stride(size_t size)
{
	return HEADER_SIZE + size + -size % HEADER_SIZE;
}

// Whether more than `limit` bytes would be waiting with the entries up to `end`.
static bool exceeds(struct queue *queue, uint64_t end, size_t limit)
{
	// Acquire: the consumer has finished with the room before we write to it.
	if (end - queue->known_consumed > limit)
		queue->known_consumed =
			atomic_load_explicit(&queue->consumed, memory_order_acquire);
	return end - queue->known_consumed > limit;
}

bool queue_is_crowded(struct queue *queue)
{
	return exceeds(queue, queue->written, queue->size / 4 * 3);
}

void *queue_reserve(struct queue *queue, size_t most)
{
	size_t before_end = queue->size - (queue->written & (queue->size - 1));
	size_t padding = stride(most) > before_end ? before_end : 0;
	uint64_t end = queue->written + padding + stride(most);
	if (exceeds(queue, end, queue->size))
		return NULL;
	if (padding) {
		*header_at(queue, queue->written) = padding | PADDING;
		queue->written += padding;
	}
	return header_at(queue, queue->written) + 1;
}

void queue_commit(struct queue *queue, size_t size)
{
	*header_at(queue, queue->written) = stride(size);
	queue->written += stride(size);
}

bool queue_publish(struct queue *queue)
{
	// Release: the entries are whole before the consumer can see them.
	atomic_store_explicit(&queue->published, queue->written, memory_order_release);
	return queue->written - atomic_load_explicit(&queue->consumed, memory_order_relaxed) >
	       queue->size / 4;
}

void queue_drain(struct queue *queue, queue_consumer *consume, void *context)
{
	uint64_t end = atomic_load_explicit(&queue->published, memory_order_acquire);
	uint64_t at = atomic_load_explicit(&queue->consumed, memory_order_relaxed);
	for (uint64_t fetched = at; at != end;) {
		void *entries[QUEUE_BATCH];
		size_t count = 0;
		while (at != end && count < QUEUE_BATCH) {
			for (; fetched < MIN(at + BYTES_AHEAD, end); fetched += CACHE_LINE)
				__builtin_prefetch(header_at(queue, fetched));
			uint64_t *header = header_at(queue, at);
			at += *header & ~PADDING;
			if (!(*header & PADDING))
				entries[count++] = header + 1;
		}
		consume(context, entries, count);
		atomic_store_explicit(&queue->consumed, at, memory_order_release);
	}
}
