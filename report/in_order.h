// Prints the pieces of a view on several threads, and writes them in their order.
#pragma once
#include <stdio.h>

// Calls `print` for each piece below `count`, with a file of the piece's own. `worker` is below
// parallel_width(), and no two calls at a time have the same. The text that waits is bounded.
void print_in_order(FILE *file, size_t count,
		    void (*print)(void *context, size_t worker, size_t piece, FILE *file),
		    void *context);
