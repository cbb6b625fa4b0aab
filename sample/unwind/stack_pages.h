// The kernel's copy of a stack stops at a page that was never used, as in a large buffer. Once a
// byte of that page has been read, the shared page of zeroes is there and later copies get past it.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// Reads a byte of each page from the first address to the last. False if that is not allowed.
bool stack_pages_touch(pid_t tid, uint64_t first, uint64_t last);
