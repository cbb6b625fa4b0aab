// What a reader hands to the writer's thread through its queue.
#pragma once
#include "mmap/trace/writer.h"

enum entry_kind {
	ENTRY_SAMPLE,
	// For wall time. Only the first has frames.
	ENTRY_SWITCH_STACK,
	ENTRY_SWITCH_OUT,
	ENTRY_SWITCH_IN,
};

// The pointers lead into the entry itself.
struct entry {
	enum entry_kind kind;
	uint16_t raw_size, follower_count;
	void *raw; // A tracepoint's fields.
	// The periods of the events after `sample.event`, for each of which the sample stands too.
	const uint64_t *followers;
	struct raw_sample sample;
	struct raw_frame frames[];
};
