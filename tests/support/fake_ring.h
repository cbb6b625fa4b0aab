// Plays the kernel's side of a ring, for the real reader.
#pragma once
#include "mmap/ring.h"

#include <string.h>
#include <sys/mman.h>

struct fake_ring {
	int fd;
	struct perf_event_mmap_page *control;
	uint8_t *data;
	size_t size;
	struct ring *ring;
};

// Both sides use the reader's mapping, so that TSan sees them meet.
static inline struct fake_ring fake_ring_open(size_t size)
{
	struct fake_ring fake = {.fd = memfd_create("ring", MFD_CLOEXEC), .size = size};
	if (ftruncate(fake.fd, getpagesize() + (off_t)size) ||
	    failed(ring_map(fake.fd, size, &fake.ring)))
		abort();
	fake.control = ring_control(fake.ring);
	fake.data = (uint8_t *)fake.control + getpagesize();
	return fake;
}

static inline void fake_ring_close(struct fake_ring *fake)
{
	ring_free(fake->ring);
	close(fake->fd);
}

// False if it does not fit.
static inline bool fake_ring_write(struct fake_ring *fake, const struct perf_event_header *record)
{
	uint64_t head = __atomic_load_n(&fake->control->data_head, __ATOMIC_RELAXED);
	if (head + record->size - __atomic_load_n(&fake->control->data_tail, __ATOMIC_ACQUIRE) >=
	    fake->size)
		return false;
	size_t offset = head % fake->size, first = MIN(record->size, fake->size - offset);
	memcpy(fake->data + offset, record, first);
	memcpy(fake->data, (const uint8_t *)record + first, record->size - first);
	__atomic_store_n(&fake->control->data_head, head + record->size, __ATOMIC_RELEASE);
	return true;
}
