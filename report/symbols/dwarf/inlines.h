// The functions of one unit and the calls that were inlined into them. A function's entries are
// read when an address first falls in it.
#pragma once
#include "base/string_pool.h"
#include "report/symbols/dwarf/spans.h"

#include <elfutils/libdw.h>

struct inlined_call {
	Dwarf_Die die;
	const char *name; // NULL until inlined_call_name() is asked.
	uint32_t caller;  // The call that this one lies in, or NO_ID.
	uint32_t file, line;
};

struct unit_function {
	Dwarf_Die die;
	bool calls_read;
	struct spans calls; // The ids are positions among the unit's calls.
};

// Start from {.unit = ..., .code = ...}.
struct inline_index {
	Dwarf_Die unit;
	struct code_range code;
	enum {
		FUNCTIONS_UNREAD,
		FUNCTIONS_OUTER,
		FUNCTIONS_ALL
	} known;
	VEC(struct unit_function) functions;
	struct spans function_spans;
	VEC(struct inlined_call) calls;
};

void inline_index_free(struct inline_index *index);
// The innermost call at an address, or NO_ID.
uint32_t inline_index_find(struct inline_index *index, uint64_t address);

// Names by the entry that declares them, shared by a file's units. Zeroed means empty.
DEFINE_TABLE(declared_names, const void *, const char *)
// A scope's entries, as far as they have been needed.
struct scope_entries {
	Dwarf_Die *items;
	size_t len, capacity;
	bool whole;
};
DEFINE_TABLE(scope_table, const void *, struct scope_entries)
struct inline_names {
	struct scope_table scopes;
	struct declared_names by_entry;
	struct string_pool strings;
};

void inline_names_free(struct inline_names *names);
// Mangled if DWARF has that, else qualified. Lasts as long as `names` and the DWARF.
const char *inlined_call_name(struct inlined_call *call, struct inline_names *names);

// Adds the ranges of any entry.
void spans_add_entry(struct spans *spans, struct code_range code, Dwarf_Die *die, uint32_t id);
// NULL if the entry has no such attribute.
const char *entry_text(Dwarf_Die *die, unsigned attribute);
