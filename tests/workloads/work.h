// What the workloads share: burning a known amount of CPU time, however busy the machine is.
#pragma once
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#ifdef __clang__
#define KEEP_FUNCTION __attribute__((noinline, disable_tail_calls))
#else
#define KEEP_FUNCTION __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline double thread_cpu_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// A macro, so that the samples land in the function that uses it and in no inlined frame.
#define BURN_MS(ms)                                                             \
	for (double until_ = thread_cpu_ms() + (ms); thread_cpu_ms() < until_;) \
		for (uint64_t turn_ = 0, value_ = 1; turn_ < 60000; turn_++) {  \
			value_ = value_ * 6364136223846793005U + turn_;         \
			__asm__ volatile("" : "+r"(value_));                    \
		}

static inline long argument_or(int argc, char **argv, int position, long fallback)
{
	return position < argc ? strtol(argv[position], NULL, 10) : fallback;
}
