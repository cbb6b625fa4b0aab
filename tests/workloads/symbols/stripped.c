// Spends its time in a static function, which only a full symbol table names. EXTRA changes the
// code, and so the build id.
#include "../work.h"

#ifndef EXTRA
#define EXTRA 0
#endif

KEEP_FUNCTION void exported(long ms);

static KEEP_FUNCTION void hidden(long ms)
{
	BURN_MS((double)(ms + EXTRA))
}

void exported(long ms)
{
	hidden(ms);
}

int main(int argc, char **argv)
{
	exported(argument_or(argc, argv, 1, 200));
	return 0;
}
