#include "mmap/ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define PREFETCHED_BYTES 1024

struct ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	uint64_t at, pass_end, released;
	// For a record that wraps. A record's size is a 16-bit field.
	uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

struct error *ring_map(int fd, size_t size, struct ring **ret)
{
	// Writable, or the kernel ignores our tail and overwrites unread records.
	size_t page = (size_t)getpagesize();
	uint8_t *base = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED)
		return error_os(errno, "cannot map a ring of %zu KB", size / 1024);
	struct ring *ring = mem_resize(NULL, 1, sizeof(*ring));
	ring->control = (struct perf_event_mmap_page *)base;
	ring->data = base + page;
	ring->size = size;
	ring->at = ring->pass_end = ring->released = ring->control->data_tail;
	*ret = ring;
	return NULL;
}

void ring_free(struct ring *ring)
{
	if (!ring)
		return;
	munmap(ring->control, (size_t)getpagesize() + ring->size);
	free(ring);
}

size_t ring_size(const struct ring *ring)
{
	return ring->size;
}

struct perf_event_mmap_page *ring_control(const struct ring *ring)
{
	return ring->control;
}

uint64_t ring_passed(const struct ring *ring)
{
	return ring->at;
}

uint64_t ring_head(const struct ring *ring)
{
	// Acquire: the records below the head are read only after it.
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

bool ring_begin(struct ring *ring)
{
	ring->pass_end = ring_head(ring);
	return ring->at != ring->pass_end;
}

// Records with stacks lie so far apart that the processor does not fetch ahead by itself. Their
// first bytes and their last are always read.
PREFETCHER void prefetch_record(const struct ring *ring, uint64_t at)
{
	size_t mask = ring->size - 1,
	       size = ((const struct perf_event_header *)(ring->data + (at & mask)))->size;
	for (size_t ahead = CACHE_LINE; ahead < PREFETCHED_BYTES; ahead += CACHE_LINE)
		__builtin_prefetch(ring->data + ((at + ahead) & mask));
	__builtin_prefetch(ring->data + ((at + size - 1) & mask));
	__builtin_prefetch(ring->data + ((at + size) & mask));
}

const struct perf_event_header *ring_peek(struct ring *ring)
{
	if (ring->at == ring->pass_end)
		return NULL;
	size_t offset = ring->at & (ring->size - 1), before_end = ring->size - offset;
	const struct perf_event_header *record = (const void *)(ring->data + offset);
	if (record->size > PREFETCHED_BYTES && ring->at + record->size != ring->pass_end)
		prefetch_record(ring, ring->at + record->size);
	if (record->size <= before_end)
		return record;
	memcpy(ring->joined, record, before_end);
	memcpy((uint8_t *)ring->joined + before_end, ring->data, record->size - before_end);
	return (const void *)ring->joined;
}

void ring_advance(struct ring *ring, const struct perf_event_header *record)
{
	ring->at += record->size;
}

size_t ring_release(struct ring *ring)
{
	// Our reads of the records must end before the kernel may reuse their room, and the head
	// must be read after that, or a moment of fullness in between would go unseen.
	__atomic_store_n(&ring->control->data_tail, ring->at, __ATOMIC_SEQ_CST);
	uint64_t held =
		__atomic_load_n(&ring->control->data_head, __ATOMIC_SEQ_CST) - ring->released;
	ring->released = ring->at;
	return MIN(held, ring->size);
}

size_t ring_backlog(const struct ring *ring)
{
	return ring_head(ring) - ring->at;
}
