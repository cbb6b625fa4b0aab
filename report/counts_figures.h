// What is worked out from counts, whichever way they are printed.
#pragma once
#include "report/counts.h"

// In the event's unit; NAN if it was not counted.
double count_value(const struct counts *counts, const struct count *row);
// The share of its time for which the event was on the PMU.
double count_running_percent(const struct count *row);
// The standard error, as a share of the mean.
double count_spread_percent(const struct count *row);
// Whether the value is an estimate from a part of the time.
bool count_is_estimate(const struct counts *counts, const struct count *row);

// A ratio that helps to read a count, such as "0.98 CPUs utilized".
struct remark {
	double value;
	const char *words; // NULL if there is nothing to say.
};

struct remark count_remark(const struct counts *counts, const struct count *row);

struct metric_value {
	const char *name, *part;
	double value; // NAN if there is none.
};

struct metric_values {
	struct metric_value *items;
	size_t len, capacity;
};

// Each metric for each part of the machine that has all of its operands, or else for the whole.
struct metric_values counts_evaluate(const struct counts *counts,
				     const struct metric_list *metrics);
