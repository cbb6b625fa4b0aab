// Names functions while recording: ELF files, the kernel and JIT code. Never uses the network.
#pragma once
#include "mmap/code_file.h"

// Loads nothing until a name is asked for. `symfs`, which may be NULL, is one more root under
// which debug files are sought.
struct namer *namer_new(const char *symfs);
// After every file is forgotten.
void namer_free(struct namer *namer);
DEFINE_AUTO(namer)
