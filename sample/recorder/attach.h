// Puts counters on every thread of running processes without stopping them, while they go on
// creating more. A thread may get two sets that way, of which the readers use one.
#pragma once
#include "sample/counters/counters.h"
#include "sample/recorder/feed.h"

struct attach;

// The arguments must outlive it.
struct attach *attach_new(const struct target *target, struct counters *counters, struct feed *feed,
			  const struct notices *notices);
void attach_free(struct attach *attach);

// Opens counters on the threads that are not known to have them.
MUST_USE struct error *attach_sweep(struct attach *attach);
// Whether another sweep could still find such a thread.
bool attach_settled(const struct attach *attach);
