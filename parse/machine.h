// Parsing many strings without reading the same files again.
#pragma once
#include "parse/metric.h"
#include "parse/pmu.h"
#include "parse/user_names.h"

// What was read so far. Zeroed means nothing yet.
struct machine_names {
	struct pmu_set pmus;
	struct user_names user;
};

void machine_names_free(struct machine_names *machine);

// As event_list_parse, and as metric_list_parse for one metric.
MUST_USE struct error *event_list_parse_on(struct event_list *list, const struct source *source,
					   struct machine_names *machine);
MUST_USE struct error *metric_list_parse_on(struct metric_list *list, const char *text,
					    struct event_list *events,
					    struct machine_names *machine);
