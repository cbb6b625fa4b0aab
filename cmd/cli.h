// What all commands share: exit statuses, messages and option parsing.
#pragma once
#include "base/error.h"

#include <argp.h>

#define DEFAULT_TRACE "prec.data"
#define PERF_TRACE "perf.data"

enum {
	EXIT_WRONG_CALL = 2,
	// Commands that run another keep the low statuses for it, as env(1) does.
	EXIT_OWN_FAILURE = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

// Prints and frees the error, and returns `status`.
int cli_fail(struct error *error, int status);

// One line on stderr.
PRINTF_LIKE(1) void cli_say(const char *format, ...);
extern const struct notices cli_notices;

// On a terminal, a line on stderr that the next message replaces; "" just removes it.
PRINTF_LIKE(1) void cli_status(const char *format, ...);

// Exits with `wrong_call` on a bad option, and with 0 after --help. Arguments reach the parser
// in order.
void cli_parse(const struct argp *argp, int argc, char **argv, int wrong_call, void *options);

struct option_set {
	const struct argp *argp;
	void *input;
};

// The same for several sets, which end at an empty one. An option or an argument goes to the first
// that takes it.
void cli_parse_sets(const struct option_set *sets, int argc, char **argv, int wrong_call);
// For an argp parser: if there is an error, prints it after the option's name and exits.
void cli_check(const char *option, struct error *error);

// Whether that descriptor is a terminal that may get colour and progress.
bool cli_is_fancy(int fd);
// The columns of stdout, or SIZE_MAX if it is no terminal.
size_t cli_terminal_width(void);

// The status of a command whose results went to stdout: a failed write is a failure.
int cli_finish_output(void);
