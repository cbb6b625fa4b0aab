// Writes jitdump files, for the workload that acts as a JIT and for the tests.
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static inline void dump_header(FILE *file, uint64_t flags)
{
	fwrite((uint32_t[]){0x4a695444, 1, 40, 62, 0, 0}, 4, 6, file);
	fwrite((uint64_t[]){0, flags}, 8, 2, file);
}

static inline void dump_load(FILE *file, uint64_t time_ns, uint64_t address, uint64_t size,
			     const char *name)
{
	fwrite((uint32_t[]){0, (uint32_t)(56 + strlen(name) + 1 + size)}, 4, 2, file);
	fwrite((uint64_t[]){time_ns, 0, address, address, size, 0}, 8, 6, file);
	fwrite(name, 1, strlen(name) + 1, file);
	while (size--)
		fputc(0xcc, file);
}

static inline void dump_move(FILE *file, uint64_t time_ns, uint64_t from, uint64_t to,
			     uint64_t size)
{
	fwrite((uint32_t[]){1, 64}, 4, 2, file);
	fwrite((uint64_t[]){time_ns, 0, to, from, to, size, 0}, 8, 7, file);
}
