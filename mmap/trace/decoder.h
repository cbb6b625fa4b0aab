// Turns the content of a segment's blocks back into a dictionary and samples.
#pragma once
#include "base/cursor.h"
#include "mmap/trace/reader.h"

struct decoder;

struct decoder *decoder_new(size_t event_count);
void decoder_free(struct decoder *decoder);

// Empties the dictionary for a new segment.
void decoder_restart(struct decoder *decoder);

// Fills in the block's dictionary, losses and its samples from `from_ns` to `to_ns`, which last
// until the next call and point into `content`. After a failure, only a restart may follow.
bool decoder_decode(struct decoder *decoder, struct cursor content, uint64_t from_ns,
		    uint64_t to_ns, struct trace_block *block);
