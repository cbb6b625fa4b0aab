// Opening, reading and writing files whose paths may be untrusted.
#pragma once
#include "base/buffer.h"
#include "base/error.h"

#include <sys/stat.h>

// Opens a regular file to read, or gives -1 and errno. A FIFO or a device is never opened.
// `directory` is as for openat; `flags` may add O_NOFOLLOW; `status` may be NULL.
int file_open_regular(int directory, const char *path, int flags, struct stat *status);

// Replaces the buffer's content with a regular file's, followed by a NUL that `len` leaves out.
// A file of more than `limit` bytes gives EFBIG.
MUST_USE struct error *file_read(const char *path, size_t limit, struct buffer *content);

// A small file such as those in /proc and /sys, without trailing blanks; NULL and errno if it
// cannot be read. The caller frees it.
PRINTF_LIKE(1) char *file_text(const char *path_format, ...);

// The number that such a file starts with.
PRINTF_LIKE(2) int64_t file_number(int64_t fallback, const char *path_format, ...);

// False and errno if not all was written.
MUST_USE bool file_write_all(int fd, const void *bytes, size_t size);

// "/sys", unless SYSFS_PATH replaces it.
const char *sysfs_root(void);

// Whether both paths lead to one file.
bool file_is_same(const char *path, const char *other);
