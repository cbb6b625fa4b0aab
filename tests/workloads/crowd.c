// crowd THREADS [CHURN] [MAIN_EXITS]: a target to attach to. It starts THREADS threads and prints
// "ready", while CHURN others keep starting short-lived ones and now and then one that stays.
// Once a file named "go" exists, each that stayed takes exactly 64 page faults in touch(). It
// then prints how many there were, and exits.
#include "work.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGES 64
#define MOST_THREADS 2600

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static pthread_attr_t small;
static atomic_int staying, finished, churning;
static atomic_bool going;
static long threads, churn;

static KEEP_FUNCTION void touch(volatile char *memory, size_t page)
{
	for (size_t i = 0; i < PAGES; i++)
		memory[i * page] = 1;
}

static void *stay(void *unused)
{
	pthread_rwlock_rdlock(&gate);
	size_t page = (size_t)getpagesize();
	char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
	touch(memory, page);
	munmap(memory, PAGES * page);
	finished++;
	return unused;
}

static void *pass(void *unused)
{
	return unused;
}

static bool start(void *(*routine)(void *))
{
	pthread_t thread;
	return !pthread_create(&thread, &small, routine, NULL);
}

static void *keep_starting(void *unused)
{
	for (unsigned turn = 0; !going; turn++) {
		if (turn % 16 == 0 && staying < MOST_THREADS)
			staying += start(stay);
		start(pass);
		usleep(200);
	}
	churning--;
	return unused;
}

static void *direct(void *unused)
{
	pthread_rwlock_wrlock(&gate);
	for (long i = 0; i < threads; i++)
		staying += start(stay);
	for (long i = 0; i < churn; i++)
		churning += start(keep_starting);
	puts("ready");
	fflush(stdout);
	while (access("go", F_OK))
		usleep(5000);
	for (going = true; churning;)
		usleep(1000);
	pthread_rwlock_unlock(&gate);
	while (finished < staying)
		usleep(1000);
	printf("%d\n", staying);
	exit(0);
	return unused;
}

int main(int argc, char **argv)
{
	threads = argument_or(argc, argv, 1, 1);
	churn = argument_or(argc, argv, 2, 0);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	pthread_attr_setdetachstate(&small, PTHREAD_CREATE_DETACHED);
	if (argument_or(argc, argv, 3, 0) && start(direct))
		pthread_exit(NULL);
	direct(NULL);
}
