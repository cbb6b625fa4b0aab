#include "mmap/trace/courier.h"

// Bounds the memory of the blocks that wait.
#define MOST_CONVEYED_BRANCHES 65536

// The samples and branches follow it.
struct parcel {
	struct trace_block block;
	struct trace_dictionary dictionary;
	size_t branch_count;
};

void courier_deliver(void *context, struct cursor batch)
{
	const struct trace_visitor *visitor = context;
	const struct parcel *parcel = cursor_take(&batch, sizeof(*parcel));
	struct trace_block block = parcel->block;
	block.dictionary = &parcel->dictionary;
	block.samples = cursor_take_array(&batch, block.sample_count, sizeof(*block.samples));
	block.branches = cursor_take_array(&batch, parcel->branch_count, sizeof(*block.branches));
	visitor->block(visitor->context, &block);
}

void courier_send(struct courier *courier, const struct trace_block *block, size_t branch_count)
{
	if (!courier->conveyor || branch_count > MOST_CONVEYED_BRANCHES) {
		courier_settle(courier);
		courier->visitor->block(courier->visitor->context, block);
		return;
	}
	struct parcel parcel = {*block, *block->dictionary, branch_count};
	buffer_add(&courier->batch, &parcel, sizeof(parcel));
	buffer_add(&courier->batch, block->samples, block->sample_count * sizeof(*block->samples));
	buffer_add(&courier->batch, block->branches, branch_count * sizeof(*block->branches));
	conveyor_send(courier->conveyor, courier->batch.items, TAKE_AS(courier->batch.len, 0));
}

void courier_settle(struct courier *courier)
{
	if (courier->conveyor)
		conveyor_drain(courier->conveyor);
}
