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
	struct outcome outcome =
		shell("$PREC top -d 0.2 -- bash -c 'echo NOISE; $WORKLOADS/shares 1500; exit 3'");
	cr_assert_eq(outcome.status, 3);
	assert_contains(outcome.out, " s: live");
	assert_contains(strstr(outcome.out, " s: ended") ?: "", "[.] sixty");
	assert_lacks(outcome.out, "incomplete");
	assert_lacks(outcome.out, "NOISE");
	assert_contains(outcome.err, "NOISE");
	shell_ok("$PREC top -- $WORKLOADS/shares 250000 | grep -m1 sixty");
}

Test(top, says_why_it_cannot_start)
{
	terminal_run("$PREC top -- ./missing");
	await_clean_exit(127);
	await("prec: .*missing");
}
