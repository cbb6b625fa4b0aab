// Spreads independent pieces of work over the CPUs.
#pragma once
#include <stddef.h>

#define MOST_THREADS 8

// How many threads are worth running at once, from 1 to that.
size_t parallel_width(void);

// Calls `work` with each number below `count`, starting them in order, and waits for all. The
// calling thread takes part.
void parallel_for(size_t count, void (*work)(void *context, size_t piece), void *context);
