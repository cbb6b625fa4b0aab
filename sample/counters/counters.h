// The open counters of a recording. Used by one thread.
#pragma once
#include "sample/counters/plan.h"
#include "sample/counters/rings.h"

// Told of each counter that samples, before it can: the ring's position, the id in its records
// and its position in the plan.
struct counter_listener {
	void (*opened)(void *context, size_t ring, uint64_t id, size_t planned);
	void *context;
};

struct counters;

// The arguments must outlive it.
struct counters *counters_new(const struct plan *plan, const struct rings *rings,
			      const struct site *site, struct counter_listener listener);
void counters_free(struct counters *counters);

// How many descriptors one call of counters_add() takes.
size_t counters_per_task(const struct counters *counters, bool sampled);

// Opens counters on a thread, or on EVERY_TASK. One that is not `sampled` only has its process
// records taken. If the thread has gone, the error's errnum is ESRCH.
MUST_USE struct error *counters_add(struct counters *counters, pid_t tid, bool sampled);

// For a recording of whole CPUs: opens counters on the CPU of that ring, which has come online.
// They take over from any that it had.
MUST_USE struct error *counters_renew_cpu(struct counters *counters, size_t ring);

// Whether the thread has samplers of its own, and not inherited ones.
bool counters_were_opened_on(const struct counters *counters, pid_t tid);

// Also holds for counters that are added later.
void counters_enable(struct counters *counters, bool enabled);

// Gives the records that the kernel has dropped, none before Linux 6.0, and adds what was counted
// to each event's `totals` unless that is NULL.
//
// A clock's drops are given as throttling, since newer kernels count among them the ticks that
// they skipped after a slow interrupt.
struct trace_losses counters_read(struct counters *counters, struct event_totals *totals);
