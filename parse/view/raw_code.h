// What a raw code means to its PMU, and what may have been meant instead.
#pragma once
#include "parse/pmu.h"

// Zeroed means that there is nothing to say.
struct raw_reading {
	char *decoding;		      // Such as "cpu/event=0x8f,umask=0x2/".
	VEC(struct event_term) terms; // Its terms, which borrow their text from the PMU.
	struct name_list notes;
};

// Decodes the config of an event that was not given by format terms.
struct raw_reading raw_reading_of(struct pmu_set *pmus, const struct event *event);
void raw_reading_free(struct raw_reading *reading);
