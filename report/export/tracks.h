// One event's samples split by thread, for the formats that show each thread on its own.
#pragma once
#include "report/profile.h"

struct track {
	uint32_t thread;
	uint64_t period;
	VEC(const struct profile_sample *) samples; // Oldest first; at least one.
};

struct tracks {
	struct track *items;
	size_t len, capacity;
};

// Heaviest first. The profile must have been loaded with NEED_SAMPLES, and outlive the result.
struct tracks tracks_of_event(const struct profile *profile, uint32_t event);
void tracks_free(struct tracks *tracks);
