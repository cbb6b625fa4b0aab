// steps MILLIONS: takes that many turns of a loop in quick() and in slow(), where a turn has more
// instructions. It reads no clock, so the work is the same however fast the machine is.
#include "work.h"

static KEEP_FUNCTION void quick(long turns)
{
	for (; turns; turns--)
		__asm__ volatile("" : "+r"(turns));
}

static KEEP_FUNCTION void slow(long turns)
{
	for (; turns; turns--)
		__asm__ volatile("nop; nop; nop; nop" : "+r"(turns));
}

int main(int argc, char **argv)
{
	long turns = argument_or(argc, argv, 1, 10) * 1000000;
	quick(turns);
	slow(turns);
	return 0;
}
