// Which events are sampled, and how often.
#include "tests/record/recording.h"

SCRATCH_SUITE(periods);

static bool has_pmu(void)
{
	return !shell("$PREC --strict -o /dev/null -e cycles -- true").status;
}

Test(periods, cycles_fall_back_to_the_clock_under_its_name)
{
	if (has_pmu())
		cr_skip_test("this machine has a PMU");
	shell_ok(
		"mkdir -p sys/devices/system/cpu/cpu0/cpufreq && echo 4000000 > $_/base_frequency");
	const char *said =
		shell_ok(
			"SYSFS_PATH=sys $PREC -e cpu/cycles,period=100000/ -- $WORKLOADS/shares 200")
			.err;
	assert_contains(said, "using cpu-clock every 25.0 us");
	json_object *report = report_by("sym");
	cr_assert_str_eq(json_text(report, "/events/0/name"), "cpu-clock");
	cr_assert_str_eq(json_text(report, "/events/0/requested"), "cpu/cycles,period=100000/");
	cr_assert_eq(json_number(report, "/events/0/period"),
		     25000 * json_number(report, "/events/0/samples"));

	assert_contains(shell_ok("$PREC -e cycles/period=100/ -- $WORKLOADS/shares 20").err,
			"every 10.0 us");
	report = report_by("sym");
	cr_assert_eq(json_number(report, "/events/0/period"),
		     10000 * json_number(report, "/events/0/samples"));
}

Test(periods, other_hardware_events_and_strict_are_refused_without_a_pmu)
{
	if (has_pmu())
		cr_skip_test("this machine has a PMU");
	const char *calls[] = {"--strict", "-e instructions", "-e cycles,L1-dcache-load-misses"};
	for (size_t i = 0; i < ARRAY_LEN(calls); i++) {
		struct outcome run =
			shell("$PREC %s -- touch ran; status=$?; ls; exit $status", calls[i]);
		cr_assert_eq(run.status, 125);
		assert_contains(run.err, "no hardware PMU");
		cr_assert_str_empty(run.out);
	}
}

Test(periods, hardware_cycles_are_used_where_there_are_some)
{
	if (!has_pmu())
		cr_skip_test("this machine has no PMU");
	assert_lacks(shell_ok("$PREC -e cpu/cycles,period=1000000/ -- $WORKLOADS/shares").err,
		     "cpu-clock");
	json_object *report = report_by("sym");
	assert_contains(json_text(report, "/events/0/name"), "cycles");
	if (json_length(report, "/events") == 1)
		assert_shares(report, "sixty", "thirty", "ten");
}

Test(periods, each_event_has_its_own_period)
{
	shell_ok(
		"$PREC -e page-faults/period=10/,minor-faults/period=100/ -- $WORKLOADS/touch_pages 50000");
	json_object *report = report_by("sym");
	assert_near(report_sum(report, 0, "sym", "touch", "samples"), 5000, 20);
	assert_near(report_sum(report, 1, "sym", "touch", "samples"), 500, 10);
	assert_near(report_sum(report, 1, "sym", "touch", "period"), 50000, 1000);
}

Test(periods, a_term_beats_the_flags_for_its_event_only)
{
	shell_ok(
		"$PREC -c 1000 -e page-faults/period=10,name=often/ -e minor-faults -e major-faults -- $WORKLOADS/touch_pages 20000");
	json_object *report = report_by("sym");
	cr_assert_str_eq(json_text(report, "/events/0/name"), "often");
	assert_near(report_sum(report, 0, "sym", "touch", "samples"), 2000, 20);
	assert_near(report_sum(report, 1, "sym", "touch", "samples"), 20, 4);
	cr_assert_str_eq(json_text(report, "/events/2/name"), "major-faults");

	shell_ok("$PREC -F 1000 -e cpu-clock/freq=4000/,task-clock -- $WORKLOADS/shares 300");
	report = report_by("sym");
	assert_near(json_number(report, "/events/0/samples"), 1200, 240);
	assert_near(json_number(report, "/events/1/samples"), 300, 60);
}

Test(periods, a_parent_that_forks_all_the_time_keeps_its_samples)
{
	shell_ok("$PREC -e cpu-clock -F 1000 -- $WORKLOADS/forks often");
	// The clock can fall in step with the loop.
	assert_near(symbol_samples(report_by("sym"), "parent_work"), 300, 150);
}

Test(periods, a_delay_leaves_out_the_start)
{
	shell_ok(
		"$PREC -e cpu-clock -D 1500 -- sh -c '$WORKLOADS/touch_pages 2000; sleep 2; $WORKLOADS/shares 300'");
	json_object *report = report_by("comm,sym");
	assert_shares(report, "sixty", "thirty", "ten");
	cr_assert_eq(report_sum(report, 0, "comm", "touch_pages", "samples"), 0);
}

Test(periods, a_delay_that_outlasts_the_command_is_named)
{
	assert_contains(shell_ok("$PREC -D 1h true").err, "ended before the delay of -D");
}

Test(periods, an_ordinary_user_is_told_what_happens_only_in_the_kernel)
{
	need_paranoid_2();
	become_ordinary_user();
	static const struct {
		const char *flags;
		int status;
	} cases[] = {{"-e context-switches", 125},
		     {"-e cpu-clock,cpu-migrations", 0},
		     {"--strict -e '{cpu-clock,cs}:S'", 125}};
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct outcome run = shell("$PREC %s sleep 0.01", cases[i].flags);
		cr_assert_eq(run.status, cases[i].status, "%s", cases[i].flags);
		assert_contains(run.err, "needs kernel mode");
	}
}

Test(periods, an_ordinary_user_gets_user_mode_and_is_told_what_is_hidden)
{
	need_paranoid_2();
	become_ordinary_user();
	shell_ok("$PREC -e cpu/cycles,period=500000/ -- $WORKLOADS/shares 300");
	assert_shares(report_by("sym"), "sixty", "thirty", "ten");
	assert_lacks(shell_ok("$PREC report").out, "cover");

	shell_ok(
		"$PREC -e cpu-clock -- sh -c '$WORKLOADS/shares 100; dd if=/dev/zero of=/dev/null bs=1M count=10000'");
	const char *text = shell_ok("$PREC report").out;
	assert_contains(text, "cover");
	assert_contains(text, "kernel");
	assert_lacks(text, "[k]");
}

Test(periods, tasks_shorter_than_a_period_are_reported)
{
	shell_ok(
		"$PREC -e cpu-clock -F 200 -- bash -c '$WORKLOADS/shares 30; for i in {1..300}; do /bin/true; done'");
	assert_contains(shell_ok("$PREC report").out, "tasks that ended before their period did");
}

Test(periods, kernel_mode_alone_is_told_what_it_leaves_out)
{
	need_root();
	shell_ok("$PREC -e cpu-clock:k -- $WORKLOADS/shares 200");
	assert_contains(shell_ok("$PREC report --json").err, "the rest is time in user mode");
}
