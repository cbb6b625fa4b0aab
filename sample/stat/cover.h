// Gives each thread of -p and -t exactly one set of counters, while threads are born and end.
#pragma once
#include "sample/stat/tally.h"

// Where that cannot be proved, a thread is left out and never counted twice, and a notice says so.
MUST_USE struct error *cover_tasks(struct tally *tally, const struct site *site,
				   const struct notices *notices);
