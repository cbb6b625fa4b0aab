// The line that a recording keeps up to date on a terminal.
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
