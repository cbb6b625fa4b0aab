// The tracepoints in tracefs.
#pragma once
#include "parse/folder.h"
#include "parse/syntax.h"

#define TRACEFS_ACCESS_HINT "tracepoints need read access to tracefs: run prec as root"

// "system/name" for each tracepoint that the two globs match, sorted. `folder` comes from
// tracefs_events_folder.
struct name_list tracepoints_matching(const char *folder, const char *system, const char *name);
// False, with errno, if it has none: some of ftrace's own events do not.
bool tracepoint_id(const char *folder, const char *tracepoint, uint64_t *ret);
// Says which half matched nothing, and what may have been meant.
MUST_USE NEVER_NULL struct error *
tracepoint_not_found(const char *folder, const struct token *system, const struct token *name);
