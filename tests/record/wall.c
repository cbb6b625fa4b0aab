// Running and blocked time together.
#include "tests/record/recording.h"

SCRATCH_SUITE(wall);

// The weight of the folded stacks that match, in milliseconds.
static double folded_ms(const char *pattern)
{
	return strtod(
		shell_ok(
			"$PREC export --format folded | grep -E '%s' | awk '{sum += $NF} END {print sum / 1e6}'",
			pattern)
			.out,
		NULL);
}

Test(wall, waits_and_work_weigh_their_lengths)
{
	need_root();
	json_object *measured = shell_json("$PREC --wall -- $WORKLOADS/waits 10");
	double long_ms = json_number(measured, "/0"), short_ms = json_number(measured, "/1"),
	       work_ms = json_number(measured, "/2");
	cr_assert_str_eq(json_text(report_by("sym"), "/events/0/name"), "wall");
	assert_near(folded_ms("^waits;_start;.*main;long_wait;.*\\[off-cpu\\] "), long_ms,
		    long_ms * 0.05);
	assert_near(folded_ms("^waits;_start;.*main;short_wait;.*\\[off-cpu\\] "), short_ms,
		    short_ms * 0.1);
	assert_near(folded_ms(";main;work[; ]"), work_ms, work_ms * 0.2);
	double total_ms = long_ms + short_ms + work_ms;
	assert_near(folded_ms("^sleeper;.*never_wakes;.*\\[off-cpu\\] "), total_ms, total_ms * 0.1);
}

Test(wall, an_ordinary_user_gets_the_time_without_stacks)
{
	need_paranoid_2();
	become_ordinary_user();
	json_object *measured = shell_json("$PREC --wall -- $WORKLOADS/waits 5");
	double total_ms = json_number(measured, "/0") + json_number(measured, "/1") +
			  json_number(measured, "/2");
	assert_near(folded_ms("^waits;\\[off-cpu\\] "), total_ms - 125, total_ms * 0.1);
	assert_near(folded_ms(";main;work[; ]"), 125, 25);
}

Test(wall, a_thread_asleep_throughout_an_attach_counts)
{
	shell_ok("$WORKLOADS/waits 1000 & " AWAIT(
		"grep -q sleeper /proc/$!/task/*/comm") "sleep 0.1; $PREC --wall -p $! --duration 1500ms");
	double asleep_ms = folded_ms("^sleeper;\\[off-cpu\\] ");
	assert_near(asleep_ms, 1700, 210);
	assert_near(folded_ms("^waits;"), asleep_ms, 150);
}

Test(wall, a_range_of_time_has_its_part_of_each_wait)
{
	// While prec is stopped it cannot write the wait second by second.
	shell_ok(
		"$PREC --wall -- sleep 4.5 & sleep 0.3; kill -STOP $!; sleep 3.5; kill -CONT $!; wait $!");
	static const char *const ranges[] = {"500ms,700ms", "1900ms,2100ms", "3900ms,4100ms"};
	for (size_t i = 0; i < ARRAY_LEN(ranges); i++) {
		json_object *report = shell_json("$PREC report --json --time %s", ranges[i]);
		assert_near(json_number(report, "/events/0/period"), 200e6, 1e6);
	}
}

Test(wall, a_child_that_is_left_out_is_not_taken_as_blocked)
{
	shell_ok("$PREC --wall -i -D 300 --duration 300ms -- sh -c '$WORKLOADS/shares 1000; :'");
	cr_assert_gt(folded_ms("^sh;"), 250);
	cr_assert_eq(folded_ms("^shares;"), 0);
}

Test(wall, a_snapshot_has_the_waits_that_are_still_going_on)
{
	shell_ok(
		"$PREC --wall --ring 1M -- sleep 100 & " AWAIT_TRACE
		"sleep 0.6; kill -USR2 $!; " AWAIT(
			"$PREC info -i prec.data.2*") "kill $!; wait $!; mv prec.data.2* prec.data");
	cr_assert_gt(folded_ms("^sleep;.*\\[off-cpu\\] "), 500);
}
