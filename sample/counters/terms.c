#include "sample/counters/terms.h"

#include "sample/counters/open.h"

bool event_inherits(const struct event *leader, const struct site *site)
{
	return site->kind != TARGET_CPUS && !leader->cpu_wide &&
	       (leader->inherit ? leader->inherit == CHOICE_YES : !site->target->no_inherit);
}

static struct error *differs_from_leader(const struct event *event, const struct event *leader,
					 const char *term)
{
	return error_hint(
		error_new(
			"%s: the term %s cannot hold for one member of a group: all follow its leader",
			event->requested, term),
		"put it on %s, or take the event out of the group", leader->name);
}

struct error *check_scope_terms(const struct event *event, const struct event *leader,
				const struct site *site)
{
	if (event->cpu != ANY_CPU && event->cpu != leader->cpu)
		return differs_from_leader(event, leader, "cpu");
	if (!event->inherit)
		return NULL;
	bool wanted = event->inherit == CHOICE_YES;
	if (site->kind == TARGET_CPUS || leader->cpu_wide)
		return wanted ? NULL
			      : error_hint(
					error_new(
						"%s: the term no-inherit is about a task's children, and here every task is measured",
						event->requested),
					"leave it out");
	if (wanted != event_inherits(leader, site))
		return differs_from_leader(event, leader, wanted ? "inherit" : "no-inherit");
	return NULL;
}

struct error *check_metric_ids(const struct event_list *events, const struct metric_list *metrics)
{
	for (size_t i = 0; i < events->len; i++) {
		const struct event *event = &events->items[i];
		bool idle = event->metric_id;
		vec_for(metric, metrics)
			idle = idle && !metric_uses(metric->program, i);
		if (idle)
			return error_hint(
				error_new(
					"%s: the term metric-id is a tag for metrics, and no metric reads this event",
					event->requested),
				"add one, as in -M 'twice=2 * %s', or label the event with name=",
				event->metric_id);
	}
	return NULL;
}

struct error *event_first_cpu(const struct event *event, const struct cpu_list *cpus, int *ret)
{
	vec_for(cpu, cpus) {
		*ret = *cpu;
		if (event_runs_on(event, *cpu))
			return NULL;
	}
	return error_hint(
		error_new("%s is not available on any of the CPUs measured", event->requested),
		"check its cpu= term and -C");
}
