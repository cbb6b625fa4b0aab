#include "tests/browser/terminal.h"

#include "base/clock.h"

#include <regex.h>
#include <stdio.h>

#define TMUX "tmux -u -f /dev/null -S tmux.socket "
#define LONG_RUN 5
#define PATIENCE_NS (120 * NS_PER_S)

void terminal_close(void)
{
	if (!access("tmux.socket", F_OK))
		shell(TMUX "kill-server; rm -f tmux.socket");
}

void terminal_leave(void)
{
	terminal_close();
	scratch_leave();
}

void terminal_run(const char *command)
{
	need_program("tmux");
	FILE *script = fopen("terminal.sh", "we");
	cr_assert(script);
	fprintf(script,
		"export TERM=screen LC_ALL=C.UTF-8; unset NO_COLOR; ulimit -c 0; trap : INT QUIT; "
		" stty -g >stty.before; %s; status=$?; "
		"echo \"status $status\"; read\n",
		command);
	fclose(script);
	shell_ok(TMUX "new-session -d -x 80 -y 24 bash terminal.sh >/dev/null 2>&1");
}

void press(const char *keys)
{
	shell_ok(TMUX "send-keys %s", keys);
}

void terminal_resize(int width, int height)
{
	// tmux may tell the terminal's driver later.
	shell_ok(TMUX "resize-window -x %d -y %d && tty=$(" TMUX "display -p '#{pane_tty}') && "
		      "until test \"$(stty -F $tty size)\" = '%d %d'; do sleep 0.02; done",
		 width, height, height, width);
}

int terminal_prec(void)
{
	return (int)strtol(shell_ok("pgrep -x prec -P $(" TMUX "display -p '#{pane_pid}')").out,
			   NULL, 10);
}

// A screen counts once it has been seen twice, and so is not half drawn. A live one may change
// between any two looks, so a run of matches will do too.
static const char *await_match(const char *pattern, bool wanted)
{
	regex_t compiled;
	cr_assert(!regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB));
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	const char *screen = "";
	bool found = false;
	unsigned run = 0;
	while (!found && clock_ns(CLOCK_MONOTONIC) < end_ns) {
		usleep(10000);
		const char *earlier = TAKE_AS(screen, shell_ok(TMUX "capture-pane -p").out);
		run = !regexec(&compiled, screen, 0, NULL, 0) == wanted ? run + 1 : 0;
		found = run >= (strcmp(screen, earlier) ? LONG_RUN : 1);
	}
	regfree(&compiled);
	cr_assert(found, "/%s/ %s:\n%s", pattern, wanted ? "never came" : "never went", screen);
	return screen;
}

const char *await(const char *pattern)
{
	return await_match(pattern, true);
}

const char *await_gone(const char *pattern)
{
	return await_match(pattern, false);
}

void assert_terminal_restored(void)
{
	shell_ok("stty -g -F $(" TMUX "display -p '#{pane_tty}') | cmp stty.before -");
	cr_assert_str_eq(
		shell_ok(TMUX "display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}'")
			.out,
		"0 1 0\n");
}

void await_clean_exit(int status)
{
	const char *screen = await("status [0-9]+$");
	assert_contains(screen, (char *)until_test_end(str_printf("status %d\n", status)));
	assert_terminal_restored();
}
