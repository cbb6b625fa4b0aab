// What the tests that count or sample known numbers of events share.
#pragma once
#include "tests/record/recording.h"
#include "tests/workloads/watched.h"

#define stat_json(...) shell_json("$PREC stat --json -o - " __VA_ARGS__)
#define count_of(result, event) json_number(result, "/events/%d/count", event)

#define HITS "$WORKLOADS/hits"
// The first interval shows that counting has begun.
#define AWAIT_LINES AWAIT("test -s lines")
#define SUM_LINES "awk -F, '{sum += $2} END {print sum}' lines"

static inline bool is_null(json_object *object, const char *key)
{
	json_object *value;
	return json_object_object_get_ex(object, key, &value) && !value;
}

static inline void need_breakpoints(void)
{
	if (shell("test -d /sys/bus/event_source/devices/breakpoint && test $(uname -m) = x86_64")
		    .status)
		cr_skip_test("needs the breakpoints of x86-64");
}

static inline void need_two_cpus(void)
{
	if (shell("taskset -c 0 true && taskset -c 1 true").status)
		cr_skip_test("needs CPUs 0 and 1");
}

// Runs the rest of a command, which ends in ', where tracefs is mounted.
#define WITH_TRACEFS \
	"unshare -m bash -ec 'mount -t tracefs tracefs /sys/kernel/tracing 2>/dev/null || :; "

static inline void need_tracefs(void)
{
	need_root();
	if (shell(WITH_TRACEFS "test -d /sys/kernel/tracing/events/syscalls'").status)
		cr_skip_test("tracefs cannot be mounted, or has no system calls");
}

static inline void assert_refused(struct outcome outcome, const char *cause)
{
	cr_assert_eq(outcome.status, 125, "status %d, not 125 for \"%s\":\n%s", outcome.status,
		     cause, outcome.err);
	assert_contains(outcome.err, cause);
}
