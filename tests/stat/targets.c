#include "tests/stat/counting.h"

SCRATCH_SUITE(stat_targets);

// The roll is called once prec has attached, and the number of answers goes to a file.
#define START_ROLL_CALL \
	"rm -f line; mkfifo line; $WORKLOADS/roll_call %d %d > line & exec 3< line; read <&3; "
#define CALL_ROLL " -- sh -c \"kill -USR1 $!; cat <&3 > answers\""

Test(stat_targets, threads_born_during_the_attach_count_once)
{
	need_breakpoints();
	for (int round = 0; round < 6; round++) {
		// The first and the last event, as a thread may inherit just some.
		json_object *result = shell_json(
			START_ROLL_CALL "$PREC stat --json -o - -p $! -e '" WATCH_A
					",cs,{faults," WATCH_B "}'" CALL_ROLL " 2> notices",
			round * 20, 300);
		double answers = (double)file_number(-1, "answers");
		const char *notices = shell_ok("cat notices").out;
		cr_assert_eq(count_of(result, 0), answers, "%g of %g %s", count_of(result, 0),
			     answers, notices);
		cr_assert_eq(count_of(result, 3), answers, "%g of %g %s", count_of(result, 3),
			     answers, notices);
	}
}

Test(stat_targets, descriptors_are_raised_or_asked_for)
{
	need_breakpoints();
	json_object *result = shell_json(
		START_ROLL_CALL "ulimit -Sn 64; $PREC stat --json -o - -p $! -e " WATCH_A CALL_ROLL,
		100, 0);
	cr_assert_eq(count_of(result, 0), 100);
	// Enough for the counters, and not for following new threads.
	result = shell_json(START_ROLL_CALL
			    "ulimit -n 150; $PREC stat --json -o - -p $! -e " WATCH_A CALL_ROLL,
			    100, 0);
	cr_assert_eq(count_of(result, 0), 100);
	assert_refused(shell(START_ROLL_CALL "ulimit -n 64; $PREC stat -p $! -e " WATCH_A CALL_ROLL,
			     100, 0),
		       "ulimit -Hn");
}

Test(stat_targets, chosen_threads_only)
{
	need_breakpoints();
	json_object *result = shell_json(
		START_ROLL_CALL
		"$PREC stat --json -o - -t $(ls /proc/$!/task | grep -vx $! | head -3 | paste -sd,) -e " WATCH_A
			CALL_ROLL,
		10, 0);
	cr_assert_eq(count_of(result, 0), 3);
}

Test(stat_targets, an_ordinary_user_gets_old_and_new_children_until_the_process_ends)
{
	need_breakpoints();
	become_ordinary_user();
	struct outcome outcome =
		shell_ok("( (" AWAIT_LINES HITS " 100); " HITS " 30; :) & "
			 "$PREC stat -x, -o lines -I 20 -p $! -e " WATCH_A " && " SUM_LINES);
	cr_assert_str_eq(outcome.out, "260\n");
}

Test(stat_targets, whole_cpus_together_and_apart)
{
	need_root();
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	json_object *result = stat_json("-a -e cpu-clock --duration 300ms");
	assert_near(count_of(result, 0) / 1e9 / json_number(result, "/elapsed"), cpus,
		    0.3 * (double)cpus);
	result = stat_json("-a -A -e cpu-clock -M 'same=cpu-clock' --duration 20ms");
	cr_assert_eq(json_length(result, "/events"), (size_t)cpus);
	for (int i = 0; i < cpus; i++) {
		cr_assert_eq(json_number(result, "/metrics/%d/cpu", i),
			     json_number(result, "/events/%d/cpu", i));
		cr_assert_eq(json_number(result, "/metrics/%d/value", i), count_of(result, i));
	}
	result = stat_json("-C 0 -e cpu-clock/percore/ --duration 20ms");
	cr_assert_eq(json_length(result, "/events"), 1);
	assert_contains(json_text(result, "/events/0/core"), "-C");
}

Test(stat_targets, a_cgroup_leaves_out_the_rest)
{
	need_root();
	need_breakpoints();
	const char *folder = until_test_end(
		str_printf("$(findmnt -nft cgroup2 -o TARGET)/prec-stat-%d", getpid()));
	if (shell("! grep perf_event /proc/mounts && grep cgroup2 /proc/mounts && mkdir %s", folder)
		    .status)
		cr_skip_test("no cgroup can be made");
	json_object *result = stat_json("-G %s -e " WATCH_A " -- sh -c \"" HITS
					" 7; echo 0 > %s/cgroup.procs; " HITS " 100\"; rmdir %s",
					folder, folder, folder);
	cr_assert_eq(count_of(result, 0), 200);
}

// A package's PMU, whose counters are really the kernel's cpu-clock.
static void make_meter(const char *cpumask)
{
	need_root();
	shell_ok(
		"pmu=sys/bus/event_source/devices/meter; mkdir -p $pmu/{events,format}; cd $pmu; "
		"echo 1 > type; echo %s > cpumask; echo config:0-7 > format/event; cd events; "
		"for name in plain energy shared level; do echo event=0 > $name; done; "
		"echo 2e-9 > energy.scale; echo Joules > energy.unit; echo 1 > shared.per-pkg; echo 1 > level.snapshot",
		cpumask);
	setenv("SYSFS_PATH", "sys", true);
}

Test(stat_targets, a_package_counts_on_its_own_cpu_in_its_own_unit)
{
	make_meter("0");
	json_object *result =
		stat_json("-e meter/energy/ -M 'half=meter/energy/ / 2' sleep 0.3 2> notices");
	assert_contains(shell_ok("cat notices").out, "whole machine");
	assert_near(count_of(result, 0) / json_number(result, "/elapsed"), 2, 0.6);
	assert_near(count_of(result, 0), json_number(result, "/events/0/raw") * 2e-9, 1e-9);
	assert_near(json_number(result, "/metrics/0/value"), count_of(result, 0) / 2, 1e-9);
	const char *table = shell_ok("$PREC stat -a -A -e meter/energy/ true").err;
	assert_contains(table, "Joules meter/energy/");
	assert_lacks(table, "CPU1");
	assert_lacks(table, "whole machine");
}

Test(stat_targets, a_shared_count_is_taken_once_and_a_level_is_not_subtracted)
{
	make_meter("$(cat /sys/devices/system/cpu/online)");
	const char *packages =
		shell_ok(
			"for cpu in /sys/devices/system/cpu/cpu*/topology; do echo $(cat $cpu/{physical_package,die}_id); done | sort -u | wc -l")
			.out;
	cr_assert_eq(json_length(stat_json("-a -A -e meter/shared/ true"), "/events"),
		     strtoul(packages, NULL, 10));
	json_object *result = stat_json("-a -D 300 --duration 300ms -e meter/plain/,meter/level/");
	cr_assert(count_of(result, 1) > count_of(result, 0) + 200e6);
}

Test(stat_targets, only_a_weak_group_breaks_up)
{
	make_meter("0");
	assert_refused(shell("$PREC stat -e '{faults,meter/plain/}' true"),
		       "does not fit in its group");
	json_object *result = stat_json("-e '{faults,meter/plain/}:W' true 2> notices");
	assert_contains(shell_ok("cat notices").out, "counted apart");
	cr_assert(count_of(result, 0) > 0 && count_of(result, 1) > 0);
}
