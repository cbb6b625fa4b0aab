// Opens DWARF with libdw, and the other files that it refers to. Left to itself, libdw would open
// whatever lies at a path that the DWARF names, be it a FIFO or the wrong file.
#pragma once
#include "report/symbols/debug_file.h"

#include <elfutils/libdw.h>

struct dwarf_file {
	struct elf_file *file; // Borrowed.
	Dwarf *dwarf;
	struct elf_file *shared_file; // What dwz moved out; NULL if there is none or it is missing.
	Dwarf *shared;
};

// Looks for the file of a build id where the disk has none.
struct dwarf_fallback {
	struct elf_file *(*fetch)(void *context, const struct build_id *id);
	void *context;
};

bool has_dwarf(const struct image *image);
// NULL if it has none that can be read.
struct dwarf_file *dwarf_file_open(struct elf_file *file, const struct debug_roots *roots,
				   const struct dwarf_fallback *fallback);
void dwarf_file_free(struct dwarf_file *dwarf);

// Such as "line" for .debug_line; empty if there is none.
struct cursor dwarf_file_section(const struct dwarf_file *dwarf, const char *name);
// The entry that holds a unit's functions: the unit itself, or its counterpart in a .dwo file.
Dwarf_Die dwarf_file_full_unit(const struct dwarf_file *dwarf, Dwarf_Die unit);
