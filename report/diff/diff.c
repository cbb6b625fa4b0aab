#include "report/diff/diff.h"

#include "report/diff/noise.h"
#include "report/intern.h"

#include <math.h>

// Fills one side of a table.
struct filler {
	const struct matching *matching;
	enum side side;
	struct diff_table *table;
	uint32_t *function_rows;
};

static void add_to_row(const struct filler *filler, uint32_t frame, const struct tally *tally,
		       double squares)
{
	const struct matching *matching = filler->matching;
	struct diff_table *table = filler->table;
	enum side side = filler->side;
	uint32_t place = frame_outer_place(matching->profiles[side], frame);
	uint32_t function = matching->place_functions[side][place];
	if (!matching->profiles[side]->places.items[place].passes)
		return;
	if (filler->function_rows[function] == NO_ID) {
		filler->function_rows[function] = (uint32_t)table->rows.len;
		vec_push(&table->rows,
			 (struct diff_row){.function = &matching->functions.items[function]});
	}
	struct diff_row *row = &table->rows.items[filler->function_rows[function]];
	if (TAKE_AS(row->last_tally, tally) == tally)
		return;
	weight_add(&row->sums[side].weight, tally->weight);
	row->sums[side].squares += squares;
	row->percents[side] =
		percent_of(row->sums[side].weight.period, table->events[side]->unfiltered.period);
}

static void add_side(const struct filler *filler, const double *squares, bool children)
{
	const struct profile *profile = filler->matching->profiles[filler->side];
	const struct profile_node *nodes = profile->nodes.items;
	struct diff_sum *sampled = &filler->table->sampled[filler->side];
	vec_for(tally, &filler->table->events[filler->side]->tallies) {
		add_to_row(filler, tally->frame, tally, *squares);
		for (uint32_t id = tally->callers; children && id >= STACK_ENDS;
		     id = nodes[id].parent)
			add_to_row(filler, nodes[id].frame, tally, *squares);
		if (frame_file(profile, tally->frame)->kind != CODE_OFF_CPU) {
			weight_add(&sampled->weight, tally->weight);
			sampled->squares += *squares;
		}
		squares++;
	}
}

// For each event and each of its tallies, the sum of the squares of the periods.
static double **sum_squares(const struct profile *profile)
{
	double **squares = mem_alloc(profile->events.len + 1, sizeof(*squares));
	for (size_t id = 0; id < profile->events.len; id++)
		squares[id] = mem_alloc(profile->events.items[id].tallies.len + 1, sizeof(double));
	vec_for(sample, &profile->samples)
		squares[sample->event][sample->tally] +=
			(double)sample->period * (double)sample->period;
	return squares;
}

// Samples of unequal periods tell less than their number suggests: they are worth as much as equal
// ones of this period.
static double grain_of(struct diff_sum sum)
{
	return sum.weight.period ? sum.squares / (double)sum.weight.period : 1;
}

// The mean, unless it is a clock's and waits have raised it above the period that was asked for.
static double usual_period(const struct profile_event *event)
{
	const struct trace_event *about = &event->about;
	double mean = (double)event->unfiltered.period / (double)MAX(event->unfiltered.samples, 1);
	double asked = (double)event_interval_ns(about);
	return about->flags & EVENT_NANOSECONDS && asked > 0 ? fmin(mean, asked) : mean;
}

