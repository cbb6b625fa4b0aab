// A process's executable mappings, as the unwinder wants them. Zeroed means empty.
#pragma once
#include "sample/unwind/unwind.h"

struct mappings {
	pid_t pid;
	VEC(struct code_range) ranges;
};

// For struct user_stack, with the mappings as context. Reads /proc again when an address is new.
const struct code_range *mappings_locate(void *context, uint64_t address);
void mappings_free(struct mappings *mappings);
