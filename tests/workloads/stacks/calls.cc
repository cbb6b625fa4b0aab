// Spends its time below a virtual call, a lambda and a destructor that runs during a throw.
#include "tests/workloads/work.h"

#include <functional>

// Plain names, so that the test needs no demangling.
extern "C" {
KEEP_FUNCTION void in_burner()
{
	BURN_MS(60);
}

KEEP_FUNCTION void in_caller(const std::function<void()> &function)
{
	function();
}

KEEP_FUNCTION void in_thrower()
{
	throw 1;
}

KEEP_FUNCTION void in_cleanup()
{
	in_burner();
}
}

struct Task {
	virtual void run() = 0;
};

struct Work : Task {
	KEEP_FUNCTION void run() override
	{
		in_caller([] { in_burner(); });
	}
};

struct Guard {
	KEEP_FUNCTION ~Guard()
	{
		in_cleanup();
	}
};

KEEP_FUNCTION int main()
{
	Work work;
	Task *volatile task = &work;
	task->run();
	try {
		Guard guard;
		in_thrower();
	} catch (int) {
	}
}
