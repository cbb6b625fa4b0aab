// What a trace held at one moment, to be copied on any thread while its writer goes on.
#pragma once
#include "base/error.h"

struct trace_snapshot;

// Writes it to the empty file `fd` as a complete, plain trace. Call it at most once. A failure
// leaves the recording unharmed.
MUST_USE struct error *trace_snapshot_write(struct trace_snapshot *snapshot, int fd);

// Until then, a ring's writer waits rather than overwrite what has not been copied.
void trace_snapshot_free(struct trace_snapshot *snapshot);
DEFINE_AUTO(trace_snapshot)
