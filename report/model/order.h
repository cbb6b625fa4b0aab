// Puts samples in time order as they come. They do so in long ordered runs that overlap only their
// neighbours, so a merge sort that leaves alone what is already in place does little work. It is
// stable.
#pragma once
#include "report/profile.h"

// Zeroed means that there have been no samples.
struct sample_order {
	size_t done;
	VEC(struct profile_sample) spare;
};

// Call whenever samples have been appended. `count` is that of all.
void sample_order_extend(struct sample_order *order, struct profile_sample *samples, size_t count);
// Leaves them in order, and frees what `order` holds.
void sample_order_finish(struct sample_order *order, struct profile_sample *samples);
