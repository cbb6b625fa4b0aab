// Saves what a trace holds as a file of its own, named after the moment.
#pragma once
#include "mmap/trace/snapshot.h"

// Writes PATH.YYYYMMDD-HHMMSS.mmm, and says what came of it.
void snapshot_save(const char *path, struct trace_snapshot *snapshot,
		   const struct notices *notices);
