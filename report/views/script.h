// Single samples as text, in the layout of `perf script`.
#pragma once
#include "report/profile.h"

#include <stdio.h>

// In the order of printing.
enum script_field {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2,
	FIELD_CPU = 1 << 3,
	FIELD_TIME = 1 << 4,
	FIELD_PERIOD = 1 << 5,
	FIELD_EVENT = 1 << 6,
	FIELD_TRACE = 1 << 7,
	FIELD_IP = 1 << 8,
	FIELD_SYM = 1 << 9,
	FIELD_SYMOFF = 1 << 10,
	FIELD_DSO = 1 << 11,
	FIELD_SRCLINE = 1 << 12,
	FIELD_BRSTACK = 1 << 13,
	FIELD_BRSTACKSYM = 1 << 14,
};

// What a sample's time counts from.
enum script_origin {
	ORIGIN_CLOCK,
	ORIGIN_FIRST,
	ORIGIN_PREVIOUS,
};

// Zeroed is the default.
struct script_options {
	unsigned added, removed; // Of each event's usual fields.
	enum script_origin origin;
	bool nanoseconds, hide_stacks, full_paths, header, header_only;
};

// Takes one -F: a list such as "comm,ip,sym", or changes such as "+pid,-dso".
MUST_USE struct error *script_parse_fields(struct script_options *options, const char *text);
// What the profile must be loaded with.
unsigned script_needs(const struct script_options *options);
// Only stacks show inlined frames, and reading debug info for a trace without any would take most
// of the time. Call this before loading and, if it gives true, script_restore_inlines() after.
bool script_put_off_inlines(struct profile_options *options);
void script_restore_inlines(struct profile *profile, const struct script_options *options);

unsigned script_fields_of(const struct script_options *options, const struct profile *profile,
			  const struct trace_event *event);

// A failed write ends it, and stays in the file's error flag.
void script_print(const struct profile *profile, const struct script_options *options, FILE *file);
