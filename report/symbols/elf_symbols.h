// The functions of one ELF file, from every source that it has. No Elf is kept between calls.
#pragma once
#include "report/symbols/debug_file.h"
#include "report/symbols/symbol_table.h"

// Zeroed means empty.
struct elf_symbols {
	struct symbol_table table, stubs;
	bool has_locals; // Some table lists static functions, so no function is missing from it.
	bool measured, stubs_read;
	uint64_t stubs_start, stubs_end; // The offsets that the PLT sections span.
};

// `path` is the binary's, as its process saw it.
void elf_symbols_load(struct elf_symbols *symbols, int fd, const char *path,
		      const struct debug_roots *roots);
// Adds the symbol table of a debug file that was found in some other way.
void elf_symbols_add(struct elf_symbols *symbols, const struct image *binary,
		     const struct elf_file *debug);
void elf_symbols_free(struct elf_symbols *symbols);

bool elf_symbols_find(struct elf_symbols *symbols, uint64_t offset, struct function *ret);
// For an offset that was not found. PLT stubs and the extents of unsized symbols cost more to read,
// and are seldom needed. If it needs either, reads that from the binary and returns true.
bool elf_symbols_read_more(struct elf_symbols *symbols, int fd, uint64_t offset);
