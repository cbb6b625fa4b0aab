// Saves what a trace holds as a file of its own, named after the moment.
#pragma once
#include "mmap/trace/writer.h"

// Writes PATH.YYYYMMDD-HHMMSS.mmm, and says what came of it.
void snapshot_save(const char *path, struct trace_writer *writer, uint64_t now_ns,
		   const struct notices *notices);
