// Process records that wait for their turn: by time, and within one time as they came.
#pragma once
#include "mmap/record.h"

struct waiting_record {
	uint64_t time_ns, serial;
	struct process_record *record;
};

// A binary heap. Zeroed means empty.
struct backlog {
	struct waiting_record *items;
	size_t len, capacity;
	uint64_t serial;
};

void backlog_free(struct backlog *backlog);

// Copies the record and its text.
void backlog_add(struct backlog *backlog, const struct process_record *record);

static inline bool backlog_is_due(const struct backlog *backlog, uint64_t time_ns)
{
	return backlog->len && backlog->items[0].time_ns <= time_ns;
}

// The earliest, for the caller to free.
struct process_record *backlog_take(struct backlog *backlog);
