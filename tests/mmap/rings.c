// Seeded streams through the kernel's ring and the queue come out whole and in order.
#include "mmap/queue.h"
#include "tests/support/fake_ring.h"
#include "tests/support/random.h"

#include <criterion/criterion.h>

#define MOST_WORDS 200

// Message `number` has a length and a content of its own. Gives its size.
static size_t make_message(uint64_t number, uint64_t *words)
{
	size_t count = 1 + random_below(&number, MOST_WORDS);
	for (size_t i = 1; i < count; i++)
		words[i] = random_next(&number);
	struct perf_event_header header = {.type = PERF_RECORD_SAMPLE,
					   .size = (uint16_t)(count * sizeof(*words))};
	memcpy(words, &header, sizeof(header));
	return header.size;
}

static void check_message(void *next_number, void *message)
{
	uint64_t expected[MOST_WORDS], number = (*(uint64_t *)next_number)++;
	if (memcmp(message, expected, make_message(number, expected)) != 0)
		cr_assert_fail("message %lu is wrong", number);
}

static void check_messages(void *next_number, void *const *messages, size_t count)
{
	for (size_t i = 0; i < count; i++)
		check_message(next_number, messages[i]);
}

Test(rings, records_that_wrap_come_out_whole)
{
	CLEANUP(fake_ring_close) struct fake_ring fake = fake_ring_open((size_t)getpagesize());
	uint64_t seed = 1, written = 0, read = 0, words[MOST_WORDS];
	while (read < 20000) {
		for (uint32_t burst = random_below(&seed, 8); burst--;) {
			make_message(written, words);
			written += fake_ring_write(&fake, (const void *)words);
		}
		cr_assert_eq(ring_begin(fake.ring), written > read);
		const struct perf_event_header *record;
		for (uint32_t burst = random_below(&seed, 8);
		     burst-- && (record = ring_peek(fake.ring));) {
			check_message(&read, (void *)record);
			ring_advance(fake.ring, record);
		}
		ring_release(fake.ring);
	}
}

Test(rings, a_ring_that_was_full_says_so)
{
	CLEANUP(fake_ring_close) struct fake_ring fake = fake_ring_open((size_t)getpagesize());
	uint64_t words[MOST_WORDS];
	size_t size = make_message(0, words);
	fake_ring_write(&fake, (const void *)words);
	ring_begin(fake.ring);
	ring_advance(fake.ring, ring_peek(fake.ring));
	while (fake_ring_write(&fake, (const void *)words))
		continue;
	cr_assert_null(ring_peek(fake.ring));
	cr_assert_geq(ring_release(fake.ring) + size, fake.size);
}

Test(rings, the_queue_keeps_order_and_refuses_when_full)
{
	AUTO(queue) *queue = queue_new(8192);
	uint64_t seed = 2, written = 0, read = 0, refusals = 0;
	while (read < 20000) {
		for (uint32_t burst = random_below(&seed, 16); burst--;) {
			uint64_t *room = queue_reserve(queue, MOST_WORDS * sizeof(*room));
			refusals += !room;
			if (room)
				queue_commit(queue, make_message(written++, room));
		}
		queue_publish(queue);
		queue_drain(queue, check_messages, &read);
		cr_assert_eq(read, written);
	}
	cr_assert_gt(refusals, 0);
}
