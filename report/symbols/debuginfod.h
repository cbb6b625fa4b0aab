// Downloads files by build id through libdebuginfod, which keeps them in its cache. Does nothing
// unless DEBUGINFOD_URLS is set. Any thread may call it.
#pragma once
#include "base/error.h"
#include "report/symbols/elf_file.h"

enum download_kind {
	DOWNLOAD_DEBUG_FILE,
	DOWNLOAD_BINARY
};

// NULL unless a file with that build id arrives. `label` names it in the notices.
struct elf_file *download_file(enum download_kind kind, const struct build_id *id,
			       const char *label, const struct notices *notices);
