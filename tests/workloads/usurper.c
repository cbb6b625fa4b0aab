// usurper COMMAND...: once the file "go" exists, a second thread executes the command, and so takes
// over the id of the first, which has been faulting pages in all the while.
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

static void *usurp(void *argument)
{
	char **command = argument;
	while (access("go", F_OK))
		usleep(1000);
	usleep(50000);
	execv(command[0], command);
	_exit(1);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (argc < 2 || page == MAP_FAILED || pthread_create(&thread, NULL, usurp, argv + 1))
		return 1;
	for (;; usleep(1000)) {
		*(volatile char *)page = 1;
		madvise(page, 1, MADV_DONTNEED);
	}
}
