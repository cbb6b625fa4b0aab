#include "sample/unwind/stack_pages.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool stack_pages_touch(pid_t tid, uint64_t first, uint64_t last)
{
	// Not process_vm_readv(), which waits for a page that the process serves by userfaultfd.
	AUTO_FREE char *path = str_printf("/proc/%d/mem", tid);
	AUTO_CLOSE int memory = open(path, O_RDONLY | O_CLOEXEC);
	if (memory < 0)
		return errno != EACCES && errno != EPERM;
	uint64_t page = (uint64_t)getpagesize();
	char byte;
	for (uint64_t at = first & -page; at <= last && pread(memory, &byte, 1, (off_t)at) == 1;)
		at += page;
	return true;
}
