// Turns the content of a segment's blocks back into a dictionary and samples.
#pragma once
#include "base/cursor.h"
#include "mmap/trace/courier.h"

struct decoder;

struct decoder *decoder_new(size_t event_count);
void decoder_free(struct decoder *decoder);

// Empties the dictionary for a new segment. Settle the courier first.
void decoder_restart(struct decoder *decoder);

// Where a block's samples go.
struct delivery {
	struct courier *courier;
	uint64_t from_ns, to_ns;
	bool with_losses;
	struct trace_block first; // The fields that the content does not give.
};

// Hands over a block in one or more parts. False if it is malformed; only a restart may follow.
bool decoder_decode(struct decoder *decoder, struct cursor content,
		    const struct delivery *delivery);
