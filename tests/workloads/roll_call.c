// roll_call SLEEPERS PAUSE_US: keeps SLEEPERS threads waiting. With a pause, two more create a
// thread that often, which lives 40 ms, and a few lines of threads each hand over to the next.
// Prints "ready". At SIGUSR1 every thread then waiting writes words A and B once, and their number
// is printed.
#include "watched.h"
#include "work.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic int called, alive, answers;
static useconds_t pause_us;

static void spawn(void *(*run)(void *))
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 1 << 17);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_t thread;
	alive++;
	if (pthread_create(&thread, &attributes, run, NULL))
		exit(1);
	pthread_attr_destroy(&attributes);
}

static bool wait_for_call(long ms)
{
	struct timespec most = {ms / 1000, ms % 1000 * 1000000};
	syscall(SYS_futex, &called, FUTEX_WAIT_PRIVATE, 0, &most, NULL, 0);
	return called;
}

static void *leave(bool answer)
{
	if (answer) {
		WORD_A = 1;
		WORD_B = 1;
		answers++;
	}
	alive--;
	return NULL;
}

static void *sleeper(void *unused)
{
	(void)unused;
	return leave(wait_for_call(600000));
}

static void *visitor(void *unused)
{
	(void)unused;
	return leave(wait_for_call(40));
}

static void *relay(void *unused)
{
	(void)unused;
	bool answer = wait_for_call(15);
	if (!answer)
		spawn(relay);
	return leave(answer);
}

static void *spawner(void *unused)
{
	(void)unused;
	for (; !called; usleep(pause_us))
		spawn(visitor);
	return leave(true);
}

int main(int argc, char **argv)
{
	sigset_t call;
	sigemptyset(&call);
	sigaddset(&call, SIGUSR1);
	sigprocmask(SIG_BLOCK, &call, NULL);
	if (!map_watched_words())
		return 1;
	long sleepers = argument_or(argc, argv, 1, 10);
	pause_us = (useconds_t)argument_or(argc, argv, 2, 0);
	// One spawner is listed before the sleepers and one after, so one gets its counters late.
	if (pause_us)
		spawn(spawner);
	for (long i = 0; i < sleepers; i++)
		spawn(sleeper);
	for (int i = 0; pause_us && i < 4; i++)
		spawn(i ? relay : spawner);
	dprintf(STDOUT_FILENO, "ready\n");

	sigwaitinfo(&call, NULL);
	called = 1;
	syscall(SYS_futex, &called, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
	while (alive)
		usleep(1000);
	dprintf(STDOUT_FILENO, "%d\n", answers);
	return 0;
}
