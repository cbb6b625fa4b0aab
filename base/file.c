#include "base/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>

#define SMALL_FILE_LIMIT (4 << 20)

int file_open_regular(int directory, const char *path, int flags, struct stat *status)
{
	struct stat unused;
	status = status ? status : &unused;
	// Merely opening a device can act on it, so look first. The flags and the second look
	// cover a swap in between.
	if (fstatat(directory, path, status, flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0))
		return -1;
	if (S_ISREG(status->st_mode)) {
		int fd = openat(directory, path,
				flags | O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (fd < 0 || (!fstat(fd, status) && S_ISREG(status->st_mode)))
			return fd;
		close(fd);
	}
	errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
	return -1;
}

// Gives 0 or an errno.
static int read_whole(const char *path, size_t limit, struct buffer *content)
{
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, 0, NULL);
	if (fd < 0)
		return errno;
	for (content->len = 0; content->len <= limit;) {
		vec_reserve(content, 4096);
		ssize_t got = TEMP_FAILURE_RETRY(
			read(fd, content->items + content->len, content->capacity - content->len));
		if (got <= 0) {
			content->items[content->len] = '\0';
			return got ? errno : 0;
		}
		content->len += (size_t)got;
	}
	return EFBIG;
}

struct error *file_read(const char *path, size_t limit, struct buffer *content)
{
	int errnum = read_whole(path, limit, content);
	return errnum ? error_os(errnum, "cannot read %s", path) : NULL;
}

__attribute__((format(printf, 1, 0))) static char *read_small(const char *path_format,
							      va_list arguments)
{
	char path[PATH_MAX];
	struct buffer content = {};
	int errnum = vsnprintf(path, sizeof(path), path_format, arguments) >= PATH_MAX
			     ? ENAMETOOLONG
			     : read_whole(path, SMALL_FILE_LIMIT, &content);
	if (errnum) {
		buffer_free(&content);
		errno = errnum;
		return NULL;
	}
	while (content.len && isspace((unsigned char)vec_last(&content)))
		content.len--;
	return buffer_string(&content);
}

char *file_text(const char *path_format, ...)
{
	va_list arguments;
	va_start(arguments, path_format);
	char *text = read_small(path_format, arguments);
	va_end(arguments);
	return text;
}

int64_t file_number(int64_t fallback, const char *path_format, ...)
{
	va_list arguments;
	va_start(arguments, path_format);
	AUTO_FREE char *text = read_small(path_format, arguments);
	va_end(arguments);
	char *end = text;
	int64_t number = text ? strtoll(text, &end, 10) : 0;
	return end == text ? fallback : number;
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN) // Whoever shares a pipe with us can make it non-blocking.
			poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
		else
			return false;
	}
	return true;
}

const char *sysfs_root(void)
{
	const char *root = getenv("SYSFS_PATH");
	return root && *root ? root : "/sys";
}

bool file_is_same(const char *path, const char *other)
{
	struct stat a, b;
	return !stat(path, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}
