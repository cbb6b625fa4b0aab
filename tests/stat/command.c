#include "tests/stat/counting.h"

SCRATCH_SUITE(stat_command);

Test(stat_command, counts_every_hit_of_threads_and_children)
{
	need_breakpoints();
	json_object *result =
		stat_json("-e " WATCH_A "," WATCH_B " -- sh -c '" HITS " 500 2; " HITS " 100'");
	cr_assert_eq(count_of(result, 0), 3200);
	cr_assert_eq(count_of(result, 1), 6400);
	cr_assert_str_eq(json_text(result, "/events/0/name"), WATCH_A);
	cr_assert_eq(json_length(result, "/metrics"), 0);
}

Test(stat_command, the_table_goes_to_stderr_with_the_usual_events)
{
	struct outcome outcome = shell_ok("$PREC stat -d echo hello");
	cr_assert_str_eq(outcome.out, "hello\n");
	const char *parts[] = {"Performance counter stats for 'echo hello':",
			       "msec task-clock",
			       "CPUs utilized",
			       "context-switches",
			       "cpu-migrations",
			       "page-faults",
			       "cycles",
			       "instructions",
			       "branch-misses",
			       "LLC-load-misses",
			       "seconds time elapsed",
			       "seconds user"};
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		assert_contains(outcome.err, parts[i]);
}

Test(stat_command, the_clock_is_in_nanoseconds)
{
	json_object *result = stat_json("-e task-clock $WORKLOADS/shares 100");
	cr_assert(count_of(result, 0) > 95e6 && count_of(result, 0) < 1e10);
	cr_assert_str_eq(json_text(result, "/events/0/unit"), "ns");
}

// No kernel has software event 999.
Test(stat_command, an_unsupported_event_has_no_count_and_no_stand_in)
{
	json_object *result = stat_json("-e '{1:999,page-faults}' -M 'm=1:999 + 1' true");
	cr_assert(is_null(json_at(result, "/events/0"), "count"));
	cr_assert(count_of(result, 1) > 0);
	cr_assert(is_null(json_at(result, "/metrics/0"), "value"));
	assert_contains(shell_ok("$PREC stat -e 1:999 true").err, "<not supported>      1:999");
	result = stat_json("-e cycles:u true");
	assert_contains(json_text(result, "/events/0/name"), "cycles");
}

Test(stat_command, exit_statuses)
{
	cr_assert_eq(shell("$PREC stat sh -c 'exit 7'").status, 7);
	cr_assert_eq(shell("$PREC stat sh -c 'kill -9 $$'").status, 137);
	cr_assert_eq(shell("$PREC stat no-such-program").status, 127);
	cr_assert_eq(shell("touch plain; $PREC stat ./plain").status, 126);
	cr_assert_eq(shell("$PREC stat -r 3 sh -c 'test -e ran || { touch ran; exit 3; }'").status,
		     3);
	assert_refused(shell("$PREC stat -o /dev/full true"), "No space left");
	assert_refused(shell("$PREC stat -D 1h true"), "within the delay");
}

Test(stat_command, a_wrong_call_does_not_run_the_command)
{
	const char *calls[][2] = {
		{"-A", "-A shows whole CPUs"},
		{"-r 2 -I 10", "-r and -I"},
		{"-I 0", "1 ms"},
		{"-x, --json", "-x and --json"},
		{"--append", "-o FILE"},
		{"-o no/folder", "no/folder"},
		{"-e cpu-clok", "cpu-clock"},
		{"-e cs --filter 'a==1'", "--filter"},
		{"-e cs/period=5/", "term period"},
		{"-e cs/freq=5/", "term freq"},
		{"-e cs/call-graph=fp/", "term call-graph"},
		{"-e cs/stack-size=64/", "term stack-size"},
		{"-e cs/max-stack=3/", "term max-stack"},
		{"-e cs/overwrite/", "term overwrite"},
		{"-e cs/time/", "term time"},
		{"-e cs/branch_type=any/", "term branch_type"},
		{"-e cs/nr=3/", "term nr"},
		{"-e cs/aux-output/", "term aux-output"},
		{"-e cs/percore/", "term percore"},
		{"-e cs/metric-id=a/", "term metric-id"},
		{"-e cs/cpu=8000/", "cpu="},
		{"-e '{cs,faults/cpu=0/}'", "term cpu"},
		{"-e '{cs,faults/no-inherit/}'", "term no-inherit"},
		{"-a -e cs/no-inherit/", "term no-inherit"},
	};
	for (size_t i = 0; i < ARRAY_LEN(calls); i++)
		assert_refused(shell("$PREC stat %s -- touch ran", calls[i][0]), calls[i][1]);
	cr_assert(access("ran", F_OK));
	assert_refused(shell("$PREC stat"), "nothing to measure");
}

Test(stat_command, inheritance_follows_the_term_before_the_option)
{
	need_breakpoints();
	json_object *result = stat_json("-e " WATCH_A "/no-inherit/," WATCH_A " " HITS " 100 2");
	cr_assert(count_of(result, 0) == 200 && count_of(result, 1) == 600);
	result = stat_json("-i -e " WATCH_A "/inherit/," WATCH_A " " HITS " 100 2");
	cr_assert(count_of(result, 0) == 600 && count_of(result, 1) == 200);
}

Test(stat_command, a_count_on_one_cpu_is_not_scaled_up)
{
	need_breakpoints();
	need_two_cpus();
	json_object *result =
		stat_json("-e " WATCH_A "/cpu=0/," WATCH_A "/cpu=1/ -- sh -c 'taskset -c 0 " HITS
			  " 100; taskset -c 1 " HITS " 300'");
	cr_assert(count_of(result, 0) == 200 && count_of(result, 1) == 600);
	cr_assert(!json_flag(result, "/events/0/multiplexed"));
}

