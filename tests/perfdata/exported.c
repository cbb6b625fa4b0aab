// What the installed perf makes of prec's exports.
#include "tests/perfdata/compare.h"

SCRATCH_SUITE(perfdata_exported);

static void record(const char *options)
{
	need_perf();
	shell_ok("$PREC record %s" NEST " && $PREC export --format perf -o perf.data", options);
}

Test(perfdata_exported, perf_finds_the_same_symbols)
{
	record("-e cpu-clock");
	assert_same_symbols("prec.data", "perf.data", true);
	shell_ok("$PREC export --format perf | cat >piped");
	assert_same_symbols("prec.data", "- <piped", true);
}

// Of the stacks that have the function: how many there are, and their frames in all.
#define COUNT_STACKS(function)   \
	"awk -F';' '/;" function \
	"[; ]/ { n = split($NF, last, \" \"); all += last[n]; frames += last[n] * NF } END { print all / 100000, frames / 100000 }'"
#define PERF_FOLDED                                                                                                     \
	"perf script -F comm,period,ip,sym --no-inline | awk -v RS= -F'\\n' '{ split($1, head, \" \"); line = head[1];" \
	"for (i = NF; i > 1; i--) { split($i, frame, \" \"); line = line \";\" frame[2] } print line, head[2] }' | "
#define PREC_FOLDED "$PREC export --format folded --no-inline | sed 's/;.truncated.//' | "

Test(perfdata_exported, perf_finds_the_same_call_chains)
{
	record("-e cpu-clock -c 100000 -g");
	const char *ours = shell_ok(PREC_FOLDED COUNT_STACKS("main;outer;inner")).out;
	cr_assert_gt(strtod(ours, NULL), 500);
	cr_assert_str_eq(shell_ok(PERF_FOLDED COUNT_STACKS("main;outer;inner")).out, ours);
	// These go on into the kernel.
	ours = shell_ok(PREC_FOLDED COUNT_STACKS("main;ask_kernel")).out;
	cr_assert_gt(strtod(ours, NULL), 0);
	cr_assert_str_eq(shell_ok(PERF_FOLDED COUNT_STACKS("main;ask_kernel")).out, ours);
}

Test(perfdata_exported, prec_reads_back_what_it_wrote)
{
	record("-e cpu-clock,page-faults --call-graph dwarf,512");
	cr_assert_gt(json_number(shell_json("$PREC report --json -g"), "/truncated"), 0);
	shell_ok("for event in cpu-clock page-faults; do for file in prec perf; do "
		 "$PREC export --format folded -e $event -i $file.data | sort >$file; done; "
		 "test -s prec && diff prec perf >&2 || exit; done");
}

Test(perfdata_exported, time_off_the_cpu_is_read_back_as_such)
{
	shell_ok("$PREC record --wall -- sleep 0.1 && $PREC export --format perf -o perf.data");
	const char *stacks = shell_ok("$PREC export --format folded -i prec.data | sort").out;
	assert_contains(stacks, ";[off-cpu] ");
	cr_assert_str_eq(shell_ok("$PREC export --format folded -i perf.data | sort").out, stacks);
}

Test(perfdata_exported, perf_misses_no_kernel_where_no_sample_is_in_it)
{
	record("-e page-faults/period=20/"); // The first few are in exec.
	struct outcome report = shell_ok("perf report --stdio");
	assert_contains(report.out, "nest");
	assert_lacks(report.err, "restricted");
	assert_lacks(shell_ok("perf script").err, "kallsyms");
}

Test(perfdata_exported, perf_is_kept_from_a_rebuilt_binary)
{
	need_perf();
	for (int with_id = 0; with_id < 2; with_id++) {
		const char *id = with_id ? "sha1" : "none";
		shell_ok(
			"cc -O1 -Wl,--build-id=%s -o nest $SOURCE/tests/workloads/nest.c && $PREC record" NEST
			" && cc -O1 -Wl,--build-id=%s -Dinner=impostor -o nest $SOURCE/tests/workloads/nest.c",
			id, id);
		const char *report =
			shell_ok("$PREC export --format perf -o perf.data && perf report --stdio")
				.out;
		assert_contains(report, "nest");
		assert_lacks(report, "impostor");
	}
}
