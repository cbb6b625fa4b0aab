// waits [ROUNDS]: in each round sleeps 80 ms in one function and 20 ms in another, and works
// 25 ms in a third. A second thread stays blocked to the end. Prints the three totals in ms.
#include "work.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static double now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static KEEP_FUNCTION void long_wait(void)
{
	usleep(80000);
}

static KEEP_FUNCTION void short_wait(void)
{
	usleep(20000);
}

static KEEP_FUNCTION void work(void)
{
	BURN_MS(25)
}

static KEEP_FUNCTION void *never_wakes(void *unused)
{
	pthread_setname_np(pthread_self(), "sleeper");
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	pthread_create(&thread, NULL, never_wakes, NULL);
	void (*steps[])(void) = {long_wait, short_wait, work};
	double totals[3] = {0};
	for (long round = 0; round < 3 * argument_or(argc, argv, 1, 5); round++) {
		double start = now_ms();
		steps[round % 3]();
		totals[round % 3] += now_ms() - start;
	}
	printf("[%f, %f, %f]\n", totals[0], totals[1], totals[2]);
	return 0;
}
