// Names for the running kernel and its modules, from kallsyms.
#pragma once
#include "report/symbols/symbol_table.h"

struct kernel_symbol {
	uint64_t address;
	const char *name, *module; // The module is "" for the kernel itself.
	char type;
};

// Start from {.path = "/proc/kallsyms"}. Reading that file is slow, so the lines of all modules
// are kept for the next one that needs them.
struct kallsyms {
	const char *path;
	VEC(struct kernel_symbol) modules; // By address.
	struct string_pool strings;
};

void kallsyms_free(struct kallsyms *kallsyms);

// Each fills an empty table with offsets from _text or from `base`, and leaves it empty if the
// addresses are hidden. `module` is written "[name]".
void kallsyms_read_kernel(const struct kallsyms *kallsyms, struct symbol_table *table);
void kallsyms_read_module(struct kallsyms *kallsyms, const char *module, uint64_t base,
			  struct symbol_table *table);
