// When the disk, the pipe or prec itself fails, nothing is lost unreported.
#include "tests/record/recording.h"

#include <sys/utsname.h>

SCRATCH_SUITE(faults);

#define STOP_PREC "kill -STOP $PPID; sleep 0.1; "
#define RESUME_PREC "kill -CONT $PPID; "
// Its trace grows by some 20 KB a second.
#define NOISY "$PREC -F 20000 -e cpu-clock,task-clock "
#define UNDISTURBED "-- sh -c '$WORKLOADS/shares 2500; echo finished >&2'"

static void need_exact_losses(void)
{
	struct utsname system;
	uname(&system);
	if (strtol(system.release, NULL, 10) < 6)
		cr_skip_test("the kernel counts every loss only from 6.0");
}

static void check_cut_short(struct outcome run, const char *cause)
{
	cr_assert_eq(run.status, 125, "%s", run.err);
	assert_contains(run.err, cause);
	assert_contains(run.err, "finished");
	json_object *report = shell_json("$PREC report --json --sort sym");
	cr_assert(!json_flag(report, "/complete"));
	cr_assert_gt(symbol_samples(report, "sixty"), 0);
}

// With nothing to follow them, the kernel writes no record of these losses.
Test(faults, losses_at_the_very_end_are_counted_exactly)
{
	need_exact_losses();
	const char *said = shell_ok("$PREC -q -m 4 -e page-faults/period=1/ -- sh -c '" STOP_PREC
				    "$WORKLOADS/touch_pages 20000; " RESUME_PREC "'")
				   .err;
	assert_contains(said, "samples were lost");
	json_object *report = report_by("sym");
	double lost = json_number(report, "/lost"),
	       counted = json_number(shell_json("$PREC info --json"), "/events/0/counted");
	cr_assert_gt(lost, 15000);
	cr_assert_eq(lost + json_number(report, "/events/0/samples"), counted);
	assert_contains(shell_ok("$PREC report").out,
			(char *)until_test_end(str_printf("%.0f", lost)));
}

Test(faults, losses_that_no_record_tells_of_show_while_recording)
{
	need_exact_losses();
	shell_ok(
		"mkfifo fifo; $PREC -m 4 -e page-faults/period=1/ -- sh -c '" STOP_PREC
		"$WORKLOADS/touch_pages 20000; " RESUME_PREC "read line < fifo' & " AWAIT(
			"$PREC info --json | grep -Eq '\"lost\": *[0-9]{5}'") "kill -9 $!; echo > fifo");
	cr_assert_gt(json_number(shell_json("$PREC report --json"), "/lost"), 15000);
}

Test(faults, losses_in_the_middle_are_counted_once)
{
	need_exact_losses();
	shell_ok("$PREC -m 4 -e page-faults/period=1/ -- sh -c '" STOP_PREC
		 "$WORKLOADS/touch_pages 20000; " RESUME_PREC
		 "sleep 1; $WORKLOADS/touch_pages 50'");
	json_object *report = report_by("sym");
	cr_assert_eq(json_number(report, "/lost") + json_number(report, "/events/0/samples"),
		     json_number(shell_json("$PREC info --json"), "/events/0/counted"));
}

Test(faults, no_sample_is_misnamed_after_process_records_were_lost)
{
	shell_ok(BUILD_PLUGIN("idle") BUILD_PLUGIN("busy"));
	// The ring is full of the first plugin's mappings by the time the second takes its address.
	shell_ok(
		"taskset -c $(cut -d' ' -f39 /proc/self/stat) $PREC -e cpu-clock -- bash -c '" STOP_PREC
		"$WORKLOADS/load_plugins 1 $(yes \"./idle.so 0\" | head -n 5000) ./busy.so 1500 > out & " AWAIT(
			"test $(wc -l < out) = 5001") "sleep 0.1; " RESUME_PREC "wait'");
	json_object *report = report_by("dso,sym");
	cr_assert_eq(symbol_samples(report, "idle"), 0);
	cr_assert_gt(symbol_samples(report, "busy"), 2000);
	assert_contains(shell_ok("$PREC report").out, "process records");
}

