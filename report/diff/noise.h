// Whether two runs differ by more than chance. docs/diff.md explains the test.
#pragma once
#include <stdbool.h>
#include <stddef.h>

// What one run measured of one row, as periods.
struct measurement {
	double part, whole;
	double grain; // What one independent sample stands for; above 0.
};

// `rows` is how many are being compared, each of which is a chance of a false alarm.
bool share_differs(struct measurement a, struct measurement b, size_t rows);
bool cost_differs(struct measurement a, struct measurement b, size_t rows);
