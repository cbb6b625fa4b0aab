// Reads machine code a window at a time, from a file or from a running process.
#pragma once
#include "base/cursor.h"

#define CODE_WINDOW 512
#define CODE_AHEAD 32 // Enough for any instruction or signature.

struct code {
	int fd;	   // Positions are offsets in this file,
	pid_t pid; // or, if this is not 0, addresses in this process.
	bool gone; // The process has exited, or has unmapped the code.
	uint64_t start;
	size_t size;
	uint8_t window[CODE_WINDOW];
};

void code_open(struct code *code, int fd, pid_t pid);

// At least CODE_AHEAD bytes if there are that many, and none if they cannot be read. Good until the
// next call.
struct cursor code_at(struct code *code, uint64_t position);

bool code_equals(struct code *code, uint64_t position, const void *bytes, size_t size);
#define code_is(code, position, literal) code_equals(code, position, literal, sizeof(literal) - 1)
