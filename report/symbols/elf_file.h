// An ELF file that owns its descriptor, and the content of sections as untrusted bytes.
#pragma once
#include "base/cursor.h"
#include "base/image.h"

struct elf_file {
	int fd;
	struct image *image;
	char *path; // Where it was found; NULL if it has no place among our files.
};

// Takes `fd`, which may be -1. NULL if it is not ELF. `path` may be NULL.
struct elf_file *elf_file_adopt(int fd, const char *path);
// Opens nothing but a regular file.
struct elf_file *elf_file_open(const char *path);
void elf_file_free(struct elf_file *file);
DEFINE_AUTO(elf_file)

// Uncompressed, and kept as long as the image. NULL if `section` is, or is unreadable or too large.
Elf_Data *section_data(Elf_Scn *section);
// Empty where section_data() gives NULL.
struct cursor section_bytes(Elf_Scn *section);
// The first section of a type, or NULL.
Elf_Scn *section_of_type(const struct image *image, uint32_t type);
