#include "mmap/code_file.h"

#include "base/clock.h"

#include <sys/stat.h>

bool code_file_unchanged(const struct code_file *file)
{
	struct stat status;
	return !fstat(file->fd, &status) && (uint64_t)status.st_size == file->fd_size &&
	       timespec_ns(status.st_mtim) == file->fd_modified_ns;
}
