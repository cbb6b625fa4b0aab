// The CPU makers' own event names, through libpfm4, which is loaded on first use.
#pragma once
#include "base/error.h"

struct vendor_event {
	uint32_t type;
	uint64_t config, config1, config2;
};

// Whether libpfm4 is installed.
bool vendor_names_available(void);
// Sets *found. An event that libpfm4 knows but cannot encode as written gives an error.
MUST_USE struct error *vendor_find(const char *name, bool *found, struct vendor_event *ret);

// Visits every event of this machine's PMUs, as EVENT or EVENT.UNIT_MASK, in lower case.
void vendor_for_each(void (*visit)(void *context, const char *pmu, const char *name,
				   const char *description),
		     void *context);
