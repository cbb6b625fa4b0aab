#include "report/counts_figures.h"

#include "base/clock.h"

#include <math.h>

#define CACHE_RESULT_MISS (PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

double count_value(const struct counts *counts, const struct count *row)
{
	return row->counted ? row->value * counts->events[row->event].scale : NAN;
}

double count_running_percent(const struct count *row)
{
	return row->running_ns < row->enabled_ns ? 100 * row->running_ns / row->enabled_ns : 100;
}

double count_spread_percent(const struct count *row)
{
	return row->value > 0 ? 100 * row->error / row->value : 0;
}

bool count_is_estimate(const struct counts *counts, const struct count *row)
{
	const struct counted_event *event = &counts->events[row->event];
	return row->counted && row->running_ns < row->enabled_ns && !event->some_cpus &&
	       !event->snapshot;
}

// The count of the event of the same kind, modes and part that has that code, or NAN.
static double sibling(const struct counts *counts, const struct count *row, uint32_t code)
{
	const struct counted_event *own = &counts->events[row->event];
	// On a hybrid machine the upper half names the PMU.
	uint64_t config = (own->config & ~(uint64_t)UINT32_MAX) | code;
	vec_for(other, &counts->rows) {
		const struct counted_event *event = &counts->events[other->event];
		if (other->counted && event->type == own->type && event->config == config &&
		    event->excluded_levels == own->excluded_levels &&
		    event->some_cpus == own->some_cpus && !strcmp(other->part, row->part))
			return other->value;
	}
	return NAN;
}

static struct remark hardware_remark(const struct counts *counts, const struct count *row)
{
	static const struct {
		uint32_t part, whole;
		double factor;
		const char *words;
	} ratios[] = {
		{PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, 1, "insn per cycle"},
		{PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 100,
		 "% of all branches"},
		{PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, 100,
		 "% of all cache refs"},
		{PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, PERF_COUNT_HW_CPU_CYCLES, 100,
		 "% of all cycles"},
		{PERF_COUNT_HW_STALLED_CYCLES_BACKEND, PERF_COUNT_HW_CPU_CYCLES, 100,
		 "% of all cycles"},
	};
	const struct counted_event *event = &counts->events[row->event];
	uint32_t code = (uint32_t)event->config;
	if (event->type == PERF_TYPE_HW_CACHE && code & CACHE_RESULT_MISS)
		return (struct remark){100 * row->value /
					       sibling(counts, row, code ^ CACHE_RESULT_MISS),
				       "% of all accesses"};
	for (size_t i = 0; event->type == PERF_TYPE_HARDWARE && i < ARRAY_LEN(ratios); i++) {
		if (ratios[i].part == code)
			return (struct remark){ratios[i].factor * row->value /
						       sibling(counts, row, ratios[i].whole),
					       ratios[i].words};
	}
	return (struct remark){NAN, NULL};
}

// For each second of the clock that was counted beside it.
static struct remark rate_remark(const struct counts *counts, const struct count *row)
{
	static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
	double rate = NAN;
	vec_for(other, &counts->rows) {
		const struct counted_event *event = &counts->events[other->event];
		if (event->is_clock && !event->some_cpus && !strcmp(other->part, row->part)) {
			rate = row->value * NS_PER_S / count_value(counts, other);
			break;
		}
	}
	const struct counted_event *event = &counts->events[row->event];
	if (event->type == PERF_TYPE_HARDWARE &&
	    (uint32_t)event->config == PERF_COUNT_HW_CPU_CYCLES)
		return (struct remark){rate / NS_PER_S, "GHz"};
	size_t unit = 0;
	for (; rate >= 1000 && unit + 1 < ARRAY_LEN(units); unit++)
		rate /= 1000;
	return (struct remark){rate, units[unit]};
}

struct remark count_remark(const struct counts *counts, const struct count *row)
{
	const struct counted_event *event = &counts->events[row->event];
	if (!row->counted || event->unit || event->scale != 1 || event->snapshot)
		return (struct remark){};
	struct remark remark =
		event->is_clock ? (struct remark){row->value / counts->elapsed_ns, "CPUs utilized"}
				: hardware_remark(counts, row);
	if (!isfinite(remark.value) && !event->is_clock)
		remark = rate_remark(counts, row);
	return isfinite(remark.value) ? remark : (struct remark){};
}

// Adds the metric's value in one part, or with "" in all. False if an operand has no row there.
static bool evaluate_in(const struct counts *counts, const struct metric *metric, const char *part,
			struct metric_values *values)
{
	AUTO_FREE double *sums = mem_alloc(counts->event_count, sizeof(*sums));
	AUTO_FREE bool *present = mem_alloc(counts->event_count, sizeof(*present));
	vec_for(row, &counts->rows) {
		if (*part && strcmp(row->part, part) != 0)
			continue;
		sums[row->event] += count_value(counts, row);
		present[row->event] = true;
	}
	for (size_t i = 0; *part && i < counts->event_count; i++) {
		if (!present[i] && metric_uses(metric->program, i))
			return false;
	}
	vec_push(values, (struct metric_value){
				 metric->name, part,
				 metric_evaluate(metric->program, sums, counts->event_count)});
	return true;
}

struct metric_values counts_evaluate(const struct counts *counts, const struct metric_list *metrics)
{
	struct metric_values values = {};
	vec_for(metric, metrics) {
		size_t operand = 0;
		while (operand < counts->event_count && !metric_uses(metric->program, operand))
			operand++;
		bool shown = false;
		vec_for(row, &counts->rows) {
			if (row->event == operand)
				shown |= evaluate_in(counts, metric, row->part, &values);
		}
		if (!shown)
			evaluate_in(counts, metric, "", &values);
	}
	return values;
}
