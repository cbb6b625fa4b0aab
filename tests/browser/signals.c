// However the browser ends or stops, the terminal is left as it was.
#include "tests/browser/terminal.h"
#include "tests/report/made.h"

#include <signal.h>

TERMINAL_SUITE(browser_signals);

#define REPORT "$PREC report"
#define TOP "$PREC top --last 1h -- $WORKLOADS/shares 250000"

static void start(const char *command)
{
	make_trace("prec.data", SAMPLES({"sixty", 6}, {"thirty", 3}));
	terminal_run(command);
	await("^>.*sixty\n.*thirty");
}

static void end_in_every_way(const char *command, bool by_the_signal)
{
	static const struct {
		int number;
		const char *key;
	} ways[] = {{SIGINT, "C-c"}, {SIGQUIT, "'C-\\'"}, {SIGTERM}, {SIGHUP}, {SIGQUIT}};
	for (size_t i = 0; i < ARRAY_LEN(ways); i++) {
		start(command);
		if (ways[i].key)
			press(ways[i].key);
		else
			shell_ok("kill -%d %d", ways[i].number, terminal_prec());
		await_clean_exit(by_the_signal ? 128 + ways[i].number : 0);
		terminal_close();
	}
}

Test(browser_signals, end_the_report)
{
	end_in_every_way(REPORT, true);
}

Test(browser_signals, end_top)
{
	end_in_every_way(TOP, false);
}

// The first key after `fg` is an arrow, which needs the keypad's mode back.
static void stop_and_resume(const char *command)
{
	start(until_test_end(str_printf("set -m; %s; echo away; read; fg", command)));
	press("C-z");
	await("^away");
	assert_terminal_restored();
	terminal_resize(120, 10);
	press("Enter");
	await("^>.*sixty(.*\n){6,7}\\? keys");
	press("Down");
	await("^>.*thirty");
	press("q");
	await_clean_exit(0);
}

Test(browser_signals, stop_and_resume_the_report)
{
	stop_and_resume(REPORT);
}

Test(browser_signals, stop_and_resume_top)
{
	stop_and_resume(TOP);
}

static void kill_while_stopped(const char *command)
{
	start(until_test_end(str_printf(
		"set -m; %s; pid=$(jobs -p); kill %%1; while kill -0 $pid; do sleep 0.1; done 2>/dev/null",
		command)));
	press("C-z");
	await_clean_exit(0);
}

Test(browser_signals, kill_a_stopped_report)
{
	kill_while_stopped(REPORT);
}

Test(browser_signals, kill_a_stopped_top)
{
	kill_while_stopped(TOP);
}

Test(browser_signals, a_closed_terminal_ends_a_report_that_ignores_the_hangup)
{
	start("trap '' HUP; " REPORT "; echo $? >status; exit");
	terminal_close();
	shell_ok("until test -s status; do sleep 0.1; done");
}
