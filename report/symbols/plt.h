// Names PLT stubs NAME@plt on x86-64 and arm64. Linkers lay stubs out in many ways, so each is
// decoded and matched to its relocation by the GOT slot that it jumps through.
#pragma once
#include "base/image.h"
#include "report/symbols/symbol_table.h"

// The offsets between which all stubs lie.
void plt_span(const struct image *binary, uint64_t *start, uint64_t *end);
// Fills the empty table `stubs`. `functions` names the IFUNCs that the binary calls in itself.
void plt_read(struct symbol_table *stubs, const struct image *binary,
	      struct symbol_table *functions);
