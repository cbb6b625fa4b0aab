// Spends its time three inlined calls deep.
#include "inlined.h"

#include <stdlib.h>

static inline __attribute__((always_inline)) unsigned middle(unsigned value)
{
	if (value % 3)
		value = innermost(value);
	return innermost(value + 1);
}

static __attribute__((noinline)) unsigned outermost(unsigned value, long rounds)
{
	while (rounds--)
		value += middle(value);
	return value;
}

int main(int argc, char **argv)
{
	return outermost((unsigned)argc, argc > 1 ? strtol(argv[1], NULL, 10) : 1) == 1;
}
