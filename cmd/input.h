// What every command that reads traces shares: -i, the filters, and loading the profile.
#pragma once
#include "cmd/cli.h"
#include "report/profile.h"

#include <stdio.h>

// Zeroed is the default: all of prec.data.
struct input {
	VEC(const char *) paths; // "-" is stdin.
	struct profile_options options;
	// If set, it gets what loading has to say, and nothing goes to stderr.
	const struct notices *notices;
	VEC(struct profile_input) held; // Private.
};

void input_free(struct input *input);

// As cli_parse(), with the options that fill `input` too. A command's own short options win over
// these: -i -c -C -d -S -e -U -f. An argument that it does not take is a trace.
void input_parse(struct input *input, const struct argp *argp, int argc, char **argv,
		 void *options);
// Those of them that also apply to live samples. Its input is a struct profile_options.
extern const struct argp profile_argp;

// Gives the argument of --symfs back, or exits.
const char *input_check_symfs(const char *folder);
// What is read without -i.
const char *input_default(void);
// For a long read. `due_ns` points to a number that starts at 0.
void input_show_progress(void *due_ns, uint64_t done, uint64_t total);
// Opens one argument of -i. The caller closes it.
MUST_USE struct error *input_open(const char *path, struct profile_input *ret);

// Keeps the traces of -i open, so that input_load() can read the same ones again and again.
MUST_USE struct error *input_hold(struct input *input);
// Loads the traces of -i as one profile. `needs` is of enum profile_need.
MUST_USE struct error *input_load(struct input *input, unsigned needs, struct profile **ret);
// Loads one trace with the same options, whatever -i gave.
MUST_USE struct error *input_load_path(struct input *input, const char *path, unsigned needs,
				       struct profile **ret);

// As cli_notices, for lines that quote a trace: a line break in a name does not get through.
extern const struct notices input_notices;

// For a command whose stdout is data: says on stderr what the figures leave out, and why there are
// no samples if there are none.
void input_say_notes(const struct profile *profile);

// Refuses an argument of -o that would overwrite one of -i.
MUST_USE struct error *result_check_path(const char *path, const char *source);
// Opens -o's file, which must not be an input, or gives stdout for NULL and "-".
MUST_USE struct error *result_open(const struct input *input, const char *path, FILE **ret);
// Closes it and gives the command's status.
int result_close(FILE *file, const char *path);
