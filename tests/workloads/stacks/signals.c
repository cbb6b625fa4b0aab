// Returns from signal handlers as often as it can.
#include "tests/workloads/work.h"

#include <signal.h>

static void ignore(int number)
{
	(void)number;
}

KEEP_FUNCTION int main(void)
{
	signal(SIGUSR1, ignore);
	while (thread_cpu_ms() < 150) {
		for (int i = 0; i < 1000; i++)
			raise(SIGUSR1);
	}
}
