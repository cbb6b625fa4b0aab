// A command runs as it would without prec, and a mistake costs nothing.
#include "tests/record/recording.h"

SCRATCH_SUITE(command);

#define RECORD "$PREC -q -e cpu-clock "
// A job of its own, with SIGINT not ignored, as from an interactive shell.
#define AS_JOB "set -m; "

Test(command, streams_and_status_pass_through)
{
	struct outcome run = shell("echo in | " RECORD "-- sh -c 'cat; echo err >&2; exit 3'");
	cr_assert_eq(run.status, 3);
	cr_assert_str_eq(run.out, "in\n");
	cr_assert_str_eq(run.err, "err\n");
	cr_assert_eq(shell(RECORD "sh -c 'kill -SEGV $$'").status, 128 + SIGSEGV);
	cr_assert_eq(shell("env --ignore-signal=CHLD " RECORD "sh -c 'exit 4'").status, 4);
	cr_assert_str_eq(shell_ok(RECORD "echo -g --help").out, "-g --help\n");
}

Test(command, signals_limits_and_descriptors_are_as_without_prec)
{
	const char *setting =
		"ulimit -Sn 100; exec 7</dev/null 0<&-; env --block-signal=USR1 --ignore-signal=HUP";
	const char *probes[] = {"grep -E 'Sig(Blk|Ign)' /proc/self/status", "cat /proc/self/limits",
				"ls /proc/self/fd", "nice"};
	for (size_t i = 0; i < ARRAY_LEN(probes); i++)
		cr_assert_str_eq(shell_ok("%s " RECORD "-- %s", setting, probes[i]).out,
				 shell_ok("%s %s", setting, probes[i]).out);
}

Test(command, only_the_draining_of_stacks_is_in_real_time)
{
	if (shell("test $(nice) -le 0 && test $(ulimit -R) = unlimited && chrt -f 1 true").status)
		cr_skip_test("real-time priority is not to be had here");
	const char *probe =
		"-- sh -c '$WORKLOADS/shares 300; ps -Lo comm=,cls= $PPID $$' | tr -s ' '";
	const char *threads = shell_ok(RECORD "-g -m 64 %s", probe).out;
	assert_contains(threads, "prec-reader FF");
	assert_contains(threads, "prec-writer TS");
	assert_contains(threads, "sh TS");
	assert_lacks(shell_ok("nice " RECORD "-g %s", probe).out, "FF");
	assert_lacks(shell_ok(RECORD "%s", probe).out, "FF");
}

static void check_one_interrupt(struct outcome run)
{
	cr_assert_eq(run.status, 7, "status %d: %s", run.status, run.err);
	assert_contains(run.out, "interrupts: 1");
	assert_near(symbol_samples(report_by("sym"), "clean_up"), 1200, 240);
}

Test(command, ctrl_c_on_a_terminal_reaches_it_once)
{
	need_program("script");
	check_one_interrupt(shell("{ " AWAIT("test -e ready") "printf '\\3'; " AWAIT(
		"test -e done") "} | "
				"{ script -qec 'exec " RECORD
				"$WORKLOADS/interrupts' /dev/null; status=$?; touch done; exit $status; }"));
}

Test(command, an_interrupt_to_the_group_reaches_it_once)
{
	check_one_interrupt(shell(AS_JOB RECORD "$WORKLOADS/interrupts & " AWAIT(
		"test -e ready") "kill -INT -- -$!; wait $!"));
}

Test(command, an_interrupt_to_prec_alone_is_passed_on)
{
	check_one_interrupt(shell(AS_JOB RECORD "$WORKLOADS/interrupts & " AWAIT(
		"test -e ready") "kill -INT $!; wait $!"));
}

Test(command, term_and_hup_finish_the_trace)
{
	const int signals[] = {SIGTERM, SIGHUP};
	for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
		struct outcome run = shell(
			"rm -f ready; " RECORD
			"-- sh -c '$WORKLOADS/shares 100; exec $WORKLOADS/interrupts' & " AWAIT(
				"test -e ready") "kill -%d $!; wait $!",
			signals[i]);
		cr_assert_eq(run.status, 128 + signals[i]);
		cr_assert_gt(symbol_samples(report_by("sym"), "sixty"), 100);
	}
}

Test(command, a_mistake_runs_nothing_and_keeps_the_last_trace)
{
	shell_ok("echo last > prec.data; echo older > prec.data.old; touch text");
	const struct {
		const char *arguments, *message;
		int status;
	} mistakes[] = {
		{"-- no-such-program", "command not found", 127},
		{"reprot", "prec report", 127},
		{"-- ./text", "Permission denied", 126},
		{"-e cpu-clokc -- touch ran", "cpu-clock", 125},
		{"-F fast -- touch ran", "-F", 125},
		{"--nonsense -- touch ran", "nonsense", 125},
		{"-o missing/trace -- touch ran", "missing/trace", 125},
		{"--ring 100K -- touch ran", "1M", 125},
		{"-p 2147483647 -- touch ran", "no such process", 125},
		{"-p $$ -a -- touch ran", "cannot be combined", 125},
		{"-G '' -- touch ran", "no cgroup", 125},
		{"-g", "nothing to measure", 125},
	};
	for (size_t i = 0; i < ARRAY_LEN(mistakes); i++) {
		struct outcome run = shell("$PREC %s", mistakes[i].arguments);
		cr_assert_eq(run.status, mistakes[i].status, "%s: %d", mistakes[i].arguments,
			     run.status);
		assert_contains(run.err, mistakes[i].message);
		cr_assert_str_eq(shell_ok("echo *; cat prec.data*").out,
				 "prec.data prec.data.old text\nlast\nolder\n");
	}
	cr_assert_str_eq(shell_ok(RECORD "true; cat prec.data.old; stat -c %%a prec.data").out,
			 "last\n600\n");
}

