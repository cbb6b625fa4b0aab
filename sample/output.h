// The file that a recording goes to. The previous one is left alone until the recording starts.
#pragma once
#include "base/error.h"

struct output {
	int fd;
	char *path;	 // NULL for stdout.
	char *temporary; // Where the file is until output_commit(); NULL for a stream.
	bool is_file;
};

// "-" is stdout. A file gets mode 0600, and under sudo belongs to the user who called that.
// Free it after a failure too.
MUST_USE struct error *output_open(struct output *output, const char *path);
// Gives the file its name, and moves what had that name to NAME.old.
MUST_USE struct error *output_commit(struct output *output);
// Removes the file unless it was committed.
void output_free(struct output *output);
