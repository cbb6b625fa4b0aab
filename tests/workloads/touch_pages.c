// touch_pages [PAGES]: takes one page fault for each page, all in touch().
#include "work.h"

#include <sys/mman.h>
#include <unistd.h>

static KEEP_FUNCTION void touch(volatile char *memory, size_t size, size_t page)
{
	for (size_t at = 0; at < size; at += page)
		memory[at] = 1;
}

int main(int argc, char **argv)
{
	size_t page = (size_t)getpagesize(),
	       size = (size_t)argument_or(argc, argv, 1, 50000) * page;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return 1;
	madvise(memory, size, MADV_NOHUGEPAGE);
	touch(memory, size, page);
	return 0;
}
