#include "report/browser/tenancy.h"

#include "base/file.h"

#include <errno.h>
#include <signal.h>
#include <termios.h>

#include <ncursesw/curses.h>
#include <ncursesw/term.h>

// What puts the terminal in one state, made ready beforehand so that a handler can use it.
struct terminal_state {
	struct termios modes;
	char codes[256];
	size_t length;
};

static const int signals[] = {SIGTSTP, SIGINT,	SIGTERM, SIGHUP, SIGQUIT, SIGUSR1,
			      SIGUSR2, SIGABRT, SIGSEGV, SIGBUS, SIGXCPU};
static struct sigaction old_actions[ARRAY_LEN(signals)];
static struct terminal_state shells, ours, *filling;
static _Atomic bool held;

static void enter(const struct terminal_state *state)
{
	if (file_write_all(STDOUT_FILENO, state->codes, state->length))
		tcsetattr(STDOUT_FILENO, TCSANOW, &state->modes);
}

static void give_back(int number)
{
	int errnum = errno;
	if (held)
		enter(&shells);
	held = false;
	struct sigaction own;
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &own);
	raise(number);
	// Here the process ends, or stops until it is continued.
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	sigaction(number, &own, NULL);
	errno = errnum;
}

void tenancy_prepare(void)
{
	// Until then the modes are those of the shell's line editor.
	tcdrain(STDOUT_FILENO);
	tcgetattr(STDOUT_FILENO, &shells.modes);
	struct sigaction action = {.sa_handler = give_back, .sa_flags = SA_RESTART};
	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
		sigaction(signals[i], NULL, &old_actions[i]);
		if (old_actions[i].sa_handler == SIG_DFL)
			sigaction(signals[i], &action, NULL);
	}
	held = true;
}

static int keep_byte(int byte)
{
	if (filling->length < sizeof(filling->codes))
		filling->codes[filling->length++] = (char)byte;
	return byte;
}

static void keep_codes(struct terminal_state *state, const char *const *codes, size_t count)
{
	filling = state;
	state->length = 0;
	for (size_t i = 0; i < count; i++) {
		if (codes[i])
			tputs(codes[i], 1, keep_byte);
	}
}

void tenancy_begin(void)
{
	// Without a second screen, the shell's prompt goes under ours.
	const char *leaving[] = {exit_attribute_mode, keypad_local, cursor_normal,
				 exit_ca_mode ?: tiparm(cursor_address, LINES - 1, 0)};
	const char *entering[] = {enter_ca_mode, keypad_xmit, cursor_invisible};
	keep_codes(&shells, leaving, ARRAY_LEN(leaving));
	keep_codes(&ours, entering, ARRAY_LEN(entering));
	tcgetattr(STDOUT_FILENO, &ours.modes);
}

bool tenancy_holds(void)
{
	return held;
}

void tenancy_end(void)
{
	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		sigaction(signals[i], &old_actions[i], NULL);
}

enum tenure tenancy_claim(void)
{
	if (held)
		return TENURE_HELD;
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);
	if (foreground > 0 && foreground != getpgrp())
		return TENURE_AWAY;
	held = true;
	enter(&ours);
	return TENURE_REGAINED;
}
