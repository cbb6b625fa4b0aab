// The page's samples: for each slice of time, a cell for each node and thread that has some.
// page/data.js reads them back.
#pragma once
#include "report/profile.h"

struct timeline {
	uint64_t start_ns, slice_ns, slices;
};

// It has no padding.
struct cell_key {
	uint32_t node, thread;
};

struct cell_source {
	const struct profile *profile;
	uint32_t event;
	const struct cell_key *keys; // For each of its tallies.
	uint64_t usual_period;
};

// The timeline must cover the profile's samples.
void cells_add_timed(struct buffer *out, const struct cell_source *source,
		     const struct timeline *timeline);
// As one slice, from the tallies alone.
void cells_add_untimed(struct buffer *out, const struct cell_source *source);
