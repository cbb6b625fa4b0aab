// An ELF file that owns its descriptor, and the content of sections as untrusted bytes.
#pragma once
#include "base/cursor.h"
#include "base/image.h"

#define MAX_SECTION_SIZE (1 << 30)

struct elf_file {
	int fd;
	struct image *image;
	uint64_t size, inode, modified_ns; // When it was opened.
	VEC(void *) unpacked;
};

// Takes `fd`, which may be -1. NULL if it is not ELF.
struct elf_file *elf_file_adopt(int fd);
// Opens nothing but a regular file.
struct elf_file *elf_file_open(const char *path);
void elf_file_free(struct elf_file *file);
DEFINE_AUTO(elf_file)

// False once it has been rewritten in place.
bool elf_file_unchanged(const struct elf_file *file);

// Uncompressed, and kept as long as the image. NULL if `section` is, or is unreadable or too large.
Elf_Data *section_data(Elf_Scn *section);
// Empty where section_data() gives NULL.
struct cursor section_bytes(Elf_Scn *section);
// The first section of a type, or NULL.
Elf_Scn *section_of_type(const struct image *image, uint32_t type);
