// One kernel ring buffer, read without locks by one thread at a time.
#pragma once
#include "base/error.h"

#include <linux/perf_event.h>

struct ring;

// Maps `size` bytes of data, a power of two of pages. `fd` is borrowed. EPERM means that the limit
// on locked memory was reached.
MUST_USE struct error *ring_map(int fd, size_t size, struct ring **ret);
void ring_free(struct ring *ring);
DEFINE_AUTO(ring)

size_t ring_size(const struct ring *ring);
// The page that the kernel writes its head to; the data follows it.
struct perf_event_mmap_page *ring_control(const struct ring *ring);

// Starts a pass over the records that have been published so far. False if there are none.
bool ring_begin(struct ring *ring);
// The pass's next record, in one piece, or NULL at its end. The same until ring_advance().
const struct perf_event_header *ring_peek(struct ring *ring);
void ring_advance(struct ring *ring, const struct perf_event_header *record);
// Gives the kernel the room of the records passed. Returns the most that the ring has held
// since the last time.
size_t ring_release(struct ring *ring);

// The bytes ever passed, and those ever published. Any thread may ask for the second.
uint64_t ring_passed(const struct ring *ring);
uint64_t ring_head(const struct ring *ring);

// The bytes waiting now, those that came after the pass began too.
size_t ring_backlog(const struct ring *ring);
