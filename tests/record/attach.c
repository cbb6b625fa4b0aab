// Running processes, whole CPUs and cgroups as targets.
#include "tests/record/recording.h"

SCRATCH_SUITE(attach);

#define PAGES_TOUCHED 64
#define EVERY_FAULT "$PREC -e page-faults/period=1/ "
#define START_CROWD(arguments) \
	"$WORKLOADS/crowd " arguments " > out & crowd=$!; " AWAIT("test -s out")
#define LET_CROWD_GO AWAIT_TRACE "touch go; wait $!; status=$?; tail -n 1 out; exit $status"

// Every thread that the crowd counted has exactly its own faults.
static void check_crowd(struct outcome run)
{
	json_object *report = report_by("tid,sym");
	cr_assert_eq(json_number(report, "/lost"), 0);
	long threads = 0;
	for (size_t i = 0; i < json_length(report, "/events/0/rows"); i++) {
		json_object *row = json_at(report, "/events/0/rows/%zu", i);
		if (strcmp(json_text(row, "/sym"), "touch") != 0)
			continue;
		cr_assert_eq(json_number(row, "/samples"), PAGES_TOUCHED, "%s",
			     json_object_to_json_string(row));
		threads++;
	}
	cr_assert_eq(threads, strtol(run.out, NULL, 10), "%ld threads of %s", threads, run.out);
}

Test(attach, several_processes_for_a_duration)
{
	become_ordinary_user();
	const char *pids =
		shell_ok("$WORKLOADS/shares 60000 & first=$!; $WORKLOADS/shares 60000 & "
			 "$PREC -p $first,$! --duration 1s && kill $first $! && echo $first $!")
			.out;
	json_object *report = report_by("pid");
	cr_assert_eq(json_length(report, "/events/0/rows"), 2);
	assert_contains(pids, json_text(report, "/events/0/rows/0/pid"));
	assert_contains(pids, json_text(report, "/events/0/rows/1/pid"));
}

Test(attach, ends_on_an_interrupt_and_leaves_the_target_running)
{
	shell_ok("$WORKLOADS/shares 60000 & app=$!; $PREC -p $app & " AWAIT_TRACE
		 "sleep 0.3; kill -INT $!; wait $! && kill $app");
	cr_assert_gt(json_number(report_by("sym"), "/events/0/samples"), 0);
}

Test(attach, a_command_sets_the_duration_and_is_not_sampled)
{
	struct outcome run = shell(
		"$WORKLOADS/waits 1000 & $PREC -e cpu-clock -p $! -- sh -c '$WORKLOADS/shares 400; exit 5'");
	cr_assert_eq(run.status, 5);
	json_object *report = report_by("sym");
	cr_assert_gt(symbol_samples(report, "work"), 0);
	cr_assert_eq(symbol_samples(report, "sixty"), 0);
}

Test(attach, one_thread_alone)
{
	shell_ok(
		START_CROWD("3") "tids=($(ls -v /proc/$crowd/task | grep -vx $crowd)); " EVERY_FAULT
				 "-t ${tids[1]} & " LET_CROWD_GO);
	json_object *report = report_by("tid,sym");
	cr_assert_eq(symbol_samples(report, "touch"), PAGES_TOUCHED);
}

Test(attach, children_that_exist_and_those_born_later)
{
	shell_ok(
		"sh -c '(sh -c \"$WORKLOADS/crowd 2 > out; true\"; true); $WORKLOADS/touch_pages 1000; true' & "
		"parent=$!; " AWAIT("test -s out") EVERY_FAULT "-p $parent & " LET_CROWD_GO);
	cr_assert_eq(symbol_samples(report_by("sym"), "touch"), 2 * PAGES_TOUCHED + 1000);
}

Test(attach, two_thousand_threads_that_come_and_go_under_a_low_soft_limit)
{
	long needed = 3000 * (2 * sysconf(_SC_NPROCESSORS_CONF) + 1);
	if (shell("ulimit -Sn %ld", needed).status)
		cr_skip_test("needs a hard limit of %ld descriptors", needed);
	check_crowd(shell_ok("ulimit -Sn 1024; " START_CROWD("2000 2") EVERY_FAULT
			     "-m 8M -p $crowd & " AWAIT_TRACE "sleep 0.5; " LET_CROWD_GO));
}

Test(attach, a_low_hard_limit_is_refused_with_the_number_needed)
{
	struct outcome run = shell(START_CROWD("200") "ulimit -n 256; $PREC -p $crowd");
	cr_assert_eq(run.status, 125);
	const char *number = strstr(run.err, "201 threads needs ");
	cr_assert(number, "%s", run.err);
	shell_ok("rm out; " START_CROWD("200") "ulimit -n %ld; $PREC -p $crowd --duration 50ms",
		 strtol(number + strlen("201 threads needs "), NULL, 10));
}

// Some limit leaves no descriptor to list the threads with, and inherited ones take room too.
Test(attach, every_number_of_descriptors_that_is_asked_for_is_enough)
{
	shell_ok(START_CROWD(
		"40") "for command in record stat; do "
		      "for limit in $(seq 8 $((24 + 2 * $(nproc --all)))); do "
		      "(ulimit -n $limit; exec $PREC $command -p $crowd --duration 1ms) 2>&1; "
		      "done | grep -oP 'ulimit -Hn \\K[0-9]+' | sort -n > numbers; test -s numbers || exit; "
		      "(ulimit -n $(head -1 numbers); $PREC $command -p $crowd --duration 1ms) || exit; done");
	shell_ok("rm out; " START_CROWD(
		"40") "for fd in {100..199}; do eval \"exec $fd< /dev/null\"; done; "
		      "number=$( (ulimit -n 200; $PREC stat -p $crowd -- true) 2>&1 | grep -oP 'ulimit -Hn \\K[0-9]+') && "
		      "ulimit -n $number && $PREC stat -p $crowd -- true");
}

