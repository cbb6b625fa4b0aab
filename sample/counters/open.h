// Opens one counter, and says truly why the kernel refused.
#pragma once
#include "parse/event.h"

// Where a counter counts.
struct counter_place {
	pid_t tid;     // 0 for ourselves, or EVERY_TASK.
	int cpu;       // Or ANY_CPU.
	int cgroup_fd; // With EVERY_TASK, or -1.
};

#define EVERY_TASK (-1)

// The descriptor, or -1 and errno. `leader_fd` is -1 outside a group.
int counter_open(const union event_attr *attr, struct counter_place place, int leader_fd);

// For an errno from counter_open(). `event` is NULL for a counter of our own.
MUST_USE struct error *counter_refusal(int errnum, const struct event *event,
				       const union event_attr *attr, struct counter_place place);

MUST_USE struct error *out_of_descriptors(void);

// A disabled counter that counts nothing and that any user may open.
union event_attr dummy_attr(void);

bool is_clock(const struct perf_event_attr *attr);
// Whether the kernel counts it without a PMU.
bool is_software(const struct perf_event_attr *attr);

struct agreement {
	bool kernel_denied; // Kernel mode had to be left out.
	int fd;		    // A trial counter. See counters_close().
};

// Adjusts what the event leaves to us until the kernel takes it: kernel mode, guests and the
// precision of :P. Gives 0, or the errno of the last attempt.
int counter_negotiate(const struct event *event, union event_attr *attr, struct counter_place place,
		      struct agreement *ret);

// Whether an errno from counter_open() says that this machine has no such counter.
bool counter_is_missing(int errnum, const struct perf_event_attr *attr);

// How many of the counters open as one group. If not all do, `errnum` is about the next.
size_t counter_try_group(const union event_attr *attrs, size_t count, struct counter_place place,
			 int *errnum);

// Applies the event's --filter, if it has one.
MUST_USE struct error *counter_filter(int fd, const struct event *event);

// Whether the event may be opened on that CPU.
bool event_runs_on(const struct event *event, int cpu);

// Closing the last counter of a tracepoint takes the kernel some 50 ms. With `slow`, that wait is
// left to a process of its own.
void counters_close(const int *fds, size_t count, bool slow);
