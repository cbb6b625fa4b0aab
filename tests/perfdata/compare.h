// Holds prec's report against that of the installed perf.
#pragma once
#include "tests/support/json.h"
#include "tests/support/shell.h"

#define PERF_RECORD "perf record -q --no-bpf-event "
#define NEST " -- ./nest 200"

// Also builds ./nest, with frame pointers.
void need_perf(void);
bool can_name_kernel(void);

// Every symbol of ./nest, and of the kernel if asked, must have as many samples in `ours`, as prec
// reads it, as in `theirs`, as perf does. Gives prec's report.
json_object *assert_same_symbols(const char *ours, const char *theirs, bool kernel_too);
