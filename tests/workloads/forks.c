// forks shares: a child, a grandchild and a thread work 300, 150 and 50 ms.
// forks often:  works 300 ms in parent_work(), forking a child that exits at once every 0.3 ms.
#include "work.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static KEEP_FUNCTION void child_work(void)
{
	BURN_MS(300)
}

static KEEP_FUNCTION void grandchild_work(void)
{
	BURN_MS(150)
}

static KEEP_FUNCTION void *thread_work(void *unused)
{
	pthread_setname_np(pthread_self(), "renamed");
	BURN_MS(50)
	return unused;
}

static KEEP_FUNCTION double parent_work(void)
{
	double start = thread_cpu_ms();
	BURN_MS(0.3)
	return thread_cpu_ms() - start;
}

static int fork_often(void)
{
	// On one CPU, every switch is between the parent and a child.
	cpu_set_t here;
	CPU_ZERO(&here);
	CPU_SET((size_t)sched_getcpu(), &here);
	sched_setaffinity(0, sizeof(here), &here);
	double worked = 0;
	while ((worked += parent_work()) < 300) {
		if (!fork())
			_exit(0);
		wait(NULL);
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "often"))
		return fork_often();
	if (!fork()) {
		if (fork())
			child_work();
		else
			grandchild_work();
		wait(NULL);
		_exit(0);
	}
	pthread_t thread;
	pthread_create(&thread, NULL, thread_work, NULL);
	pthread_join(thread, NULL);
	wait(NULL);
	return 0;
}
