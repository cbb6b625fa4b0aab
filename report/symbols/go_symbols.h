// Function names from Go's own table, which survives stripping.
#pragma once
#include "base/image.h"
#include "report/symbols/symbol_table.h"

// Adds the functions of a Go program, and nothing for any other. `fd` is the binary's.
void go_symbols_read(struct symbol_table *table, const struct image *binary, int fd);
