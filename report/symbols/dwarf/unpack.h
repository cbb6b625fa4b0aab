// Uncompresses sections in libelf's stead. It takes over twice as long, and before 0.189 lacks
// zstd.
#pragma once
#include "report/symbols/elf_file.h"

// Nothing may have read them yet. Skips those that are NULL, plain or damaged.
void unpack_sections(struct elf_file *file, Elf_Scn *const *sections, size_t count);
