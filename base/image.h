// An ELF file, opened with libelf. It is read and never mapped, so a file cut short under us gives
// errors and no signal. One thread at a time may use an image; several images may share a file.
#pragma once
#include "base/vec.h"

#include <gelf.h>

#define MAX_BUILD_ID 20 // The kernel reports no longer one.

struct build_id {
	uint8_t size;		     // 0 if there is none.
	uint8_t bytes[MAX_BUILD_ID]; // Zero past `size`.
};

static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return !memcmp(a, b, sizeof(*a));
}

struct build_id_text {
	char text[2 * MAX_BUILD_ID + 1];
};

struct build_id_text build_id_format(const struct build_id *id);
// From the content of a note section, or of /sys/kernel/notes.
struct build_id build_id_from_notes(const void *notes, size_t size);

struct image {
	Elf *elf;
	GElf_Ehdr header;
	struct build_id build_id;
	VEC(GElf_Phdr) loads;
};

// NULL if it is not ELF. `fd` is borrowed and must outlive the image.
struct image *image_open(int fd);
void image_free(struct image *image);
DEFINE_AUTO(image)

// Between a position in the file and the address that its symbols and DWARF use.
bool image_offset_to_address(const struct image *image, uint64_t offset, uint64_t *address);
bool image_address_to_offset(const struct image *image, uint64_t address, uint64_t *offset);

// The first section of that name that has content, or NULL. `header` may be NULL.
Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header);
