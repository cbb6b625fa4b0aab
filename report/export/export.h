// The formats of `prec export`. Each is a file that defines `export_NAME`, and a line below.
#pragma once
#include "report/profile.h"

#include <stdio.h>

struct export_format {
	const char *name, *summary;
	unsigned needs; // To load the profile with.
	bool binary;	// Not for a terminal.
	// A failed write may be left in the file's error flag.
	MUST_USE struct error *(*write)(const struct profile *profile, FILE *file,
					const struct notices *notices);
};

// clang-format off
#define EXPORT_FORMATS(X) \
	X(folded) \
	X(pprof) \
	X(speedscope) \
	X(firefox) \
	X(perf) \
	/* end */
// clang-format on

#define DECLARE_EXPORT_FORMAT(name) extern const struct export_format export_##name;
EXPORT_FORMATS(DECLARE_EXPORT_FORMAT)

// Ends with NULL.
extern const struct export_format *const export_formats[];

MUST_USE struct error *export_format_find(const char *name, const struct export_format **ret);

// For a view that holds one event: profile_main_event(), with a notice if others are left out.
uint32_t export_choose_event(const struct profile *profile, const struct notices *notices);

// When the first of the profile's `samples` was taken, since 1970; 0 if that is not known.
uint64_t export_real_start_ns(const struct profile *profile);
