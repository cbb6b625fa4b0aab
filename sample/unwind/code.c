#include "sample/unwind/code.h"

#include <errno.h>
#include <sys/uio.h>

#define CODE_BEHIND 16 // Callers look at the instruction before, too.
#define SMALLEST_PAGE 4096

void code_open(struct code *code, int fd, pid_t pid)
{
	code->fd = fd;
	code->pid = pid;
	code->gone = false;
	code->start = code->size = 0;
}

static void fill_window(struct code *code, uint64_t position)
{
	// The page before may not be mapped.
	code->start = position - MIN(position % SMALLEST_PAGE, CODE_BEHIND);
	struct iovec ours = {code->window, CODE_WINDOW};
	struct iovec theirs = {(void *)code->start, CODE_WINDOW};
	ssize_t size = code->pid ? process_vm_readv(code->pid, &ours, 1, &theirs, 1, 0)
				 : pread(code->fd, code->window, CODE_WINDOW, (off_t)code->start);
	code->gone |= size < 0 && (errno == ESRCH || errno == EFAULT);
	code->size = size > 0 ? (size_t)size : 0;
}

struct cursor code_at(struct code *code, uint64_t position)
{
	uint64_t skip = position - code->start;
	if (skip >= code->size || (code->size == CODE_WINDOW && skip > CODE_WINDOW - CODE_AHEAD))
		fill_window(code, position);
	struct cursor cursor = cursor_over(code->window, code->size);
	cursor_take(&cursor, position - code->start);
	return cursor;
}

bool code_equals(struct code *code, uint64_t position, const void *bytes, size_t size)
{
	struct cursor cursor = code_at(code, position);
	const void *found = cursor_take(&cursor, size);
	return found && !memcmp(found, bytes, size);
}
