// The event language, through real recordings.
#include "tests/stat/counting.h"

SCRATCH_SUITE(record_events);

#define RECORD "$PREC record "
#define REPORT "$PREC report --json "
// Each CPU keeps its own way to the next sample, so exact numbers need a single one.
#define ON_ONE_CPU " taskset -c $(grep -oP \"^Cpus_allowed_list:\\s*\\K\\d+\" /proc/self/status) "

#define samples_of(report, event) json_number(report, "/events/%d/samples", event)
#define period_in(report, event, symbol) report_sum(report, event, "sym", symbol, "period")

Test(record_events, a_breakpoint_samples_every_hit_or_every_period)
{
	need_breakpoints();
	json_object *report = shell_json(
		RECORD "-e " WATCH_A "/period=100/," WATCH_B ON_ONE_CPU HITS " 5000 && " REPORT);
	cr_assert_eq(samples_of(report, 0), 100);
	cr_assert(period_in(report, 0, "thrice") == 5000 && period_in(report, 0, "once") == 5000);
	cr_assert(period_in(report, 1, "thrice") == 15000 && period_in(report, 1, "once") == 5000);
}

Test(record_events, a_tracepoint_samples_every_period)
{
	need_tracefs();
	json_object *report =
		shell_json(WITH_TRACEFS ON_ONE_CPU RECORD
			   "-e syscalls:sys_enter_lseek/period=100/ " HITS " 10000' && " REPORT);
	cr_assert_eq(samples_of(report, 0), 100);
	cr_assert_eq(json_number(report, "/events/0/period"), 10000);
}

Test(record_events, fields_are_kept_and_read_without_tracefs)
{
	need_tracefs();
	json_object *report = shell_json(WITH_TRACEFS RECORD "-e syscalls:sys_e*_lseek " HITS
							     " 400' && " REPORT "--sort trace");
	cr_assert_eq(json_length(report, "/events"), 2);
	cr_assert_str_eq(json_text(report, "/events/1/name"), "syscalls:sys_exit_lseek");
	cr_assert_eq(samples_of(report, 1), 400);
	assert_contains(json_text(report, "/events/0/rows/0/trace"), "offset: 0x00000002");
	cr_assert_eq(json_number(report, "/events/0/rows/0/samples"), 300);
	assert_contains(json_text(report, "/events/0/rows/1/trace"), "offset: 0x00000001");
}

Test(record_events, a_filter_holds_for_its_own_event_in_every_thread)
{
	need_tracefs();
	json_object *report = shell_json(
		WITH_TRACEFS RECORD
		"-e syscalls:sys_enter_lseek --filter offset==1 -e syscalls:sys_exit_lseek " HITS
		" 400 2' && " REPORT);
	cr_assert(samples_of(report, 0) == 300 && samples_of(report, 1) == 1200);
	assert_refused(
		shell(WITH_TRACEFS RECORD "-e syscalls:sys_enter_lseek --filter nothing==1 true'"),
		"nothing==1");
	assert_refused(shell(RECORD "-e faults --filter a==1 true"), "applies to tracepoints");
}

Test(record_events, fields_hold_no_kernel_address)
{
	need_tracefs();
	const char *rows =
		shell_ok(WITH_TRACEFS RECORD "-e kmem:*,timer:*,sched:* sleep 0.01' && " REPORT
					     "--sort trace,sym")
			.out;
	assert_contains(rows, "call_site=[hidden] ptr=[hidden] bytes_req=");
	assert_contains(rows, "hrtimer=[hidden] function=[hidden] ");
	cr_assert_eq(
		shell(REPORT
		      "--sort trace,sym | grep -E 'ffff([89a-e][0-9a-f]{11}|ffff[89a-e][0-9a-f]{7})'")
			.status,
		1);
}

// A hit of this tracepoint counts the nanoseconds that the task has run.
Test(record_events, a_hit_that_counts_many_is_one_heavy_sample)
{
	need_tracefs();
	json_object *report = shell_json(
		WITH_TRACEFS RECORD "-e sched:sched_stat_runtime $WORKLOADS/shares 50' && " REPORT);
	cr_assert_eq(json_number(report, "/lost"), 0);
	cr_assert(json_number(report, "/events/0/period") > 40e6 && samples_of(report, 0) < 10000);
}

Test(record_events, each_member_of_a_group_samples)
{
	need_breakpoints();
	json_object *report = shell_json(RECORD "-c 10 -e '{" WATCH_A "," WATCH_B
						"/period=40/}'" ON_ONE_CPU HITS " 1000 && " REPORT);
	cr_assert(samples_of(report, 0) == 200 && samples_of(report, 1) == 100);
	cr_assert_str_eq(json_text(report, "/events/1/leader"), WATCH_A);
}