Test(command, a_script_without_its_interpreter_is_not_called_missing)
{
	shell_ok("printf '#!/bin/sh\\r\\n' > script; chmod +x script");
	const char *calls[] = {RECORD "./script", "PATH=$PWD " RECORD "script"};
	for (size_t i = 0; i < ARRAY_LEN(calls); i++) {
		struct outcome run = shell("%s", calls[i]);
		cr_assert_eq(run.status, 127);
		assert_contains(run.err, "its interpreter is missing");
	}
}

Test(command, its_stack_limit_does_not_bind_the_threads_of_prec)
{
#ifdef __SANITIZE_ADDRESS__
	cr_skip_test("ASan needs the usual stack and layout");
#endif
	const char *limits[] = {"64", "200000000"};
	for (size_t i = 0; i < ARRAY_LEN(limits); i++) {
		if (shell("ulimit -s %s", limits[i]).status)
			cr_skip_test("the hard limit on the stack is lower");
		struct outcome run = shell_ok("ulimit -s %s; " RECORD
					      "-g sh -c 'ulimit -s; $WORKLOADS/shares 50 >&2'",
					      limits[i]);
		cr_assert_eq(strtol(run.out, NULL, 10), strtol(limits[i], NULL, 10));
		cr_assert(json_flag(report_by("sym"), "/complete"));
	}
}

Test(command, a_device_as_output_is_written_to_and_not_moved)
{
	shell_ok("mkfifo pipe; cat pipe > prec.data & " RECORD
		 "-o pipe $WORKLOADS/shares 200; wait; test -p pipe");
	assert_shares(report_by("sym"), "sixty", "thirty", "ten");
}

Test(command, under_sudo_the_trace_is_the_callers)
{
	need_root();
	cr_assert_str_eq(
		shell_ok("SUDO_UID=1234 SUDO_GID=567 " RECORD "true; stat -c %%u:%%g:%%a prec.data")
			.out,
		"1234:567:600\n");
}

Test(command, a_set_user_id_program_is_said_to_be_out_of_sight)
{
	need_root();
	shell_ok(
		"chmod 755 .; cp $WORKLOADS/shares app; cp /usr/bin/id id; chown 1234 app id; chmod u+s app id");
	if (strcmp(shell_ok("./id -u").out, "1234\n") != 0)
		cr_skip_test("the scratch folder is mounted nosuid");
	assert_contains(shell_ok("$PREC -- ./app 800").err, "no longer sampled");
	assert_lacks(shell_ok("$PREC -- $WORKLOADS/shares 400").err, "no longer sampled");
	assert_lacks(shell_ok("$PREC report").out, "the counters saw only");
	shell_ok("$PREC -e cpu-clock -- sh -c '$WORKLOADS/shares 100; ./app 300; true'");
	assert_contains(shell_ok("$PREC report").out, "the counters saw only");
}

Test(command, each_refusal_by_the_kernel_has_its_own_message)
{
	need_paranoid_2();
	become_ordinary_user();
	const struct {
		const char *call, *message;
	} refusals[] = {
		{"$WORKLOADS/without_perf $PREC true", "seccomp"},
		{"$PREC -a true", "perf_event_paranoid=0"},
		{"$PREC -e cpu-clock:k true", "perf_event_paranoid=1"},
		{"ulimit -n 9; $PREC true", "descriptor"},
	};
	for (size_t i = 0; i < ARRAY_LEN(refusals); i++) {
		struct outcome run = shell("%s", refusals[i].call);
		cr_assert_eq(run.status, 125, "%s: %s", refusals[i].call, run.err);
		assert_contains(run.err, refusals[i].message);
	}
	// When the tests run as root, this very process is another user's.
	if (!geteuid())
		assert_contains(shell("$PREC -p %d", getpid()).err, "another user");
}

Test(command, two_recorders_share_64_kb_of_locked_memory)
{
	need_root();
	need_paranoid_2();
	// A user of its own, as the kernel's allowance is shared by all of a user's processes.
	shell_ok("chmod 777 .; cp $PREC $WORKLOADS/shares .");
	shell_ok(
		"ulimit -l 64; setpriv --reuid %d --regid 65534 --clear-groups bash -c '"
		"./prec -e cpu-clock -- sh -c \"./shares 300; until test -e done; do sleep 0.1; done\" & " AWAIT_TRACE
		"./prec -g -F 1000 -e cpu-clock -o second ./shares 300; status=$?; touch done; wait; exit $status'",
		100000 + getpid());
	assert_shares(report_by("sym"), "sixty", "thirty", "ten");
	assert_contains(shell_ok("$PREC export --format folded -i second").out, "main;sixty");
}
