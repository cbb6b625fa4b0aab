// Spends its time in a function that is inlined twice over, and exits.
#include "../work.h"

static inline __attribute__((always_inline)) void innermost(double ms)
{
	BURN_MS(ms) // The hot line.
}

static inline __attribute__((always_inline)) void middle(double ms)
{
	innermost(ms);
}

static KEEP_FUNCTION void outer(double ms)
{
	middle(ms);
}

int main(void)
{
	outer(150);
	return 0;
}