static void assert_ratios(int threads)
{
	need_breakpoints();
	struct outcome outcome = shell_ok(RECORD "-e '{" WATCH_A "/period=10,name=a/," WATCH_B
						 "/name=b/}:S' -M 'ratio=b / a' " HITS " 3000 %d",
					  threads);
	if (threads && strstr(outcome.err, "need Linux 6.12"))
		cr_skip_test("this kernel cannot follow threads with :S");
	json_object *report = shell_json(REPORT "--sort sym");
	assert_near(period_in(report, 0, "thrice"), 3000 * (threads + 1), 150 * (threads + 1));
	assert_near(period_in(report, 1, "thrice") / period_in(report, 0, "thrice"), 3, 0.1);
	assert_near(period_in(report, 1, "once") / period_in(report, 0, "once"), 1, 0.1);
	cr_assert_str_eq(json_text(report, "/events/1/rows/0/sym"), "thrice");
	assert_near(json_number(report, "/events/1/rows/0/metrics/ratio"), 3, 0.1);
	// Side by side: both shares, then the metric.
	shell_ok(
		"$PREC report --stdio | grep -E '^ *(49|50|51)\\...%% +7[456]\\...%% +[23]\\... .*thrice'");
}

Test(record_events, followers_are_columns_with_the_right_ratios)
{
	assert_ratios(0);
}

Test(record_events, followers_keep_their_ratios_in_threads)
{
	assert_ratios(3);
}

Test(record_events, reading_counts_outside_a_group_changes_no_sum)
{
	need_breakpoints();
	json_object *report = shell_json(RECORD "-c 10 -e " WATCH_A ":S," WATCH_B ON_ONE_CPU HITS
						" 1000 && " REPORT);
	cr_assert_eq(json_number(report, "/events/0/period"), 2000);
	cr_assert_eq(json_number(report, "/events/1/period"), 4000);
}

Test(record_events, a_metric_opens_its_operands)
{
	need_breakpoints();
	json_object *report = shell_json(RECORD "-M 'more=" WATCH_B " - " WATCH_A "' " HITS
						" 500 && " REPORT "--sort sym");
	cr_assert_eq(json_number(report, "/events/0/metrics/more"), 1000);
	cr_assert_eq(json_number(report, "/events/0/rows/0/metrics/more"), 1000);
	cr_assert_eq(json_number(report, "/events/0/rows/1/metrics/more"), 0);
}

Test(record_events, the_highest_precision_opens)
{
	json_object *report =
		shell_json(RECORD "-e cycles:P,cpu-clock:P $WORKLOADS/shares 100 && " REPORT);
	cr_assert(samples_of(report, 0) > 50 && samples_of(report, 1) > 50);
}

Test(record_events, terms_about_scope_take_effect)
{
	need_breakpoints();
	json_object *report =
		shell_json(RECORD "-e " WATCH_A "/no-inherit,name=own/," WATCH_A "/nr=7/," WATCH_A
				  "/metric-id=a/ -M 'm=a' " HITS " 100 2 && " REPORT);
	cr_assert_str_eq(json_text(report, "/events/0/name"), "own");
	cr_assert(samples_of(report, 0) == 200 && samples_of(report, 1) == 7);
	cr_assert_eq(json_number(report, "/events/2/metrics/m"), 600);
	report = shell_json(RECORD "-i -e " WATCH_A "/inherit/," WATCH_A " " HITS
				   " 100 2 && " REPORT);
	cr_assert(samples_of(report, 0) == 600 && samples_of(report, 1) == 200);
}

Test(record_events, the_cpu_term_takes_effect)
{
	need_breakpoints();
	need_two_cpus();
	json_object *report = shell_json(RECORD "-e " WATCH_A "/cpu=0/," WATCH_A
						"/cpu=1/ taskset -c 1 " HITS " 100 && " REPORT);
	cr_assert(samples_of(report, 0) == 0 && samples_of(report, 1) == 200);
}

// The first stack, folded, of a recording with those terms.
static const char *stack_with(const char *options, const char *terms)
{
	return shell_ok(RECORD "%s -e " WATCH_A "/%s/ " HITS
			       " 10 && $PREC export --format folded -o - | grep thrice",
			options, terms)
		.out;
}

Test(record_events, terms_about_stacks_take_effect)
{
	need_breakpoints();
	const char *whole = stack_with("", "call-graph=dwarf");
	assert_contains(whole, "main;run;thrice 10");
	assert_lacks(whole, "[truncated]");
	cr_assert_str_eq(stack_with("-g", "call-graph=no"), "hits;thrice 10\n");
	assert_contains(stack_with("", "call-graph=fp"), "run;thrice 10");
	assert_contains(stack_with("-g", "stack-size=8"), "[truncated]");
	cr_assert_str_eq(stack_with("-g", "max-stack=1"), "hits;[truncated];thrice 10\n");
}