Test(attach, a_process_whose_main_thread_has_exited)
{
	become_ordinary_user();
	check_crowd(shell_ok(START_CROWD("4 0 1") AWAIT("grep -q zombie /proc/$crowd/status")
				     EVERY_FAULT "-p $crowd & " LET_CROWD_GO));
}

Test(attach, a_thread_that_takes_over_its_process_by_exec)
{
	shell_ok(
		"taskset -c $(taskset -cp $$ | grep -o '[0-9]*$') $WORKLOADS/usurper $WORKLOADS/hits 5000 & "
		"target=$!; " AWAIT("grep -q 'Threads:.2' /proc/$target/status") EVERY_FAULT
		"-p $target & " AWAIT_TRACE "touch go; wait $!");
	cr_assert_eq(symbol_samples(report_by("sym"), "touch"), 500);
}

Test(attach, an_empty_command_line)
{
	check_crowd(shell_ok("(exec -a '' $WORKLOADS/crowd > out) & crowd=$!; " AWAIT("test -s out")
				     EVERY_FAULT "-p $crowd & " LET_CROWD_GO));
}

Test(attach, a_zombie_is_refused)
{
	struct outcome run = shell("sh -c 'sleep 0.2 & echo $! > pid; exec sleep 60' & " AWAIT(
		"grep -qs zombie /proc/$(cat pid)/status") "$PREC -p $(cat pid)");
	cr_assert_eq(run.status, 125);
	assert_contains(run.err, "zombie");
}

Test(attach, all_cpus)
{
	need_root();
	shell_ok(
		"cp $WORKLOADS/shares early; cp early late; ./early 60000 & $PREC -a -e cpu-clock -- ./late 300");
	json_object *report = shell_json("$PREC report --json --sort sym --comm late --dso late");
	assert_shares(report, "sixty", "thirty", "ten");
	cr_assert_gt(
		symbol_samples(shell_json("$PREC report --json --sort sym --comm early"), "sixty"),
		0);
}

Test(attach, one_cpu_from_outside_its_set_with_code_mapped_on_another)
{
	need_root();
	if (shell("taskset -c 0 taskset -c 1 true").status)
		cr_skip_test("needs CPUs 0 and 1");
	const char *said =
		shell_ok("cp $WORKLOADS/shares moved; taskset -c 0 $PREC -C 1,8000 -e cpu-clock -- "
			 "sh -c './moved 600 & sleep 0.1; taskset -pc 1 $!; wait'")
			.err;
	assert_contains(said, "left out");
	json_object *report = shell_json("$PREC report --json --sort cpu,sym --comm moved");
	assert_near(report_sum(report, 0, "cpu", "1", "samples"),
		    json_number(report, "/events/0/samples"), 0);
	cr_assert_gt(symbol_samples(report, "sixty"), 500);
	assert_contains(shell("$PREC -C 8000 true").err, "online");
}

Test(attach, a_cgroup)
{
	need_root();
	const char *find =
		"root=$({ findmnt -nlo TARGET -t cgroup -O perf_event; findmnt -nlo TARGET -t cgroup2; } | head -n 1); group=prec-test-$PPID; ";
	if (shell("%s test -n \"$root\" && mkdir $root/$group && rmdir $root/$group", find).status)
		cr_skip_test("cannot make a cgroup");
	shell_ok(
		"%s mkdir $root/$group; $WORKLOADS/waits 1000 & "
		"$PREC -G $group -e cpu-clock -- sh -c \"echo 0 > $root/$group/cgroup.procs; exec $WORKLOADS/shares 300\"; "
		"status=$?; rmdir $root/$group; exit $status",
		find);
	json_object *report = report_by("comm,sym");
	assert_shares(report, "sixty", "thirty", "ten");
	cr_assert_eq(report_sum(report, 0, "comm", "waits", "samples"), 0);
	assert_contains(shell("$PREC -G no-such-group true").err, "no-such-group");
}

Test(attach, a_proc_of_another_pid_namespace_is_refused)
{
	need_mount_namespace();
	struct outcome run = shell("unshare -pf sh -c 'sleep 5 & $PREC -p $!'");
	cr_assert_eq(run.status, 125);
	assert_contains(run.err, "--mount-proc");
}

Test(attach, tasks_outside_the_pid_namespace_share_no_names)
{
	need_mount_namespace();
	json_object *report =
		shell_json("{ " AWAIT_TRACE "$WORKLOADS/shares 200; touch done; } & "
			   "unshare -pf --mount-proc $PREC -a -e cpu-clock -- bash -c '" AWAIT(
				   "test -e done") "'; $PREC report --json --sort comm,sym");
	cr_assert_gt(report_sum(report, 0, "comm", "[outside]", "samples"), 400);
	cr_assert_eq(report_sum(report, 0, "comm", "shares", "samples"), 0);
	cr_assert_eq(symbol_samples(report, "sixty"), 0);
}

Test(attach, a_target_named_twice_has_its_cpu_time_once)
{
	shell_ok("yes > /dev/null & $PREC -e cpu-clock -p $!,$! -t $! --duration 500ms; kill $!");
	json_object *info = shell_json("$PREC info --json");
	assert_near(json_number(info, "/user_ns") + json_number(info, "/system_ns"),
		    json_number(report_by("comm"), "/events/0/period"), 150e6);
}
