// Checks every stack of a recording against the call paths that a workload has by construction.
//
// A path is written as in folded output, but any run of frames whose names are in none of the paths
// is one `*`, as in "*;main;in_qsort;*;in_compare". A stack is right if it is the start of a path,
// perhaps followed by `*`. A truncated stack is right if it is some stretch of one.
#pragma once
#include "tests/support/shell.h"

// Fails unless all stacks in prec.data are right, each path was seen unless it starts with `?`, and
// at most `percent` of the weight is in truncated stacks that no "[truncated];..." path foresees.
void check_paths(double percent, const char *const *paths);
#define assert_paths(percent, ...) check_paths(percent, (const char *const[]){__VA_ARGS__, NULL})

// The lines of `prec export --format folded`.
const char *folded_stacks(void);
// On a busy machine the recorder gives up depth, which is no fault of the unwinder.
double percent_shed(const char *notes);
// For a check that only holds if prec saw the whole run. Skips the test if `notes` tell of a loss.
void fail_unless_stalled(const char *failure, const char *notes);

// Samples user mode often, so that short tests reach many instructions.
#define RECORD "$PREC -q -e cpu-clock:u -F 10000 "
