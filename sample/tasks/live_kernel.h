// Where the code of the running kernel and its modules lies.
#pragma once
#include "sample/tasks/tasks.h"

// The running kernel's build id, or a module's. Empty if it cannot be read.
struct build_id live_build_id(const char *module);
// 0 if it is hidden from us.
uint64_t kernel_text_address(void);
// Whether the running kernel's code, or its data, ends there.
bool kernel_ends_at(uint64_t address);

// Announces the running kernel and its modules.
void live_kernel_announce(struct tasks *tasks);
