#include "base/image.h"

#include "base/cursor.h"

#include <stdio.h>

#define MAX_NOTES_SIZE 65536

struct build_id_text build_id_format(const struct build_id *id)
{
	struct build_id_text result = {};
	for (size_t i = 0; i < id->size; i++)
		snprintf(result.text + 2 * i, 3, "%02x", id->bytes[i]);
	return result;
}

struct build_id build_id_from_notes(const void *notes, size_t size)
{
	struct build_id id = {};
	struct cursor cursor = cursor_over(notes, size);
	while (cursor_left(&cursor) && !id.size) {
		uint64_t name_size = cursor_u32(&cursor), value_size = cursor_u32(&cursor);
		uint32_t type = cursor_u32(&cursor);
		const void *name = cursor_take(&cursor, name_size + -name_size % 4);
		const void *value = cursor_take(&cursor, value_size);
		if (name && value && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    !memcmp(name, "GNU", 4)) {
			id.size = (uint8_t)MIN(value_size, MAX_BUILD_ID);
			memcpy(id.bytes, value, id.size);
		}
		cursor_take(&cursor, -value_size % 4);
	}
	return id;
}

static void look_for_build_id(struct image *image, uint64_t offset, uint64_t size)
{
	if (image->build_id.size || size > MAX_NOTES_SIZE || offset > INT64_MAX)
		return;
	Elf_Data *notes = elf_getdata_rawchunk(image->elf, (int64_t)offset, size, ELF_T_BYTE);
	if (notes)
		image->build_id = build_id_from_notes(notes->d_buf, notes->d_size);
}

__attribute__((constructor)) static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

struct image *image_open(int fd)
{
	AUTO(image) *image = NEW(struct image);
	image->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!image->elf || !gelf_getehdr(image->elf, &image->header))
		return NULL;

	// Segments come first: those of a running program need nothing from the disk.
	GElf_Phdr segment;
	for (int i = 0; i < image->header.e_phnum && gelf_getphdr(image->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			vec_push(&image->loads, segment);
		else if (segment.p_type == PT_NOTE)
			look_for_build_id(image, segment.p_offset, segment.p_filesz);
	}
	// A debug file's may point at nothing.
	GElf_Shdr section;
	for (Elf_Scn *at = NULL; !image->build_id.size && (at = elf_nextscn(image->elf, at));) {
		if (gelf_getshdr(at, &section) && section.sh_type == SHT_NOTE)
			look_for_build_id(image, section.sh_offset, section.sh_size);
	}
	return TAKE(image);
}

void image_free(struct image *image)
{
	if (!image)
		return;
	elf_end(image->elf);
	vec_free(&image->loads);
	free(image);
}

bool image_offset_to_address(const struct image *image, uint64_t offset, uint64_t *address)
{
	vec_for(load, &image->loads) {
		if (offset - load->p_offset < load->p_filesz) {
			*address = offset - load->p_offset + load->p_vaddr;
			return true;
		}
	}
	return false;
}

bool image_address_to_offset(const struct image *image, uint64_t address, uint64_t *offset)
{
	vec_for(load, &image->loads) {
		if (address - load->p_vaddr < load->p_filesz) {
			*offset = address - load->p_vaddr + load->p_offset;
			return true;
		}
	}
	return false;
}

Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header)
{
	GElf_Shdr unused;
	header = header ? header : &unused;
	size_t names;
	if (elf_getshdrstrndx(image->elf, &names))
		return NULL;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(image->elf, at));) {
		if (!gelf_getshdr(at, header) || header->sh_type == SHT_NOBITS)
			continue;
		const char *found = elf_strptr(image->elf, names, header->sh_name);
		if (found && !strcmp(found, name))
			return at;
	}
	return NULL;
}
