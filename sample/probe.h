// Finds out whether events can be opened here, without counting anything.
#pragma once
#include "parse/view/listing.h"

// 0 if the event opens, at least for user mode; else the errno. For a tracepoint it tells only
// whether tracepoints open at all.
int probe_event(const struct event *event);

// Sets each entry's errnum.
void probe_listing(struct listing *listing);
