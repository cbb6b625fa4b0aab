// perf.data as a trace, for `prec convert` and for every command that reads one.
#pragma once
#include "base/error.h"

// If `*fd` holds perf.data, replaces it with a trace in memory. `symfs` may be NULL.
MUST_USE struct error *convert_in_memory(int *fd, const char *name, const char *symfs);
