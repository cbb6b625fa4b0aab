#include "tests/browser/terminal.h"

TERMINAL_SUITE(top);

Test(top, follows_a_command_and_keeps_the_selection)
{
	terminal_run(
		"mkdir here; (cd here; exec $PREC top -g -d 0.2 -- bash -c "
		"'echo $$ >../pid; echo NOISE; echo NOISE >&2; exec $WORKLOADS/shares 250000')");
	await("sixty\n.*thirty\n.* ten");
	press("/ thirty Enter Enter / Enter");
	const char *screen = await("^>.*- shares .*thirty\n.*main");
	char *title = until_test_end(strndup(screen, strcspn(screen, "|")));
	await_gone(title);
	screen = await("^>.*- shares .*thirty\n.*main");
	assert_lacks(screen, "incomplete");
	press("p f");
	await("\\|sixty .*\\|thirty");
	await("paused");
	press("q");
	await_clean_exit(0);
	assert_lacks(await("status"), "NOISE");
	shell_ok("! kill -0 $(cat pid) && rmdir here");
}

Test(top, forgets_old_samples_and_outlasts_its_command)
{
	shell_ok("mkfifo go end");
	terminal_run("$PREC top --last 2s -d 0.2 -- bash -c "
		     "'$WORKLOADS/shares 250000 & read <go; kill $!; read <end; exit 3'");
	await("sixty");
	shell_ok("echo >go");
	await_gone("sixty");
	shell_ok("echo >end");
	await("ended, last");
	press("q");
	await_clean_exit(3);
}

Test(top, attaches_and_leaves_on_a_signal)
{
	terminal_run("$WORKLOADS/shares 250000 & $PREC top -p $!; (s=$?; kill $! && exit $s)");
	await("sixty");
	terminal_resize(50, 10);
	await("^.{1,50}sixty");
	shell_ok("kill %d", terminal_prec());
	await_clean_exit(0);
}

Test(top, samples_all_cpus_by_default)
{
	need_root();
	terminal_run(
		"cp $WORKLOADS/shares mine; ./mine 250000 & $PREC top --comm mine; (s=$?; kill $!; exit $s)");
	await("mine .*sixty");
	press("C-c");
	await_clean_exit(0);
}

Test(top, prints_tables_into_a_pipe)
{
	struct outcome outcome = shell(
		"$PREC top -d 0.2 --last 1h -- bash -c 'echo NOISE; $WORKLOADS/shares 300; "
		"until grep -q live out; do sleep 0.1; done; exit 3' >out; (s=$?; cat out; exit $s)");
	cr_assert_eq(outcome.status, 3);
	assert_contains(outcome.out, " s: live");
	assert_contains(strstr(outcome.out, " s: ended") ?: "", "[.] sixty");
	assert_lacks(outcome.out, "incomplete");
	assert_lacks(outcome.out, "NOISE");
	assert_contains(outcome.err, "NOISE");
	shell_ok("$PREC top -- $WORKLOADS/shares 250000 | grep -m1 sixty");
}

Test(top, takes_the_filters_of_the_report)
{
	const char *out = shell_ok("$PREC top -d 1000 --last 1h -g --symbol-filter ty --ignore ^th "
				   "--hide-unresolved --no-inline -- $WORKLOADS/shares 300")
				  .out;
	assert_contains(out, "[.] sixty");
	assert_lacks(out, "thirty");
	out = shell_ok("$PREC top -d 1000 --time 1h, -- $WORKLOADS/shares 100").out;
	assert_contains(out, "Samples: 0 ");
	out = shell_ok("$PREC top -d 1000 --time 0s,99%% -- $WORKLOADS/shares 300").out;
	assert_contains(out, "ended, 0.0 to ");
	assert_contains(out, "[.] sixty");
}

Test(top, narrows_a_process_to_some_cpus)
{
	shell_ok(
		"cpu=$(awk '/^Cpus_allowed_list/ {print $2 + 0}' /proc/self/status); "
		"taskset -c $cpu $WORKLOADS/shares 250000 & "
		"$PREC top -d 0.2 -a --pid $! --cpu $cpu | grep -m1 sixty && "
		"$PREC top -d 0.2 --pid $! --cpu $((cpu + 1)) | grep -m1 -- '--cpu matches nothing'");
}

Test(top, says_that_a_filter_matches_nothing)
{
	terminal_run("$PREC top -e cpu-clock:u --comm nobody -- $WORKLOADS/shares 250000");
	await("^ 0 samples.*\n.*--comm nobody matches nothing");
	press("q");
	await_clean_exit(0);
}

Test(top, gives_perfs_flags_perfs_meaning)
{
	const char *out =
		shell_ok(
			"$PREC top --delay 1000 --last 1h -K -e faults -c 1 -- $WORKLOADS/shares 1500")
			.out;
	assert_contains(out, "[.] ");
	assert_lacks(out, "[k] ");
	assert_lacks(out, "s: live");
}

Test(top, prints_as_many_rows_as_perfs_flag_asks_for)
{
	const char *out =
		shell_ok("$PREC top --tui -v -d 1000 --last 1h -E 1 --fields overhead,sym -- "
			 "$WORKLOADS/shares 300 | grep -c '%% *\\['")
			.out;
	cr_assert_str_eq(out, "1\n");
}

Test(top, gives_shares_of_what_the_filters_keep_if_asked)
{
	assert_contains(
		shell_ok(
			"$PREC top -d 1000 --last 1h -S thirty --percentage relative -- $WORKLOADS/shares 300")
			.out,
		"100.00%");
}

Test(top, says_that_it_waits_for_a_command)
{
	shell_ok("mkfifo ready end");
	terminal_run("$PREC top -- bash -c 'trap \"\" TERM; echo >ready; read <end'");
	shell_ok("read <ready");
	await("live");
	press("q");
	await("waiting for process [0-9]+, the command, to end");
	shell_ok("echo >end");
	await_clean_exit(0);
}

Test(top, says_why_it_cannot_start)
{
	terminal_run("$PREC top -- ./missing");
	await_clean_exit(127);
	await("prec: .*missing");
}
