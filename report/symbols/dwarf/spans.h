// Address ranges that may nest or overlap, each with the id of what it belongs to.
#pragma once
#include "base/table.h"

struct span {
	uint64_t start, end;
	uint32_t id;
	uint32_t open_before; // The last earlier span that had not ended at `start`, or NO_ID.
};

// Zeroed means empty.
struct spans {
	struct span *items;
	size_t len, capacity;
};

// The addresses that hold code. Linkers leave the DWARF of discarded code at or near address 0,
// where it would overlap real code, so a span that starts outside these is ignored.
struct code_range {
	uint64_t start, end;
};

void spans_add(struct spans *spans, struct code_range code, uint64_t start, uint64_t end,
	       uint32_t id);
// Call between adding and looking up.
void spans_sort(struct spans *spans);

// The lowest and the highest id at an address, or NO_ID.
uint32_t spans_first_at(const struct spans *spans, uint64_t address);
uint32_t spans_last_at(const struct spans *spans, uint64_t address);
