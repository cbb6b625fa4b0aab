#include "report/symbols/dwarf/spans.h"

#include "base/bisect.h"

#define MAX_OVERLAP 4096

void spans_add(struct spans *spans, struct code_range code, uint64_t start, uint64_t end,
	       uint32_t id)
{
	if (start >= code.start && start < code.end && start < end)
		vec_push(spans, (struct span){start, end, id, NO_ID});
}

static int outermost_first(const void *left, const void *right)
{
	const struct span *a = left, *b = right;
	return COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end) ?: COMPARE(b->id, a->id);
}

void spans_sort(struct spans *spans)
{
	vec_sort(spans, outermost_first);
	for (uint32_t i = 1; i < spans->len; i++) {
		uint32_t open = i - 1;
		while (open != NO_ID && spans->items[open].end <= spans->items[i].start)
			open = spans->items[open].open_before;
		spans->items[i].open_before = open;
	}
}

static uint32_t find(const struct spans *spans, uint64_t address, bool lowest)
{
	uint32_t found = NO_ID, at = (uint32_t)count_up_to(spans, start, address) - 1;
	for (int steps = 0; at != NO_ID && steps < MAX_OVERLAP; steps++) {
		const struct span *span = &spans->items[at];
		if (address < span->end && (found == NO_ID || (span->id < found) == lowest))
			found = span->id;
		at = span->open_before;
	}
	return found;
}

uint32_t spans_first_at(const struct spans *spans, uint64_t address)
{
	return find(spans, address, true);
}

uint32_t spans_last_at(const struct spans *spans, uint64_t address)
{
	return find(spans, address, false);
}
