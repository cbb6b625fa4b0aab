// Built with -DNAME=..., so that several plugins have different functions at the same offsets.
#include "../work.h"

#ifndef NAME
#define NAME plugin_work
#endif

void plugin_run(double ms);

static KEEP_FUNCTION void NAME(double ms)
{
	BURN_MS(ms)
}

void plugin_run(double ms)
{
	NAME(ms);
}
