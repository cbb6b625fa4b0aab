// Under TSan: batches reach a conveyor's taker whole and in order, and parallel_for() does each
// piece once.
#include "base/conveyor.h"

#include "base/parallel.h"

#include <stdio.h>

#define BATCHES 20000
#define LONGEST_BATCH 300
#define PIECES 5000

struct tally {
	uint64_t next, wrong;
};

static void take(void *context, struct cursor batch)
{
	struct tally *tally = context;
	while (cursor_left(&batch))
		tally->wrong += cursor_u64(&batch) != tally->next++;
}

static void count_piece(void *counts, size_t piece)
{
	((int *)counts)[piece]++;
}

int main(void)
{
	struct tally tally = {};
	struct conveyor *conveyor = conveyor_new("taker", 3, take, &tally);
	uint64_t numbers[LONGEST_BATCH], sent = 0;
	for (size_t batch = 0; batch < BATCHES; batch++) {
		size_t count = 1 + batch * 7 % LONGEST_BATCH;
		for (size_t i = 0; i < count; i++)
			numbers[i] = sent++;
		conveyor_send(conveyor, numbers, count * sizeof(*numbers));
		if (batch % 997 == 0) {
			conveyor_drain(conveyor);
			tally.wrong += tally.next != sent;
		}
	}
	conveyor_free(conveyor);

	static int counts[PIECES];
	parallel_for(PIECES, count_piece, counts);
	for (size_t i = 0; i < PIECES; i++)
		tally.wrong += counts[i] != 1;
	printf("conveyor: %lu of %lu numbers arrived, %lu faults\n", tally.next, sent, tally.wrong);
	return tally.wrong || tally.next != sent;
}
