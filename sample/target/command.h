// A command that prec runs. It is forked first and held, so that counters can be put on it, and
// inherits our descriptors, signals and limits as they were at that moment.
#pragma once
#include "base/error.h"

#include <signal.h>
#include <sys/resource.h>

struct command {
	pid_t pid;
	bool ended;
	int status; // Once ended: its exit status, or 128 + N after signal N.
	struct rusage usage;

	const char *name;
	int gate;
	pid_t witness;
	int witness_line;
};

// Whether the name, looked up as by execvp(), is that of something executable.
bool command_exists(const char *name);

// `taken` are the signals that will be offered to command_pass_on().
MUST_USE struct error *command_fork(struct command *command, char **argv, bool stdout_to_stderr,
				    const sigset_t *taken);
// Lets it run. If it cannot, it has ended with status 126 or 127.
MUST_USE struct error *command_exec(struct command *command);

// Sends it a signal that we got, unless it got that too.
void command_pass_on(struct command *command, int number);

// Does not block. Returns `ended`.
bool command_reap(struct command *command);

// A command that was never let run ends without having done so.
void command_free(struct command *command);
