// A namer that names nothing, for programs that need a trace writer and no symbols.
#pragma once
#include "mmap/code_file.h"

static inline bool name_nothing(void *context, struct code_file *file, uint64_t offset,
				uint64_t time_ns, struct function_name *ret)
{
	(void)context, (void)file, (void)offset, (void)time_ns, (void)ret;
	return false;
}

static inline void forget_nothing(void *context, struct code_file *file)
{
	(void)context, (void)file;
}

static const struct namer no_names = {.name = name_nothing, .forget = forget_nothing};
