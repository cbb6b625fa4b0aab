// The mean and spread of the counts of several runs.
#pragma once
#include "base/counts.h"

struct moments {
	double count, mean, squares;
};

// Zeroed means no run yet.
struct series {
	struct counts mean;
	struct moments elapsed;
	VEC(struct moments) values; // Of the runs in which each row was counted.
};

// Every run must have the same rows.
void series_add(struct series *series, const struct counts *run);
void series_free(struct series *series);
