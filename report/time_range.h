// A stretch of a recording, as --time and --last give it.
#pragma once
#include "base/error.h"

enum time_base {
	TIME_OPEN,
	TIME_CLOCK, // On the samples' clock.
	TIME_AFTER_START,
	TIME_BEFORE_END,
	TIME_SHARE, // Billionths of the way from start to end.
};

struct time_bound {
	enum time_base base;
	uint64_t value;
};

// Zeroed means all of it.
struct time_range {
	struct time_bound from, to;
};

// FROM,TO where either may be missing: bare seconds are on the samples' clock, and a length with a
// unit or a percentage counts from the start. Also 10%-20%, and 10%/2 for the second tenth.
MUST_USE struct error *time_range_parse(const char *text, struct time_range *ret);
MUST_USE struct error *time_range_parse_last(const char *text, struct time_range *ret);

static inline bool time_range_is_set(const struct time_range *range)
{
	return range->from.base != TIME_OPEN || range->to.base != TIME_OPEN;
}

// Whether its bounds depend on when the trace starts and ends.
bool time_range_is_relative(const struct time_range *range);
void time_range_resolve(const struct time_range *range, uint64_t first_ns, uint64_t last_ns,
			uint64_t *from_ns, uint64_t *to_ns);
