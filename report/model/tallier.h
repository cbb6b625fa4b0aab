// Adds samples up into tallies, on a thread of its own when there are many. Private to
// report/model/.
#pragma once
#include "report/profile.h"

// Samples on their way to their tally, with the profile's ids.
struct arrival {
	uint64_t time_ns, period;
	uint32_t thread, frame, callers, detail;
	uint32_t samples; // 0 stands for a branch, of the next sample to arrive.
	uint16_t event, cpu;
};

struct tallier;

// Reads the profile's events now. `needs` are those of enum profile_need.
struct tallier *tallier_new(const struct profile *profile, unsigned needs);
void tallier_add(struct tallier *tallier, const struct arrival *arrivals, size_t count);
// Gives the profile its tallies, its samples in time order and their branches, and frees the
// tallier.
void tallier_finish(struct tallier *tallier, struct profile *profile);
