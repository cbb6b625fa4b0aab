// The names that mean the same on every machine: hardware, software and cache events, raw codes.
#pragma once
#include "base/text.h"
#include "parse/folder.h"

struct generic_event {
	const char *name;
	const char *other_name; // Or NULL.
	uint32_t type;
	uint64_t config;
};

// The hardware and software events, then a row without a name.
extern const struct generic_event generic_events[];

// Finds a hardware, software or cache name. For the last, the names in `ret` are NULL.
bool generic_find(const char *word, struct generic_event *ret);
// For a cache event that is well spelled but does not exist: why. Otherwise NULL.
struct error *cache_refusal(const char *word);
// The usual spelling of each cache event.
struct name_list cache_event_names(void);

// Whether the word is the prefix and 1 to 16 hex digits.
bool raw_code(const char *word, const char *prefix, uint64_t *ret);