static void judge_rows(struct diff_table *table)
{
	double grains[SIDES];
	// Filters may leave a side no samples to tell its grain by.
	for (enum side side = SIDE_OLD; side < SIDES; side++)
		grains[side] =
			fmax(grain_of(table->sampled[side]), usual_period(table->events[side]));
	vec_for(row, &table->rows) {
		// Heavy samples that one run happened to catch, the other may have missed.
		double coarser = fmax(1, fmax(grain_of(row->sums[SIDE_OLD]) / grains[SIDE_OLD],
					      grain_of(row->sums[SIDE_NEW]) / grains[SIDE_NEW]));
		struct measurement runs[SIDES];
		for (enum side side = SIDE_OLD; side < SIDES; side++)
			runs[side] =
				(struct measurement){(double)row->sums[side].weight.period,
						     (double)table->events[side]->unfiltered.period,
						     grains[side] * coarser};
		row->significant = share_differs(runs[SIDE_OLD], runs[SIDE_NEW], table->rows.len);
		row->cost_significant =
			cost_differs(runs[SIDE_OLD], runs[SIDE_NEW], table->rows.len);
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;
	return COMPARE(b->significant, a->significant)
		       ?: COMPARE(fabs(share_change(b)), fabs(share_change(a)))
		       ?: COMPARE(b->percents[SIDE_NEW], a->percents[SIDE_NEW])
		       ?: COMPARE(a->function, b->function);
}

struct diff *diff_new(const struct matching *matching, bool children)
{
	struct diff *diff = NEW(struct diff);
	diff->matching = matching;
	double **squares[SIDES] = {sum_squares(matching->profiles[SIDE_OLD]),
				   sum_squares(matching->profiles[SIDE_NEW])};
	AUTO_FREE uint32_t *function_rows =
		mem_filled(matching->functions.len, sizeof(uint32_t), 0xff); // NO_ID.
	vec_for(pair, &matching->events) {
		struct diff_table table = {};
		for (enum side side = SIDE_OLD; side < SIDES; side++) {
			table.events[side] = matched_event(matching, *pair, side);
			add_side(&(struct filler){matching, side, &table, function_rows},
				 squares[side][pair->ids[side]], children);
		}
		vec_for(row, &table.rows)
			function_rows[row->function - matching->functions.items] = NO_ID;
		judge_rows(&table);
		vec_sort(&table.rows, compare_rows);
		vec_push(&diff->tables, table);
	}
	for (enum side side = SIDE_OLD; side < SIDES; side++) {
		for (double **event = squares[side]; *event; event++)
			free(*event);
		free(squares[side]);
	}
	return diff;
}

void diff_free(struct diff *diff)
{
	vec_for(table, &diff->tables)
		vec_free(&table->rows);
	vec_free(&diff->tables);
	free(diff);
}

struct error *diff_measure_parse(const char *text, enum diff_measure *ret)
{
	static const char *const names[] = {
		[MEASURE_BOTH] = "both", [MEASURE_SHARE] = "share", [MEASURE_COST] = "cost"};
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		if (!strcasecmp(text, names[i])) {
			*ret = (enum diff_measure)i;
			return NULL;
		}
	}
	return error_new("'%s' is none of share, cost and both", text);
}

static bool check_row(const struct diff_table *table, const struct diff_row *row,
		      enum diff_measure measure, double percent, const struct notices *notices)
{
	const char *name = row->function->name, *event = table->events[SIDE_NEW]->about.name;
	bool costs_more = row->cost_significant && cost_change(row) > 0;
	if (measure == MEASURE_COST) {
		double rise =
			100 * cost_change(row) / (double)table->events[SIDE_OLD]->unfiltered.period;
		if (costs_more && rise > percent)
			notice(notices, "the cost of %s rose by %.2f%% of the old total of '%s'",
			       name, rise, event);
		return costs_more && rise > percent;
	}
	if (!row->significant || share_change(row) <= percent)
		return false;
	bool fails = costs_more || measure == MEASURE_SHARE;
	notice(notices, "%s rose from %.2f%% to %.2f%% of '%s'%s", name, row->percents[SIDE_OLD],
	       row->percents[SIDE_NEW], event,
	       fails ? "" : ", but its cost did not; --fail-on share would count it");
	return fails;
}

struct error *diff_check(const struct diff *diff, enum diff_measure measure, double percent,
			 const struct notices *notices)
{
	size_t failures = 0;
	bool judged = false;
	vec_for(table, &diff->tables) {
		if (!table->rows.len || !table->events[SIDE_OLD]->unfiltered.period ||
		    !table->events[SIDE_NEW]->unfiltered.period)
			continue;
		judged = true;
		vec_for(row, &table->rows)
			failures += check_row(table, row, measure, percent, notices);
	}
	if (!judged)
		return error_new("--fail-above has no samples to compare");
	if (failures)
		return error_new("%zu function%s rose by more than %g%%", failures,
				 failures == 1 ? "" : "s", percent);
	return NULL;
}
