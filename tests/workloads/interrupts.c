// Creates the file "ready", works until the first SIGINT and 300 ms more, prints how many it
// got, and exits with 7.
#include "work.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t count;

static void on_interrupt(int number)
{
	count += number == SIGINT;
}

static KEEP_FUNCTION void clean_up(void)
{
	BURN_MS(300)
}

int main(void)
{
	signal(SIGINT, on_interrupt);
	creat("ready", 0600);
	while (!count)
		BURN_MS(1)
	clean_up();
	printf("interrupts: %d\n", count);
	return 7;
}
