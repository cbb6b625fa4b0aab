#include "base/clock.h"
#include "tests/report/made.h"

SCRATCH_SUITE(report_notes);

// In the table's header, and on stderr wherever stdout is data.
static void assert_said(const char *note)
{
	assert_contains(shell_ok("$PREC report").out, note);
	assert_contains(shell_ok("$PREC report --json").err, note);
	assert_contains(shell_ok("$PREC report -q").err, note);
	assert_contains(shell_ok("$PREC info").err, note);
	assert_contains(shell_ok("$PREC export --format folded").err, note);
}

Test(report_notes, a_clean_trace_has_none)
{
	make_trace("prec.data", SAMPLES({"f", .count = 97}), .counted = 100000);
	cr_assert_str_empty(shell_ok("$PREC report --json").err);
}

Test(report_notes, losses_and_an_unfinished_trace)
{
	make_trace("prec.data", SAMPLES({"f"}), .losses = {7, 2, 3, 5 * NS_PER_MS},
		   .unfinished = true);
	assert_said("prec.data is incomplete");
	assert_said("lost 7 samples");
	assert_said("lost 2 process records");
	assert_said("throttled sampling 3 times, for 5.0 ms");
	json_object *report = shell_json("$PREC report --json");
	cr_assert(!json_flag(report, "/complete") && json_number(report, "/lost") == 7);
}

Test(report_notes, a_trace_without_stacks_merged_with_one_that_has_them)
{
	make_trace("a.data", SAMPLES({"main|f"}));
	make_trace("b.data", EVENTS(EVENT("cpu-clock", .leader = -1)), SAMPLES({"f"}));
	const char *note = "b.data: 'cpu-clock' has no stacks here";
	assert_contains(shell_ok("$PREC report --children -i a.data -i b.data").out, note);
	assert_contains(shell_ok("$PREC export --format folded b.data a.data").err, note);
	assert_lacks(shell_ok("$PREC report -i b.data -i b.data").out, "no stacks here");
}

Test(report_notes, a_stand_in_and_user_mode)
{
	make_trace("prec.data", SAMPLES({"f"}),
		   EVENTS({"cpu-clock", "cycles", .leader = -1,
			   .flags = EVENT_NANOSECONDS | EVENT_USER_ONLY | EVENT_KERNEL_DENIED |
				    EVENT_STAND_IN}));
	assert_said("'cpu-clock' stands in for 'cycles'");
	assert_said("user mode only");
}

Test(report_notes, truncated_stacks_by_cause)
{
	make_trace("prec.data",
		   SAMPLES({"a|f", .count = 7}, {"a|f", .count = 2, .end = STACK_COPY_TOO_SMALL},
			   {"f", .end = STACK_CHAIN_BROKE}));
	assert_said("20.00% of stacks (2) are truncated: deeper than the copy");
	assert_said(
		"10.00% of stacks (1) are truncated: the kernel's chain of callers broke off; record with prec -g");
	cr_assert_eq(json_number(shell_json("$PREC report --json"), "/truncated"), 3);
}

Test(report_notes, an_unreadable_stack_gets_both_causes_and_the_flag)
{
	make_trace("prec.data", SAMPLES({"a|f", .end = STACK_UNREADABLE}));
	assert_said("untouched page (build with -fno-omit-frame-pointer), on another stack");
}

Test(report_notes, a_gap_in_coverage_gets_its_true_cause)
{
	static const char *const causes[] = {"in the kernel", "tasks that ended", "lost samples",
					     "throttling"};
	const struct made_trace traces[] = {
		{.ending = {.user_ns = 40000, .system_ns = 60000, .tasks_ended = 1}},
		{.ending = {.user_ns = 99000, .system_ns = 1000, .tasks_ended = 90}},
		{.ending = {.user_ns = 99000, .system_ns = 1000}, .losses.samples = 60},
		{.ending = {.user_ns = 99000, .system_ns = 1000},
		 .losses = {.throttles = 1, .throttled_ns = 60000}},
	};
	for (size_t i = 0; i < ARRAY_LEN(traces); i++) {
		make_trace("prec.data", SAMPLES({"f", .count = 40}),
			   EVENTS(EVENT("cpu-clock", .leader = -1,
					.flags = EVENT_NANOSECONDS | EVENT_USER_ONLY)),
			   .counted = 100000, .ending = traces[i].ending,
			   .losses = traces[i].losses);
		const char *line = shell_ok("$PREC report | grep 'cover 40%% of the 100.0 us'").out;
		for (size_t j = 0; j < ARRAY_LEN(causes); j++)
			cr_assert_eq(strstr(line, causes[j]) != NULL, i == j, "%s", line);
	}
}

