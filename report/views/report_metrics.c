// Derived metrics, as a value for each row.
#include "parse/metric.h"
#include "report/views/report.h"

struct error *profile_add_metric(struct profile *profile, const char *text)
{
	CLEANUP(event_list_free) struct event_list operands = {};
	CLEANUP(metric_list_free) struct metric_list parsed = {};
	// As labels, the recorded names mean the same on a machine that lacks those events.
	vec_for(event, &profile->events)
		vec_push(&operands, (struct event){.attr.fields.type = UINT32_MAX,
						   .name = str_copy(event->about.name),
						   .labelled = true,
						   .leader = NO_LEADER});
	TRY(metric_list_parse(&parsed, text, &operands));
	AUTO_FREE uint32_t *events = mem_alloc(operands.len + 1, sizeof(*events));
	for (uint32_t i = 0; i < operands.len; i++) {
		events[i] = i;
		if (i >= profile->events.len)
			TRY(profile_find_event(profile, operands.items[i].name, &events[i]));
	}
	struct profile_metric metric = {string_pool_keep(&profile->strings, parsed.items->name),
					string_pool_keep(&profile->strings, parsed.items->program),
					TAKE(events), operands.len};
	vec_for(known, &profile->metrics) {
		if (known->name == metric.name) {
			free(known->events);
			*known = metric;
			return NULL;
		}
	}
	vec_push(&profile->metrics, metric);
	return NULL;
}

bool metric_reads_event(const struct profile_metric *metric, uint32_t event)
{
	for (size_t i = 0; i < metric->event_count; i++) {
		if (metric->events[i] == event && metric_uses(metric->program, i))
			return true;
	}
	return false;
}

double report_metric(struct report *report, const struct profile_metric *metric,
		     const struct row *row)
{
	AUTO_FREE double *counts = mem_alloc(metric->event_count + 1, sizeof(*counts));
	for (size_t i = 0; i < metric->event_count; i++) {
		const struct histogram *histogram = report_histogram(report, metric->events[i]);
		const struct row *same = row ? histogram_find(histogram, row->key) : NULL;
		counts[i] = (double)(same ? same->total.period : row ? 0 : histogram->sum.period);
	}
	return metric_evaluate(metric->program, counts, metric->event_count);
}
