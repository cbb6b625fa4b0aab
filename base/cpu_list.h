// Sets of CPUs, written as in sysfs and on the command line: "0-3,8".
#pragma once
#include "base/error.h"
#include "base/vec.h"

#define MAX_CPUS 8192

// Rising, without repeats. Zeroed means empty.
struct cpu_list {
	int *items;
	size_t len, capacity;
};

// Replaces the list. Blank text gives an empty one.
MUST_USE struct error *cpu_list_parse(const char *text, struct cpu_list *list);
bool cpu_list_has(const struct cpu_list *list, int cpu);
void cpu_list_free(struct cpu_list *list);
