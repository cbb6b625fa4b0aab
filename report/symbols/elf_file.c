#include "report/symbols/elf_file.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <zstd.h>

#define MAX_SECTION_SIZE (1 << 30)
#define COMPRESSED_BY_ZSTD 2

struct elf_file *elf_file_adopt(int fd)
{
	if (fd < 0)
		return NULL;
	AUTO(elf_file) *file = NEW(struct elf_file);
	struct stat status = {};
	fstat(fd, &status);
	*file = (struct elf_file){fd, image_open(fd), (uint64_t)status.st_size, status.st_ino,
				  .modified_ns = timespec_ns(status.st_mtim)};
	return file->image ? TAKE(file) : NULL;
}

struct elf_file *elf_file_open(const char *path)
{
	return elf_file_adopt(file_open_regular(AT_FDCWD, path, 0, NULL));
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	image_free(file->image);
	close(file->fd);
	vec_for(bytes, &file->unpacked)
		free(*bytes);
	vec_free(&file->unpacked);
	free(file);
}

bool elf_file_unchanged(const struct elf_file *file)
{
	struct stat status;
	return !fstat(file->fd, &status) && (uint64_t)status.st_size == file->size &&
	       timespec_ns(status.st_mtim) == file->modified_ns;
}

static bool unpack(uint32_t method, struct cursor packed, void *bytes, size_t size)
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

void elf_file_unpack(struct elf_file *file, Elf_Scn *section)
{
	GElf_Shdr header;
	GElf_Chdr packed;
	if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &packed) ||
	    packed.ch_size > MAX_SECTION_SIZE)
		return;
	Elf_Data *data = elf_getdata(section, NULL);
	struct cursor stored = cursor_over(data->d_buf, data->d_size);
	cursor_take(&stored, gelf_fsize(file->image->elf, ELF_T_CHDR, 1, EV_CURRENT));
	AUTO_FREE void *bytes = mem_resize(NULL, packed.ch_size, 1);
	if (!unpack(packed.ch_type, stored, bytes, packed.ch_size))
		return;
	*data = (Elf_Data){bytes, ELF_T_BYTE, EV_CURRENT, packed.ch_size, .d_align = 1};
	vec_push(&file->unpacked, TAKE(bytes));
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
}

Elf_Data *section_data(Elf_Scn *section)
{
	GElf_Shdr header;
	GElf_Chdr packed;
	if (!gelf_getshdr(section, &header) || header.sh_size > MAX_SECTION_SIZE)
		return NULL;
	if (header.sh_flags & SHF_COMPRESSED &&
	    (!gelf_getchdr(section, &packed) || packed.ch_size > MAX_SECTION_SIZE ||
	     elf_compress(section, 0, 0) < 0))
		return NULL;
	Elf_Data *data = elf_getdata(section, NULL);
	return data && data->d_buf ? data : NULL;
}

struct cursor section_bytes(Elf_Scn *section)
{
	Elf_Data *data = section_data(section);
	return data ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

Elf_Scn *section_of_type(const struct image *image, uint32_t type)
{
	GElf_Shdr header;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(image->elf, at));) {
		if (gelf_getshdr(at, &header) && header.sh_type == type)
			return at;
	}
	return NULL;
}
