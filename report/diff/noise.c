#include "report/diff/noise.h"

#include <math.h>

// The chance that sampling alone marks any row of a table.
#define FALSE_ALARMS 0.01

// Runs of one program also differ in layout, caches and clock speed, and with enough samples that
// would always show. So a change must exceed these factors beyond doubt.
#define SHARE_DRIFT 1.1
#define COST_DRIFT 1.2

static double surprise(double seen, double expected)
{
	return seen > 0 ? seen * log(seen / expected) : 0;
}

// The log-likelihood ratio against both counts having one rate.
static double evidence(double count_a, double exposure_a, double count_b, double exposure_b)
{
	double rate = (count_a + count_b) / (exposure_a + exposure_b);
	return surprise(count_a, rate * exposure_a) + surprise(count_b, rate * exposure_b);
}

// By Chernoff's bound, evidence e arises by chance at most exp(-e) of the time in each direction.
// Unlike a normal approximation, that holds for a handful of samples too.
static bool convinces(double found, size_t rows)
{
	return found > log(2 * (double)rows / FALSE_ALARMS);
}

bool share_differs(struct measurement a, struct measurement b, size_t rows)
{
	if (a.whole <= 0 || b.whole <= 0)
		return false;
	bool rose = b.part / b.whole > a.part / a.whole;
	struct measurement low = rose ? a : b, high = rose ? b : a;
	// The drift applies to the odds, so that a share near 100% can still change.
	double low_share = low.part * SHARE_DRIFT / (low.whole + low.part * (SHARE_DRIFT - 1));
	double high_share = high.part / high.whole;
	double low_count = low.whole / low.grain, high_count = high.whole / high.grain;
	double in = evidence(low_share * low_count, low_count, high_share * high_count, high_count);
	double out = evidence((1 - low_share) * low_count, low_count, (1 - high_share) * high_count,
			      high_count);
	return high_share > low_share && convinces(in + out, rows);
}

bool cost_differs(struct measurement a, struct measurement b, size_t rows)
{
	struct measurement low = b.part > a.part ? a : b, high = b.part > a.part ? b : a;
	return high.part > low.part * COST_DRIFT &&
	       convinces(evidence(low.part / low.grain, 1 / low.grain, high.part / high.grain,
				  COST_DRIFT / high.grain),
			 rows);
}
