// Calls a tiny library function through the PLT, and then the vDSO.
#include "../work.h"

int main(void)
{
	volatile int sum = 0;
	struct timespec now;
	while (thread_cpu_ms() < 300) {
		for (int i = 0; i < 100000; i++)
			sum = abs(i);
		for (int i = 0; i < 2000; i++)
			sum = clock_gettime(CLOCK_MONOTONIC_COARSE, &now) + (int)time(NULL);
	}
	return sum < 0;
}
