// perf.data as a trace, for every command that reads one.
#pragma once
#include "report/profile.h"
#include "sample/replay/background.h"

struct replay_options convert_settings(const char *name, const struct namer *namer,
				       const char *symfs);

// As profile_load(), but any input may be perf.data. Closes the descriptors.
MUST_USE struct error *convert_and_load(struct profile_input *inputs, size_t count,
					const struct profile_options *options,
					struct profile **ret);

// Replaces perf.data or a pipe with a trace in memory, which profile_load() can read repeatedly.
MUST_USE struct error *convert_to_reread(struct profile_input *input, const char *symfs);
