// The line that a recording or a long read keeps up to date on a terminal.
#include "tests/browser/terminal.h"

TERMINAL_SUITE(status_line);

#define ATTACH "$WORKLOADS/shares 250000 & $PREC -e cpu-clock:u -p $!; (s=$?; kill $!; exit $s)"

Test(status_line, shows_a_recording_and_ends_with_the_next_command)
{
	terminal_run(ATTACH);
	terminal_resize(120, 24);
	await("^recording: [0-9.]+ m?s, [1-9][0-9]* samples, [0-9.]+ K?B, [0-9]+ lost");
	press("C-c");
	await_clean_exit(0);
	assert_lacks(await("wrote [0-9]+ samples .*; next: prec report"), "recording:");
}

Test(status_line, stays_one_line_on_a_narrow_terminal)
{
	terminal_run("read; " ATTACH);
	terminal_resize(40, 24);
	press("Enter");
	const char *screen = await("^recording: .* [1-9][0-9]{3,} samples");
	assert_lacks(strstr(screen, "recording:") + 1, "recording:");
}

// Stopping prec again and again makes any read a long one.
Test(status_line, shows_how_far_a_long_read_has_come)
{
	shell_ok("$PREC -q -e cpu-clock:u -F 20000 -- $WORKLOADS/shares 500");
	terminal_run("$PREC report --stdio $(yes -- -iprec.data | head -n 500) > report & "
		     "while kill -STOP $!; do sleep 0.2; kill -CONT $!; sleep 0.002; "
		     "[ ! -e enough ] || break; done; wait $!");
	await("^prec: read [0-9]+% of [0-9.]+ KB");
	shell_ok("touch enough");
	assert_lacks(await("status 0"), "prec: read");
}
