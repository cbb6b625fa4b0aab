// The PMUs that sysfs describes. Files are read when first needed, so one that makes no sense
// spoils only the events that use it.
#pragma once
#include "parse/event.h"
#include "parse/folder.h"

struct pmu_format {
	char *name;
	char *bits; // The file's text, once pmu_format_read has succeeded.
	union event_attr mask;
};

struct pmu_formats {
	struct pmu_format *items;
	size_t len, capacity;
};

struct pmu {
	char *name, *path;
	bool core; // Called "cpu", or has a `cpus` file.
	// Filled by pmu_read.
	uint32_t type;
	struct cpu_list cpus;
	bool cpu_wide;

	bool is_read, formats_listed, aliases_listed;
	struct pmu_formats formats;
	struct name_list aliases;
};

// Sorted by name. Zeroed means not loaded.
struct pmu_set {
	struct pmu *items;
	size_t len, capacity;
	size_t core_count;
	bool loaded;
};

// Lists the PMUs, unless that was done, and returns the set.
struct pmu_set *pmu_set_load(struct pmu_set *set);
void pmu_set_free(struct pmu_set *set);
struct pmu *pmu_set_find(struct pmu_set *set, const char *name);
// The PMU of that perf_event_attr.type, or NULL. PERF_TYPE_RAW also finds a lone core PMU.
struct pmu *pmu_set_find_type(struct pmu_set *set, uint32_t type);

// Whether the word is a short form of the PMU's name, or a glob that matches it.
bool pmu_matches(const struct pmu *pmu, const char *word);
MUST_USE struct error *pmu_read(struct pmu *pmu);

struct pmu_formats *pmu_formats(struct pmu *pmu);
struct pmu_format *pmu_format_find(struct pmu *pmu, const char *name);
MUST_USE struct error *pmu_format_read(const struct pmu *pmu, struct pmu_format *format);

const struct name_list *pmu_aliases(struct pmu *pmu);
// The alias's own spelling, or NULL. Letter case matters only to choose between two.
const char *pmu_alias_find(struct pmu *pmu, const char *name);
// Sets the event's scale, unit, per_package and snapshot from the files beside the alias.
MUST_USE struct error *pmu_alias_describe(const struct pmu *pmu, const char *alias,
					  struct event *event);
