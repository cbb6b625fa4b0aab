#include "report/counts_json.h"

#include "report/counts_figures.h"
#include "report/json.h"

#include <math.h>

// Whole numbers keep all their digits.
static void put_amount(struct buffer *out, const char *key, double value)
{
	if (value >= 0 && value < 0x1p64 && value == floor(value))
		json_put_count(out, key, (uint64_t)value);
	else
		json_put_real(out, key, value);
}

static void put_name(struct buffer *out, const char *name, const char *part)
{
	json_put_string(out, "name", name);
	if (starts_with(part, "CPU"))
		json_put_int(out, "cpu", strtol(part + strlen("CPU"), NULL, 10));
	else if (*part)
		json_put_string(out, "core", part);
}

static void put_row(struct buffer *out, const struct counts_view *view, const struct counts *counts,
		    const struct count *row)
{
	const struct counted_event *event = &counts->events[row->event];
	json_open(out, NULL, '{');
	put_name(out, event->name, row->part);
	put_amount(out, "count", count_value(counts, row));
	if (event->unit || event->is_clock)
		json_put_string(out, "unit", event->unit ?: "ns");
	json_put_bool(out, "supported", event->supported);
	if (event->supported) {
		if (event->scale != 1)
			put_amount(out, "raw", row->counted ? row->value : NAN);
		put_amount(out, "enabled_ns", round(row->enabled_ns));
		put_amount(out, "running_ns", round(row->running_ns));
		json_put_bool(out, "multiplexed", count_is_estimate(counts, row));
		json_put_bool(out, "kernel_denied", event->kernel_denied);
	}
	if (view->repeated && row->counted)
		json_put_real(out, "spread_percent", count_spread_percent(row));
	json_close(out, '}');
}

void counts_add_json(struct buffer *out, const struct counts_view *view,
		     const struct counts *counts)
{
	json_open(out, NULL, '{');
	json_open(out, "events", '[');
	vec_for(row, &counts->rows)
		put_row(out, view, counts, row);
	json_close(out, ']');
	json_open(out, "metrics", '[');
	AUTO_FREE_VEC struct metric_values metrics = counts_evaluate(counts, view->metrics);
	vec_for(metric, &metrics) {
		json_open(out, NULL, '{');
		put_name(out, metric->name, metric->part);
		json_put_real(out, "value", metric->value);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_put_real(out, "elapsed", counts->elapsed_ns / NS_PER_S);
	if (view->intervals) {
		json_put_real(out, "time", (double)counts->end_ns / NS_PER_S);
	} else if (counts->user_ns + counts->system_ns > 0) {
		json_put_real(out, "user", counts->user_ns / NS_PER_S);
		json_put_real(out, "system", counts->system_ns / NS_PER_S);
	}
	if (view->repeated) {
		json_put_count(out, "runs", counts->runs);
		json_put_real(out, "elapsed_error", counts->elapsed_error_ns / NS_PER_S);
	}
	if (counts->missed_cpus.len) {
		json_open(out, "missed_cpus", '[');
		vec_for(cpu, &counts->missed_cpus)
			json_put_count(out, NULL, (uint64_t)*cpu);
		json_close(out, ']');
	}
	buffer_add_text(out, "}\n");
}
