// Gives extents, where the file proves them, to code whose symbols state none.
#pragma once
#include "base/image.h"
#include "report/symbols/symbol_table.h"

// An unsized symbol reaches to the next symbol, but not beyond its own unwind entry. If it has no
// entry it reaches to the next one, and only in a table that `has_locals`: in any other, nameless
// functions may follow it. Symbols that stay without an extent are dropped.
void measure_unsized(struct symbol_table *table, const struct image *binary, bool has_locals);

// The vDSO's exported functions are often a single jump to a body that has no symbol. Gives such a
// body the name of the one function that jumps to it.
void name_jump_targets(struct symbol_table *table, int fd);