Test(faults, tasks_that_end_do_not_each_wake_the_readers)
{
	struct outcome run = shell_ok(
		"$PREC -e cpu-clock -g -F 1000 -- bash -c '$WORKLOADS/shares 300 >&2; for _ in {1..3000}; do (:); done; "
		"grep -h ^voluntary $(grep -l prec-reader /proc/$PPID/task/*/comm | sed s/comm/status/)' | sort -nk2 | tail -n 1 | cut -f2");
	long wakeups = strtol(run.out, NULL, 10);
	cr_assert(wakeups > 0 && wakeups < 1500, "%ld wakeups", wakeups);
}

Test(faults, a_file_size_limit)
{
	check_cut_short(shell("ulimit -f 24; " NOISY UNDISTURBED), "File too large");
}

Test(faults, a_full_disk)
{
	need_mount_namespace();
	check_cut_short(
		shell("mkdir small; cat > run <<'END'\nmount -t tmpfs -o size=24k none small\n" NOISY
		      "-o small/trace " UNDISTURBED
		      "\nstatus=$?; cp small/trace prec.data; exit $status\nEND\nunshare -m sh run"),
		"No space left");
}

Test(faults, a_closed_pipe)
{
	check_cut_short(shell(NOISY "-o - " UNDISTURBED
				    " | head -c 20000 > prec.data; exit ${PIPESTATUS[0]}"),
			"pipe");
}

Test(faults, a_stalled_pipe_costs_counted_samples_and_not_the_workload)
{
	need_exact_losses();
	// Nothing reads the pipe, already full, until the workload has finished.
	shell_ok(
		"mkfifo pipe; exec 3<>pipe 4<pipe; "
		"$PREC -e page-faults/period=1/ -o - -- sh -c 'touch started; until test -e full; do sleep 0.1; done; sleep 1; "
		"for i in 1 2 3; do $WORKLOADS/touch_pages 50000; done; touch finished' >&3 & " AWAIT(
			"test -e started") "printf '\\x50\\x2a\\x4d\\x18\\xf8\\x0f\\0\\0' > padding; truncate -s 4096 padding; "
					   "while dd if=padding of=pipe bs=4096 oflag=nonblock 2>/dev/null; do :; done; touch full; " AWAIT(
						   "test -e finished") "exec 3>&-; cat <&4 > prec.data; wait $!");
	json_object *report = shell_json("$PREC report --json --sort sym");
	cr_assert_gt(json_number(report, "/lost"), 10000);
	cr_assert_eq(json_number(report, "/lost") + json_number(report, "/events/0/samples"),
		     json_number(shell_json("$PREC info --json"), "/events/0/counted"));
}

Test(faults, a_library_cut_short_under_prec)
{
	shell_ok(BUILD_PLUGIN("one") "truncate -s 20M one.so");
	shell_ok(
		"$PREC -g -e cpu-clock -- sh -c '$WORKLOADS/load_plugins 1 ./one.so 30; : > one.so; $WORKLOADS/shares 400'");
	cr_assert_gt(symbol_samples(report_by("sym"), "sixty"), 0);
}

Test(faults, a_snapshot_does_not_pause_the_recording)
{
	shell_ok(
		"$PREC -e cpu-clock --ring 1M -- sh -c '$WORKLOADS/shares 300; kill -USR2 $PPID; $WORKLOADS/forks shares'");
	json_object *snapshot = shell_json("$PREC report --json --sort sym -i prec.data.2*");
	cr_assert(json_flag(snapshot, "/complete"));
	json_object *whole = report_by("sym");
	cr_assert_eq(symbol_samples(snapshot, "sixty"), symbol_samples(whole, "sixty"));
	assert_near(symbol_samples(whole, "sixty"), 720, 140);
	assert_near(symbol_samples(whole, "child_work"), 1200, 240);
	cr_assert_eq(json_number(whole, "/lost"), 0);
}

Test(faults, term_ends_a_recording_whose_pipe_stays_stalled)
{
	struct outcome run = shell(
		"mkfifo pipe; exec 3<>pipe; $PREC -o - -- sh -c 'touch started; exec sleep 100' >&3 & " AWAIT(
			"test -e started") "while dd if=/dev/zero of=pipe bs=4096 oflag=nonblock 2>/dev/null; do :; done; "
					   "dd if=/dev/zero of=pipe bs=1 oflag=nonblock 2>/dev/null; kill $!; wait $!");
	cr_assert_eq(run.status, 125);
	assert_contains(run.err, "stalled");
}

#define BUILD_DISK(flags) BUILD("plugin/stalling_disk.c") flags " -shared -fPIC -o disk.so; "
#define ON_THAT_DISK \
	"ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=./disk.so $PREC --ring 4M "

