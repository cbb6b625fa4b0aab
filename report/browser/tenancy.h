// Gives the terminal back as it was when a signal ends or stops the process, and takes it again
// after `fg`. Curses' own handlers miss SIGHUP and SIGQUIT, and keep `kill` from ending a stopped
// job.
#pragma once
#include <stdbool.h>

// Before curses starts. In the background it stops until the terminal is ours.
void tenancy_prepare(void);
// Once curses has set its modes.
void tenancy_begin(void);
// Whether the terminal still has to be restored.
bool tenancy_holds(void);
// Puts the signals' handlers back.
void tenancy_end(void);

enum tenure {
	TENURE_HELD,
	TENURE_REGAINED, // The screen must be drawn anew.
	TENURE_AWAY,	 // In the background: neither draw nor read.
};

// Call it with SIGTSTP blocked, or a stop may come between its answer and the drawing.
enum tenure tenancy_claim(void);