Test(record_events, terms_about_rate_and_code_take_effect)
{
	json_object *report = shell_json(
		RECORD
		"-F 100 -e cpu-clock/freq=2000/,cpu-clock/period=1000000/,software/config=2,period=1/ $WORKLOADS/shares 50 && " REPORT);
	cr_assert_eq(json_number(report, "/events/0/period") / samples_of(report, 0), 500000);
	cr_assert_eq(json_number(report, "/events/1/period") / samples_of(report, 1), 1000000);
	assert_near(samples_of(report, 2), 100, 80);
}

static double timed_lines(const char *event)
{
	return strtod(shell("$PREC script -e %s | grep -Ec ' [0-9]+\\.[0-9]{6}:'", event).out,
		      NULL);
}

Test(record_events, time_0_hides_the_times_of_its_own_event)
{
	shell_ok(RECORD "-c 1 -e faults/time=0,name=without/,faults/time=1,name=with/ true");
	json_object *report = shell_json(REPORT);
	cr_assert_gt(samples_of(report, 0), 0);
	cr_assert_eq(timed_lines("without"), 0);
	cr_assert_eq(timed_lines("with"), samples_of(report, 1));
}

Test(record_events, a_weak_group_is_broken_up_only_if_it_must_be)
{
	struct outcome whole = shell_ok(RECORD "-c 1 -e '{faults,minor-faults}:W' true");
	assert_lacks(whole.err, "apart");
	assert_contains(shell_ok(REPORT).out, "\"leader\"");

	// The kernel lets only a leader be pinned.
	assert_refused(shell(RECORD "-c 1 -e '{faults,minor-faults:D}' true"), "minor-faults");
	struct outcome apart = shell_ok(RECORD "-c 1 -e '{faults,minor-faults:D}:W' true");
	assert_contains(apart.err, "sampled apart");
	assert_lacks(shell_ok(REPORT).out, "\"leader\"");
	json_object *report = shell_json(REPORT);
	cr_assert(samples_of(report, 0) > 0 && samples_of(report, 1) > 0);
}

Test(record_events, a_stand_in_is_reported_whatever_the_event_is_called)
{
	shell_ok(
		"mkdir -p $XDG_CONFIG_HOME/prec && printf 'ticks = cycles\\nmy_cycles = task-clock\\n' > $XDG_CONFIG_HOME/prec/events");
	bool stood_in = strstr(shell_ok(RECORD "-e ticks,my_cycles true").err, "using cpu-clock");
	const char *notes = shell_ok("$PREC info").err;
	cr_assert_eq(strstr(notes, "stands in for 'ticks'") != NULL, stood_in, "%s", notes);
	assert_lacks(notes, "stands in for 'my_cycles'");
}

Test(record_events, other_terms_are_refused_by_name)
{
	const char *calls[][2] = {
		{"cs/overwrite/", "term overwrite"},
		{"cs/percore/", "term percore"},
		{"cs/period=0/", "period=0"},
		{"cs/aux-output/", "term aux-output"},
		{"cs/aux-sample-size=8/", "term aux-sample-size"},
		{"cs/aux-action=pause/", "term aux-action"},
		{"cs/branch_type=any/", "branch_type"},
		{"cs/call-graph=lbr/", "LBR"},
		{"cs/call-graph=fp,stack-size=64/", "term stack-size"},
		{"cs/call-graph=no,max-stack=3/", "term max-stack"},
		{"cs/cpu=8000/", "cpu="},
		{"cs/metric-id=a/", "term metric-id"},
		{"{cs,faults:S}", "modifier S"},
		{"{cs,faults/cpu=0/}", "term cpu"},
		{"{cs,faults/no-inherit/}", "term no-inherit"},
		{"{cs,faults/period=2/}:S", "period"},
		{"{cs,faults/max-stack=2/}:S", "max-stack"},
	};
	for (size_t i = 0; i < ARRAY_LEN(calls); i++)
		assert_refused(shell(RECORD "-e '%s' touch ran", calls[i][0]), calls[i][1]);
	cr_assert(access("ran", F_OK));
}

Test(record_events, a_pmu_that_only_counts_points_to_stat)
{
	if (access("/sys/bus/event_source/devices/msr/events/tsc", F_OK))
		cr_skip_test("there is no msr PMU");
	assert_refused(shell(RECORD "-e msr/tsc/ true"), "prec stat");
	need_root();
	cr_assert(count_of(stat_json("-e msr/tsc/ true"), 0) > 0);
}

// A hit counts nanoseconds, and so overflows this period thousands of times within one tick.
Test(record_events, throttling_is_reported)
{
	need_tracefs();
	shell_ok(WITH_TRACEFS RECORD
		 "-e sched:sched_stat_runtime/period=10/ $WORKLOADS/shares 50'");
	assert_contains(shell_ok("$PREC report").out, "the kernel throttled sampling");
}
