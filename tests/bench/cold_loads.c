// cold_loads MICROSECONDS: prints the seconds that one load takes when it depends on the last and
// its line was read just before a sleep of that length. On a shared host, sleeping loses the
// caches.
#include "base/clock.h"
#include "base/memory.h"

#include <stdio.h>

#define LINES 32768
#define LOADS 500
#define ROUNDS 100

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	useconds_t sleep_us = (useconds_t)strtoul(argv[1], NULL, 10);
	static struct {
		_Alignas(CACHE_LINE) volatile size_t next;
	} lines[LINES];
	// A full cycle that no prefetcher can follow.
	for (size_t i = 0; i < LINES; i++)
		lines[i].next = (i * 20077 + 12345) % LINES;
	uint64_t total_ns = 0;
	for (size_t round = 0; round < ROUNDS; round++) {
		if (sleep_us)
			usleep(sleep_us);
		uint64_t before_ns = clock_ns(CLOCK_MONOTONIC);
		for (size_t i = 0, at = 0; i < LOADS; i++)
			at = lines[at].next;
		total_ns += clock_ns(CLOCK_MONOTONIC) - before_ns;
	}
	printf("%g\n", (double)total_ns / NS_PER_S / ROUNDS / LOADS);
	return 0;
}
