// Names for one process's JIT code, from its jitdump or else its perf map.
#pragma once
#include "mmap/code_file.h"

struct jit_names;

// `source` must outlive the names.
struct jit_names *jit_names_new(const struct jit_source *source);
void jit_names_free(struct jit_names *names);
DEFINE_AUTO(jit_names)

// The files are looked at again only for a sample later than the last look, so a batch of samples
// costs one look. A `time_ns` of UINT64_MAX asks, after a fresh look, for the one name that is
// right for all the samples at this address that have gone unnamed.
bool jit_names_find(struct jit_names *names, uint64_t address, uint64_t time_ns,
		    struct function_name *ret);

// As the namer's edition().
uint32_t jit_names_edition(struct jit_names *names, uint64_t time_ns);
