// Works for a second below a large buffer whose pages it has promised to serve by userfaultfd.
// Exits with 1 if anyone has asked for one, and with 77 if there is no userfaultfd.
#include "tests/workloads/work.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

KEEP_FUNCTION static int below_buffer(void)
{
	volatile char buffer[48 << 10];
	buffer[0] = 0;
	unsigned long page = (unsigned long)getpagesize();
	struct uffdio_register lazy = {{((unsigned long)buffer + 2 * page) & -page, page},
				       .mode = UFFDIO_REGISTER_MODE_MISSING};
	int faults = (int)syscall(SYS_userfaultfd, O_NONBLOCK);
	if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) ||
	    ioctl(faults, UFFDIO_REGISTER, &lazy))
		return 77;
	for (double until = thread_cpu_ms() + 1000; thread_cpu_ms() < until;)
		continue;
	struct uffd_msg asked;
	int status = read(faults, &asked, sizeof(asked)) > 0;
	close(faults);
	return status + buffer[0];
}

KEEP_FUNCTION int main(void)
{
	// Far below what the loader has used.
	volatile char gap[256 << 10];
	gap[0] = 0;
	return below_buffer() + gap[0];
}
