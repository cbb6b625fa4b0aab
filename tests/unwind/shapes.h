// Builds tests/workloads/stacks/shapes.c as ./shapes.
#pragma once
#include "tests/support/shell.h"

// `compiler` includes its flags.
static inline void build_shapes(const char *compiler)
{
	shell_ok("%s -D_GNU_SOURCE -pthread -I\"$SOURCE\" -o shapes "
		 "\"$SOURCE\"/tests/workloads/stacks/{shapes.c,by_hand.S}",
		 compiler);
}
