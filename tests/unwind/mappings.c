#include "tests/unwind/mappings.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static int copy_vdso(size_t size)
{
	int fd = memfd_create("vdso", 0);
	if (!file_write_all(fd, (const void *)getauxval(AT_SYSINFO_EHDR), size))
		abort();
	return fd;
}

static void add_range(struct mappings *mappings, struct code_range range, const char *path)
{
	struct code_file *file = range.file = NEW(struct code_file);
	file->serial = (uint32_t)mappings->ranges.len + 1;
	file->path = str_copy(path);
	file->fd =
		strcmp(path, "[vdso]") ? open(path, O_RDONLY) : copy_vdso(range.end - range.start);
	struct stat status;
	if (file->fd >= 0 && !fstat(file->fd, &status)) {
		file->fd_size = (uint64_t)status.st_size;
		file->fd_modified_ns = timespec_ns(status.st_mtim);
		range.table = unwind_table_new(file);
	} else {
		range.offset = range.start;
	}
	vec_push(&mappings->ranges, range);
}

static const struct code_range *find(const struct mappings *mappings, uint64_t address)
{
	vec_for(range, &mappings->ranges) {
		if (address >= range->start && address < range->end)
			return range;
	}
	return NULL;
}

const struct code_range *mappings_locate(void *context, uint64_t address)
{
	struct mappings *mappings = context;
	if (find(mappings, address))
		return find(mappings, address);
	AUTO_FREE char *text = file_text("/proc/%d/maps", mappings->pid);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		struct code_range range = {};
		char mode[5], path[256] = "";
		if (sscanf(line, "%lx-%lx %4s %lx %*s %*s %255s", &range.start, &range.end, mode,
			   &range.offset, path) >= 4 &&
		    mode[2] == 'x' && !find(mappings, range.start))
			add_range(mappings, range, path);
	}
	return find(mappings, address);
}

void mappings_free(struct mappings *mappings)
{
	vec_for(range, &mappings->ranges) {
		unwind_table_free(range->table);
		close_guard(&range->file->fd);
		free(range->file->path);
		free(range->file);
	}
	vec_free(&mappings->ranges);
}
