#include "report/symbols/dwarf/unpack.h"

#include "base/parallel.h"

#include <libdeflate.h>
#include <zstd.h>

#define COMPRESSED_BY_ZSTD 2

struct packed_section {
	const struct elf_file *file;
	Elf_Scn *section;
	GElf_Shdr header;
	void *bytes; // NULL unless it has been unpacked.
	size_t size;
};

static bool expand(uint32_t method, struct cursor packed, void *bytes, size_t size)
{
	if (method == COMPRESSED_BY_ZSTD)
		return ZSTD_decompress(bytes, size, packed.at, cursor_left(&packed)) == size;
	struct libdeflate_decompressor *inflater = mem_check(libdeflate_alloc_decompressor());
	bool whole = method == ELFCOMPRESS_ZLIB &&
		     libdeflate_zlib_decompress(inflater, packed.at, cursor_left(&packed), bytes,
						size, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return whole;
}

static void unpack(void *sections, size_t piece)
{
	struct packed_section *packed = (struct packed_section *)sections + piece;
	AUTO_FREE void *stored = mem_resize(NULL, packed->header.sh_size, 1);
	ssize_t got = pread(packed->file->fd, stored, packed->header.sh_size,
			    (off_t)packed->header.sh_offset);
	struct cursor in = cursor_over(stored, (size_t)MAX(got, 0));
	size_t word = packed->file->image->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	uint32_t method = (uint32_t)cursor_uint(&in, word);
	packed->size = cursor_uint(&in, word);
	cursor_take(&in, word); // Its alignment.
	if (packed->size > MAX_SECTION_SIZE)
		return;
	AUTO_FREE void *bytes = mem_resize(NULL, packed->size, 1);
	if (expand(method, in, bytes, packed->size))
		packed->bytes = TAKE(bytes);
}

// Changes only our copy of the header. While that says the section is empty, libelf reads nothing.
static void install(struct elf_file *file, struct packed_section *packed)
{
	vec_push(&file->unpacked, packed->bytes);
	packed->header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	packed->header.sh_size = 0;
	gelf_update_shdr(packed->section, &packed->header);
	Elf_Data *data = elf_getdata(packed->section, NULL);
	if (!data)
		return;
	*data = (Elf_Data){packed->bytes, ELF_T_BYTE, EV_CURRENT, packed->size, .d_align = 1};
	packed->header.sh_size = packed->size;
	gelf_update_shdr(packed->section, &packed->header);
}

void unpack_sections(struct elf_file *file, Elf_Scn *const *sections, size_t count)
{
	AUTO_FREE_VEC VEC(struct packed_section) all = {};
	for (size_t i = 0; i < count; i++) {
		struct packed_section packed = {file, .section = sections[i]};
		if (gelf_getshdr(sections[i], &packed.header) &&
		    packed.header.sh_flags & SHF_COMPRESSED &&
		    packed.header.sh_size <= MIN(file->size, MAX_SECTION_SIZE))
			vec_push(&all, packed);
	}
	parallel_for(all.len, unpack, all.items);
	vec_for(packed, &all) {
		if (packed->bytes)
			install(file, packed);
	}
}
