// Function names from the table that Go's runtime keeps for its own stack traces, which survives
// stripping. Reads the layouts of Go 1.16 and later.
#pragma once
#include "base/cursor.h"
#include "base/image.h"
#include "report/symbols/symbol_table.h"

// Adds the functions of a Go program, and nothing for any other. `fd` is the binary's.
void go_table_read(struct symbol_table *table, const struct image *binary, int fd);

struct go_function {
	uint64_t address, size;
	uint32_t name; // A position in the table.
};

struct go_functions {
	struct go_function *items;
	size_t len, capacity;
};

// `bytes` start with the table's header. `text_start` serves where the header has none; it may be
// 0. Leaves `functions` empty and returns false unless the whole table is consistent.
bool go_table_parse(struct cursor bytes, uint64_t text_start, struct go_functions *functions);
