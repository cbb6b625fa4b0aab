// The counts of `prec stat` as one line of JSON.
#pragma once
#include "report/counts.h"

void counts_add_json(struct buffer *out, const struct counts_view *view,
		     const struct counts *counts);