Test(stat_command, metrics_use_labels_and_tags_and_open_their_operands)
{
	need_breakpoints();
	json_object *result = stat_json(
		"-e '{" WATCH_A "/name=a/," WATCH_B "/metric-id=b/}:De' -M 'ratio=b / a' "
		"-M 'other=page-faults - minor-faults - major-faults' -M 'none=a / 0' " HITS
		" 100");
	cr_assert_str_eq(json_text(result, "/events/0/name"), "a");
	cr_assert_str_eq(json_text(result, "/metrics/0/name"), "ratio");
	cr_assert_eq(json_number(result, "/metrics/0/value"), 2);
	cr_assert(count_of(result, 3) >= 10);
	cr_assert_eq(json_number(result, "/metrics/1/value"),
		     count_of(result, 2) - count_of(result, 3) - count_of(result, 4));
	cr_assert(is_null(json_at(result, "/metrics/2"), "value"));
}

Test(stat_command, intervals_add_up_to_the_whole)
{
	need_breakpoints();
	json_object *lines =
		shell_json("$PREC stat --json -o lines -I 10 -e " WATCH_A " bash -c '" HITS
			   " 500; " AWAIT_LINES HITS " 500' && echo \"[$(paste -sd, lines)]\"");
	cr_assert(json_object_array_length(lines) > 1);
	double sum = 0, time = 0;
	for (int i = 0; i < (int)json_object_array_length(lines); i++) {
		sum += json_number(lines, "/%d/events/0/count", i);
		assert_near(json_number(lines, "/%d/time", i),
			    time + json_number(lines, "/%d/elapsed", i), 1e-6);
		time = json_number(lines, "/%d/time", i);
	}
	cr_assert_eq(sum, 2000);
}

Test(stat_command, a_delay_leaves_out_the_start)
{
	need_breakpoints();
	struct outcome outcome =
		shell_ok("$PREC stat -x, -o lines -D 1500 -I 20 -e " WATCH_A " bash -c '" HITS
			 " 7; " AWAIT_LINES HITS " 100' && " SUM_LINES);
	cr_assert_str_eq(outcome.out, "200\n");
}

Test(stat_command, repeats_give_the_mean_and_its_standard_error)
{
	need_breakpoints();
	// 200, 400 and 600 hits.
	json_object *result =
		stat_json("-r 3 -e " WATCH_A " sh -c 'echo >> runs; " HITS " $(wc -l < runs)00'");
	cr_assert_eq(json_number(result, "/runs"), 3);
	cr_assert_eq(count_of(result, 0), 400);
	assert_near(json_number(result, "/events/0/spread_percent"), 28.8675, 0.001);
}

Test(stat_command, ctrl_c_ends_a_series_without_the_run_it_cut_short)
{
	need_breakpoints();
	struct outcome outcome = shell(
		"$PREC stat -r 0 -o counts -e " WATCH_A
		" bash -c 'echo >> runs; test $(wc -l < runs) = 3 && kill -INT $PPID && exec sleep 60; " HITS
		" 100'");
	cr_assert_eq(outcome.status, 130, "%s", outcome.err);
	const char *table = shell_ok("cat counts").out;
	assert_contains(table, "(2 runs)");
	assert_contains(table, " 200      mem:");
}

Test(stat_command, separated_fields_and_append)
{
	need_breakpoints();
	const char *text =
		shell_ok("for how in '' '' --append; do $PREC stat -x, -o out $how -e \"" WATCH_A
			 "/name='a,b'/u\" " HITS " 50; done; sed -E 's/\",[0-9]+,/\",T,/' out")
			.out;
	cr_assert_str_eq(text, "100,,\"a,b\",T,100.00,,\n100,,\"a,b\",T,100.00,,\n");
}

Test(stat_command, untrusted_text_stays_text)
{
	const char *formats[] = {"", "-x,", "-I 1000", "--json"};
	for (size_t i = 0; i < ARRAY_LEN(formats); i++) {
		const char *text =
			shell_ok("$PREC stat %s -e $'cs/name=\\'a\\e[2Jb\\'/' true $'\\e]0;x\\a'",
				 formats[i])
				.err;
		assert_lacks(text, "\033");
		assert_contains(text, "[2Jb");
	}
}

Test(stat_command, an_ordinary_user_is_told_what_is_left_out)
{
	need_paranoid_2();
	become_ordinary_user();
	const char *table = shell_ok("$PREC stat true").err;
	assert_contains(table, "page-faults:u");
	assert_contains(table, "user mode only");
	json_object *result = stat_json("-e page-faults,page-faults:u true");
	cr_assert(json_flag(result, "/events/0/kernel_denied") &&
		  !json_flag(result, "/events/1/kernel_denied"));
	assert_refused(shell("$PREC stat -e cs:k true"), "needs kernel mode");
	assert_refused(shell("$PREC stat -a true"), "perf_event_paranoid=0");
	if (!access("/sys/bus/event_source/devices/msr/events/tsc", F_OK))
		assert_refused(shell("$PREC stat -e msr/tsc/ true"), "needs kernel mode");
}

Test(stat_command, tracepoints_and_filters)
{
	need_tracefs();
	json_object *result = shell_json(
		WITH_TRACEFS
		"$PREC stat --json -o - -r 2 -e syscalls:sys_enter_lseek --filter offset==1 -e syscalls:sys_e*_lseek " HITS
		" 400'");
	cr_assert(count_of(result, 0) == 100 && count_of(result, 1) == 400 &&
		  count_of(result, 2) == 400);
}
