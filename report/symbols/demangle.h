// C++ and Rust symbols as people write them.
#pragma once
#include <stdbool.h>

// NULL if `symbol` is not mangled; else the caller frees it. A suffix such as @plt or .cold is
// kept. As in perf, C++ parameters are left out unless asked for.
char *demangle(const char *symbol, bool with_parameters);
