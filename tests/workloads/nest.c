// nest [MS]: spends MS milliseconds in main > outer > inner, and then a tenth of that in system
// calls.
#include "work.h"

#include <unistd.h>

static KEEP_FUNCTION void inner(double ms)
{
	BURN_MS(ms)
}

static KEEP_FUNCTION void outer(double ms)
{
	inner(ms);
}

static KEEP_FUNCTION void ask_kernel(double ms)
{
	for (double until = thread_cpu_ms() + ms; thread_cpu_ms() < until;)
		getppid();
}

int main(int argc, char **argv)
{
	double ms = (double)argument_or(argc, argv, 1, 200);
	outer(ms);
	ask_kernel(ms / 10);
	return 0;
}
