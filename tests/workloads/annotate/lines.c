// Spends its time on two lines of `hot`, one of which calls a function that is inlined.
#include <unistd.h>

static volatile unsigned long sink;
void hot(void);
// clang-format off
static inline __attribute__((always_inline)) void inner(void)
{
	for (long i = 0; i < 90000000; i++) sink += 3; // INNER
}

__attribute__((noinline)) void hot(void)
{
	inner(); // CALL
	for (long i = 0; i < 30000000; i++) sink += 1; // OWN
	sink += (unsigned long)getppid();
}
// clang-format on

int main(void)
{
	hot();
	return 0;
}