Test(faults, a_stalled_disk_costs_counted_samples_and_not_the_workload)
{
	need_exact_losses();
	shell_ok(BUILD_DISK("") ON_THAT_DISK
		 "-e page-faults/period=1/ -- sh -c 'touch stalled; sleep 1; for i in 1 2 3; do "
		 "$WORKLOADS/touch_pages 50000; done; rm stalled'");
	json_object *report = report_by("sym");
	cr_assert_gt(json_number(report, "/lost"), 10000);
	cr_assert_eq(json_number(report, "/lost") + json_number(report, "/events/0/samples"),
		     json_number(shell_json("$PREC info --json"), "/events/0/counted"));
}

// The unwind tables of the C library take ten times as long to come as the ring lasts.
Test(faults, a_slow_read_of_unwind_tables_costs_depth_and_not_samples)
{
	struct outcome run = shell_ok(BUILD_DISK("-DSLOW_READS") ON_THAT_DISK
				      "-g -e cpu-clock:u -- $WORKLOADS/shares 3000");
	json_object *report = report_by("sym");
	cr_assert_lt(json_number(report, "/lost"), 500, "%s", run.err);
	struct outcome folded = shell_ok("$PREC export --format folded");
	assert_contains(folded.out, "shares;_start;");
	assert_contains(folded.err, "while prec was behind");
}

// At this rate the ring would take minutes to earn a thread by filling.
Test(faults, a_quiet_ring_that_waits_for_a_table_gets_a_thread)
{
	struct outcome run =
		shell_ok(BUILD_DISK("-DSLOW_READS") ON_THAT_DISK
			 "--call-graph fp -e cpu-clock:u -F 20 -- $WORKLOADS/shares 60000 & " AWAIT(
				 "grep prec-reader /proc/$!/task/*/comm") "kill $!");
	assert_contains(run.out, "prec-reader");
}

Test(faults, term_ends_a_recording_whose_snapshot_stays_stalled)
{
	struct outcome run =
		shell(BUILD_DISK("-DONLY_NEW_FILES") ON_THAT_DISK
		      "-e cpu-clock -- sh -c '$WORKLOADS/shares 100; touch stalled; "
		      "exec sleep 100' & " AWAIT("test -e stalled") "kill -USR2 $!; "
								    "sleep 1; kill $!; wait $!");
	cr_assert_eq(run.status, 125);
	assert_contains(run.err, "stalled");
}

Test(faults, term_ends_the_wait_for_a_pipe_that_is_full_from_the_start)
{
	cr_assert_eq(
		shell("mkfifo pipe; exec 3<>pipe; "
		      "while dd if=/dev/zero of=pipe bs=4096 oflag=nonblock 2>/dev/null; do :; done; "
		      "timeout -k 20 0.5 $PREC -o - -- true >&3")
			.status,
		124);
}

Test(faults, term_ends_the_wait_for_the_reader_of_a_fifo)
{
	cr_assert_eq(shell("mkfifo pipe; timeout -k 20 0.3 $PREC -o pipe -- true").status, 124);
}

Test(faults, files_beyond_the_limit_on_descriptors_do_not_end_an_attach)
{
	shell_ok(BUILD_PLUGIN("one") "for i in {1..80}; do cp one.so $i.so; done");
	struct outcome run = shell_ok("LD_PRELOAD=$(echo ./[0-9]*.so) $WORKLOADS/shares 60000 & " AWAIT(
		"test $(grep -c 'r-xp.*/[0-9]*.so$' /proc/$!/maps) = 80") "sleep 0.1; "
									  "ulimit -n $((50 + 4 * $(nproc --all))); $PREC -p $! --duration 500ms");
	assert_contains(run.err, "out of file descriptors");
	cr_assert_gt(json_number(report_by("sym"), "/events/0/samples"), 100);
}

Test(faults, a_full_pipe_that_does_not_block_is_waited_for)
{
	// dd sets the flag for all who share the pipe.
	shell_ok("{ while dd if=/dev/zero bs=4096 oflag=nonblock 2>/dev/null; do :; done; "
		 "touch full; $PREC -o - -- true; } | { " AWAIT(
			 "test -e full") "sleep 1; cat > /dev/null; }; "
					 "exit ${PIPESTATUS[0]}");
}
