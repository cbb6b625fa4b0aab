// Takes decoded blocks to a visitor. With a conveyor between them, the visitor works on one block
// while the next is decoded, and reads the decoder's dictionary as it grows.
#pragma once
#include "base/buffer.h"
#include "base/conveyor.h"
#include "mmap/trace/reader.h"

struct courier {
	const struct trace_visitor *visitor;
	struct conveyor *conveyor; // NULL to call the visitor at once. Its taker is the one below.
	struct buffer batch;
};

// Its context is the visitor.
batch_taker courier_deliver;

// Copies the samples and branches. The dictionary's entries and the texts have to stay where they
// are until the next courier_settle().
void courier_send(struct courier *courier, const struct trace_block *block, size_t branch_count);
// Waits until the visitor has seen all that was sent.
void courier_settle(struct courier *courier);
