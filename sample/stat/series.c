#include "sample/stat/series.h"

#include <math.h>

// Welford's method.
static void add_value(struct moments *moments, double value)
{
	double before = value - moments->mean;
	moments->mean += before / ++moments->count;
	moments->squares += before * (value - moments->mean);
}

static double standard_error(const struct moments *moments)
{
	return moments->count < 2 ? 0
				  : sqrt(moments->squares / (moments->count - 1) / moments->count);
}

static void move_mean(double *mean, double value, uint64_t runs)
{
	*mean += (value - *mean) / (double)runs;
}

void series_add(struct series *series, const struct counts *run)
{
	struct counts *mean = &series->mean;
	if (!mean->runs++) {
		mean->events = run->events;
		mean->event_count = run->event_count;
		vec_for(row, &run->rows) {
			vec_push(&mean->rows, *row);
			vec_push(&series->values, (struct moments){});
		}
	}
	for (size_t i = 0; i < mean->rows.len; i++) {
		const struct count *from = &run->rows.items[i];
		struct count *row = &mean->rows.items[i];
		struct moments *values = &series->values.items[i];
		if (from->counted)
			add_value(values, from->value);
		row->counted |= from->counted;
		row->value = values->mean;
		row->error = standard_error(values);
		move_mean(&row->enabled_ns, from->enabled_ns, mean->runs);
		move_mean(&row->running_ns, from->running_ns, mean->runs);
	}
	add_value(&series->elapsed, run->elapsed_ns);
	mean->elapsed_ns = series->elapsed.mean;
	mean->elapsed_error_ns = standard_error(&series->elapsed);
	move_mean(&mean->user_ns, run->user_ns, mean->runs);
	move_mean(&mean->system_ns, run->system_ns, mean->runs);
}

void series_free(struct series *series)
{
	vec_free(&series->mean.rows);
	vec_free(&series->values);
}
