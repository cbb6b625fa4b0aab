// The machine that prec runs on.
#pragma once
#include <elf.h>

#if defined(__x86_64__)
#define NATIVE_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define NATIVE_MACHINE EM_AARCH64
#else
#error "prec runs on x86-64 and arm64"
#endif

// "" if the kernel does not say. The caller frees it.
char *machine_cpu_model(void);

// The CPU's nominal speed, or a typical one if the kernel does not say.
double machine_gigahertz(void);
