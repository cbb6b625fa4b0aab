// Drives prec in a real terminal: a tmux server of the test's own, in the scratch folder.
#pragma once
#include "tests/support/shell.h"

#define TERMINAL_SUITE(name) \
	TestSuite(name, .init = scratch_enter, .fini = terminal_leave, .timeout = 300)

// Ends the server, after which another command can run.
void terminal_close(void);
// That, and scratch_leave().
void terminal_leave(void);

// Runs a shell command at 80x24. After it the screen says "status N".
void terminal_run(const char *command);
// In the words of tmux's send-keys.
void press(const char *keys);
void terminal_resize(int width, int height);
// The process id of the prec that the command started.
int terminal_prec(void);

// Wait until a line of the screen matches the extended pattern, or none does, and give the screen.
const char *await(const char *pattern);
const char *await_gone(const char *pattern);
// That its modes, its cursor, its keypad and its screen are as they were.
void assert_terminal_restored(void);
// Waits for the command's end, and checks that too.
void await_clean_exit(int status);
