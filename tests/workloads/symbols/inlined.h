#pragma once

static inline __attribute__((always_inline)) unsigned innermost(unsigned value)
{
	for (unsigned turn = 0; turn < 1000; turn++) {
		value = value * 2654435761U + turn;
		__asm__ volatile("" : "+r"(value));
	}
	return value;
}
