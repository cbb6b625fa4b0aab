// Two words at fixed addresses, so that a test can name them in a breakpoint.
#pragma once
#include <stdint.h>
#include <sys/mman.h>

#define WORD_A (*(volatile uint64_t *)0x20000000)
#define WORD_B (*(volatile uint64_t *)0x20000040)
#define WATCH_A "mem:0x20000000/8:w"
#define WATCH_B "mem:0x20000040/8:w"

// Populated, as a write that faults may hit its breakpoint twice.
static inline int map_watched_words(void)
{
	return mmap((void *)&WORD_A, 4096, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1,
		    0) != MAP_FAILED;
}
