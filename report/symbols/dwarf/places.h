// From an address to its line and inlined calls. libdw's own lookups are slow, and find nothing in
// the output of clang, LTO or rustc. Units are indexed at the start, and each is read when first
// hit.
#pragma once
#include "report/symbols/dwarf/dwarf_file.h"
#include "report/symbols/source.h"

struct place_index;

// `dwarf` must outlive the index. NULL if it describes none of the binary's code.
struct place_index *place_index_new(const struct dwarf_file *dwarf, const struct image *binary);
void place_index_free(struct place_index *index);

// As source_file_places().
size_t place_index_find(struct place_index *index, uint64_t address,
			const struct source_place **ret);
