// What the tests of `prec record` share.
#pragma once
#include "base/file.h"
#include "tests/support/json.h"
#include "tests/support/shell.h"

// Pieces of shell. A trace gets its name once sampling has begun.
#define AWAIT(condition) "for _ in {1..6000}; do " condition " && break; sleep 0.01; done; "
#define AWAIT_TRACE AWAIT("test -e prec.data")
#define BUILD(source) "cc -D_GNU_SOURCE -O2 \"$SOURCE\"/tests/workloads/" source " "
#define BUILD_PLUGIN(name) BUILD("plugin/plugin.c") "-shared -fPIC -DNAME=" name " -o " name ".so; "

// The report of prec.data, which must be complete.
static inline json_object *report_by(const char *keys)
{
	json_object *report = shell_json("$PREC report --json --sort %s", keys);
	cr_assert(json_flag(report, "/complete"));
	return report;
}

// The share in percent of the first function among the three of the `shares` workload, and so on.
static inline void assert_shares(json_object *report, const char *sixty, const char *thirty,
				 const char *ten)
{
	double samples[] = {symbol_samples(report, sixty), symbol_samples(report, thirty),
			    symbol_samples(report, ten)};
	double total = samples[0] + samples[1] + samples[2];
	cr_assert(total > 0.7 * json_number(report, "/events/0/samples"), "%.2000s",
		  json_object_to_json_string(report));
	assert_near(100 * samples[0] / total, 60, 4);
	assert_near(100 * samples[1] / total, 30, 4);
	assert_near(100 * samples[2] / total, 10, 3);
	cr_assert_eq(symbol_samples(report, "never_runs"), 0);
}

static inline void need_paranoid_2(void)
{
	if (file_number(0, "/proc/sys/kernel/perf_event_paranoid") != 2)
		cr_skip_test("needs kernel.perf_event_paranoid 2");
}

static inline void need_mount_namespace(void)
{
	if (shell("unshare -m true").status)
		cr_skip_test("cannot make a mount namespace");
}
