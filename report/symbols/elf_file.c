#include "report/symbols/elf_file.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>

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