Test(report_notes, kernel_time_is_no_cause_where_it_was_sampled)
{
	make_trace("prec.data", SAMPLES({"f", .count = 40}), .counted = 100000,
		   .ending = {.user_ns = 40000, .system_ns = 60000});
	assert_said("cover 40% of the 100.0 us of CPU time counted: the trace does not show why");
}

Test(report_notes, coverage_is_of_the_whole_recording_despite_a_range)
{
	make_trace("prec.data", SAMPLES({"f", .count = 20}, {"g", .count = 20, .ms = 500}),
		   .counted = 100000);
	assert_contains(
		shell_ok("$PREC report --time 0s,100ms").out,
		"cover 40% of the 100.0 us of CPU time counted in the whole recording: this part of it does not show why");
}

Test(report_notes, time_that_no_counter_saw)
{
	make_trace("prec.data", SAMPLES({"f", .period = 100 * NS_PER_MS}),
		   .counted = 100 * NS_PER_MS, .ending = {.user_ns = 700 * NS_PER_MS});
	assert_said("the counters saw only 100.0 ms of the target's 700.0 ms of CPU time");
	make_trace("prec.data", SAMPLES({"f", .period = 100 * NS_PER_MS}),
		   .counted = 100 * NS_PER_MS,
		   .ending = {.user_ns = 100 * NS_PER_MS, .system_ns = NS_PER_S});
	assert_lacks(shell_ok("$PREC report").out, "the counters saw");
}

Test(report_notes, hidden_kernel_time_beside_another_event)
{
	make_trace("prec.data", SAMPLES({"f", .count = 40}), .counted = 40000,
		   EVENTS(EVENT("cycles", .leader = -1, .flags = EVENT_USER_ONLY)),
		   .ending = {.user_ns = NS_PER_S, .system_ns = 3 * NS_PER_S});
	assert_said("cover 25% of the CPU time");
}

Test(report_notes, no_samples_and_no_trace)
{
	struct outcome outcome = shell("$PREC report");
	cr_assert_eq(outcome.status, 1);
	assert_contains(outcome.err, "record first");
	assert_contains(shell("$PREC report -i .").err, "is a directory");
	make_trace("prec.data", .losses.samples = 5);
	assert_contains(shell_ok("$PREC report").err, "as all were lost");
	make_trace("prec.data");
	assert_contains(shell_ok("$PREC report").err, "prec.data has no samples");
	cr_assert_str_eq(
		json_text(shell_json("$PREC report --json --children -g"), "/events/0/name"),
		"cpu-clock");
}

Test(report_notes, hints_close_the_report)
{
	make_trace("prec.data",
		   SAMPLES({"f", .count = 149}, {"0x10", .count = 20}, {"/lib/rare.so!0x10"},
			   {"jit!0x10", .count = 10, .comm = "node"},
			   {"jit!0x10", .count = 19, .comm = "worker", .pid = 20},
			   {"/lib/libjvm.so!gc", .comm = "worker", .pid = 20}));
	const char *hints = shell_ok("$PREC report | tail -n 3").out;
	assert_contains(
		hints,
		"# 10.0% of samples are in code of /made/app that has no names: the file is not here");
	assert_contains(hints,
			"# 9.5% of samples are in unnamed JIT code of worker: run java with");
	assert_contains(
		hints,
		"# 5.0% of samples are in unnamed JIT code of node: run node with --perf-basic-prof");
}

Test(report_notes, info_describes_the_recording)
{
	make_trace("prec.data", SAMPLES({"f", .count = 5, .ms = 1500}), .losses.samples = 2);
	const char *text = shell_ok("$PREC info").out;
	assert_contains(text, "Command:  prec -- app\n");
	assert_contains(text, "CPUs:     4 x Some CPU\n");
	assert_contains(text, "Duration: 1.5 s\n");
	assert_contains(text, "Event:    cpu-clock: 5 samples, period 1000, with stacks\n");
	assert_contains(text, "Lost:     2 samples");
	assert_contains(shell_ok("$PREC report --header-only").out, "# Host:     some-host\n");
	json_object *info = shell_json("$PREC info --json prec.data");
	cr_assert(json_flag(info, "/complete") && json_number(info, "/duration_ns") == 1.5e9);
	cr_assert(json_number(info, "/events/0/samples") == 5 && json_number(info, "/lost") == 2);
}

Test(report_notes, an_export_that_fails_says_so_and_spares_the_trace)
{
	make_trace("prec.data", SAMPLES({"f"}));
	cr_assert_eq(shell("$PREC export --format folded -o /dev/full").status, 1);
	cr_assert_eq(shell("$PREC report >/dev/full").status, 1);
	cr_assert_eq(shell("$PREC export --format folded -o ./prec.data").status, 1);
	cr_assert_str_eq(shell_ok("$PREC export --format folded -o out && cat out").out,
			 "app;f 1000\n");
}
