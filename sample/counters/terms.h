// Checks on an event's terms that hold for counting and for sampling alike.
#pragma once
#include "parse/metric.h"
#include "sample/target/session.h"

// Whether new threads and children are followed. A group's members do as its leader does.
bool event_inherits(const struct event *leader, const struct site *site);

// Refuses cpu=, inherit and no-inherit where the target or the group would override them.
// `leader` is the event itself outside a group.
MUST_USE struct error *check_scope_terms(const struct event *event, const struct event *leader,
					 const struct site *site);

// Refuses a metric-id= on an event that no metric reads.
MUST_USE struct error *check_metric_ids(const struct event_list *events,
					const struct metric_list *metrics);

// The first of `cpus` that the event may be opened on.
MUST_USE struct error *event_first_cpu(const struct event *event, const struct cpu_list *cpus,
				       int *ret);
