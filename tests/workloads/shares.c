// shares [MS]: spends 60, 30 and 10% of MS milliseconds of CPU time in three functions.
#include "work.h"

static KEEP_FUNCTION void sixty(double ms)
{
	BURN_MS(ms * 0.6)
}

static KEEP_FUNCTION void thirty(double ms)
{
	BURN_MS(ms * 0.3)
}

static KEEP_FUNCTION void ten(double ms)
{
	BURN_MS(ms * 0.1)
}

static KEEP_FUNCTION void never_runs(double ms)
{
	BURN_MS(ms)
}

int main(int argc, char **argv)
{
	long total_ms = argument_or(argc, argv, 1, 1000);
	if (total_ms < 0)
		never_runs(1);
	for (long done = 0; done < total_ms; done += 100) {
		double ms = (double)(total_ms - done < 100 ? total_ms - done : 100);
		sixty(ms);
		thirty(ms);
		ten(ms);
	}
	return 0;
}
