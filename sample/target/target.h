// What the user asked to have measured, and for how long.
#pragma once
#include "base/cpu_list.h"
#include "sample/procfs.h"

// Zeroed means nothing.
struct target {
	struct id_list pids, tids;
	bool all_cpus;
	struct cpu_list cpus;
	const char *cgroup;
	// NULL-terminated, or NULL. Beside any of the above it only sets the duration.
	char **command;

	bool no_inherit;
	uint64_t delay_ns, duration_ns; // A duration of 0 has no end.
};

enum target_kind {
	TARGET_COMMAND,
	TARGET_TASKS,
	TARGET_CPUS,
};

enum target_kind target_kind(const struct target *target);

// Refuses no target at all, and targets that exclude each other.
MUST_USE struct error *target_check(const struct target *target);

// In words. The caller frees it.
char *target_describe(const struct target *target);
void target_free(struct target *target);

MUST_USE struct error *cpus_online(struct cpu_list *cpus);
MUST_USE struct error *cpus_present(struct cpu_list *cpus);

// The online CPUs among those asked for; for tasks, every CPU that they might come to run on.
MUST_USE struct error *target_cpus(const struct target *target, const struct notices *notices,
				   struct cpu_list *cpus);

// Gives -1 if the target has no cgroup.
MUST_USE struct error *target_open_cgroup(const struct target *target, int *fd);

// NULL-terminated words as a shell would take them. The caller frees it.
char *quote_words(char *const *words);
