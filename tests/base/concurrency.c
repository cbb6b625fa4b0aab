#include "base/conveyor.h"
#include "base/parallel.h"

#include <criterion/criterion.h>

struct received {
	uint64_t next;
	size_t wrong;
};

static void take_numbers(void *context, struct cursor batch)
{
	struct received *received = context;
	while (cursor_left(&batch))
		received->wrong += cursor_u64(&batch) != received->next++;
	if (received->next % 7 == 0)
		usleep(100); // Lets the sender fill every batch.
}

Test(conveyor, batches_arrive_whole_and_in_order)
{
	static const size_t directs[] = {0, 5, SIZE_MAX};
	for (size_t i = 0; i < ARRAY_LEN(directs); i++) {
		struct received received = {};
		struct conveyor *conveyor =
			conveyor_new("test", directs[i], take_numbers, &received);
		uint64_t sent = 0, numbers[50];
		for (size_t batch = 0; batch < 1000; batch++) {
			size_t count = batch % ARRAY_LEN(numbers);
			for (size_t j = 0; j < count; j++)
				numbers[j] = sent++;
			conveyor_send(conveyor, numbers, count * sizeof(*numbers));
			if (batch % 300 == 0) {
				conveyor_drain(conveyor);
				cr_assert_eq(received.next, sent);
			}
		}
		conveyor_free(conveyor);
		cr_assert_eq(received.next, sent);
		cr_assert_eq(received.wrong, 0);
	}
}

static void count_call(void *calls, size_t piece)
{
	((unsigned *)calls)[piece]++;
}

Test(parallel, each_piece_is_done_once)
{
	for (size_t count = 0; count < 1000; count = count * 3 + 1) {
		unsigned calls[1000] = {};
		parallel_for(count, count_call, calls);
		for (size_t i = 0; i < ARRAY_LEN(calls); i++)
			cr_assert_eq(calls[i], i < count);
	}
}
