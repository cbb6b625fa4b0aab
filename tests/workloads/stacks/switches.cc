// Throws, or swaps contexts, as often as it can. Both rewrite the stack behind the unwind tables.
#include "tests/workloads/work.h"

#include <ucontext.h>

static ucontext_t first, second;
static void *stale;

struct Guard {
	~Guard()
	{
		__asm__ volatile("");
	}
};

extern "C" {
KEEP_FUNCTION void in_thrower()
{
	throw 1;
}

KEEP_FUNCTION void in_cleaner()
{
	Guard guard;
	in_thrower();
}

KEEP_FUNCTION void in_catcher()
{
	try {
		in_cleaner();
	} catch (int) {
	}
}

KEEP_FUNCTION void *return_address()
{
	return __builtin_return_address(0);
}

KEEP_FUNCTION void in_decoy()
{
	stale = return_address();
}

// The top of its frame looks like a call from in_decoy.
KEEP_FUNCTION void in_swapper(ucontext_t *from, ucontext_t *to)
{
	void *volatile top[] = {stale, stale, stale};
	swapcontext(from, to);
	(void)top;
}

KEEP_FUNCTION void in_coroutine()
{
	for (;;)
		in_swapper(&second, &first);
}
}

KEEP_FUNCTION int main(int argc, char **)
{
	static char stack[65536];
	in_decoy();
	getcontext(&second);
	second.uc_stack = {stack, 0, sizeof(stack)};
	makecontext(&second, in_coroutine, 0);
	while (thread_cpu_ms() < 500) {
		for (int i = 0; i < 1000; i++)
			argc > 1 ? in_swapper(&first, &second) : in_catcher();
	}
}
