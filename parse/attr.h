// perf_event_attr as numbered bits, and the formats by which a PMU names some of them.
#pragma once
#include "parse/event.h"

struct attr_field {
	const char *name;
	uint16_t offset, width; // In bits, from the start of the structure.
};

// Every integer member, by rising offset, then a row without a name. Of the members of a union,
// the one in common use comes first.
extern const struct attr_field attr_fields[];

const struct attr_field *attr_field_find(const char *name);
uint64_t attr_field_get(const union event_attr *attr, const struct attr_field *field);

// Reads "FIELD:RANGES" into a mask of the bits that it lists. False if it makes no sense.
bool format_parse(const char *text, union event_attr *mask);
uint64_t format_largest(const union event_attr *mask);
// ORs the value in, its lowest bit going to the lowest bit of the mask.
void format_deposit(union event_attr *attr, const union event_attr *mask, uint64_t value);
uint64_t format_extract(const union event_attr *attr, const union event_attr *mask);
void format_clear(union event_attr *attr, const union event_attr *mask);
