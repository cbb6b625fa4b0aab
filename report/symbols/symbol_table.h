// Functions sorted by offset, and the one rule that picks among aliases. A large string table
// stays on disk and a name is read when first asked for, so a symbol costs 16 bytes.
#pragma once
#include "base/buffer.h"
#include "base/string_pool.h"

#define MAX_SYMBOL_LENGTH 16384 // Longer names are cut.

enum symbol_flag {
	SYMBOL_EXPORTED = 1,
	SYMBOL_WEAK = 2,
	SYMBOL_RESOLVER = 4, // An IFUNC: the code that picks the function of this name.
	SYMBOL_UNSIZED = 8,  // Covers nothing until measured; `size` is the most it could be.
	SYMBOL_NESTED = 16,  // Starts inside an earlier one. Set by sorting.
};

struct symbol {
	uint32_t start, size;
	uint32_t name;	  // A position in the strings.
	uint16_t strings; // As returned by symbol_table_add_strings().
	uint16_t flags;
};

struct string_source {
	struct buffer text; // The content, unless `fd` is open.
	int fd;
	uint64_t position, size, modified_ns;
};

DEFINE_TABLE(chosen_names, uint32_t, const char *)

// Zeroed means empty.
struct symbol_table {
	VEC(struct symbol) symbols;
	VEC(struct string_source) sources;
	struct chosen_names chosen;
	struct string_pool names;
};

// Takes the buffer's content.
uint16_t symbol_table_add_strings(struct symbol_table *table, struct buffer *text);
// Strings that lie in a file. `fd` is borrowed for the call.
uint16_t symbol_table_add_file_strings(struct symbol_table *table, int fd, uint64_t position,
				       uint64_t size);
// Call after changing `symbols` and before looking up.
void symbol_table_sort(struct symbol_table *table);
void symbol_table_free(struct symbol_table *table);

struct function {
	const char *name; // Without its @VERSION. Lasts as long as the table.
	uint64_t start, size;
};

// The last symbol that starts at or before `offset`, or NULL.
const struct symbol *symbol_table_below(const struct symbol_table *table, uint64_t offset);
// The innermost function that covers `offset`.
bool symbol_table_find(struct symbol_table *table, uint64_t offset, struct function *ret);
// The name of the IFUNC whose resolver starts at `offset`, or NULL.
const char *symbol_table_resolved_by(struct symbol_table *table, uint64_t offset);

// Whether the first of two names for one function is the one that people know it by.
bool alias_is_better(const char *name, unsigned flags, const char *other, unsigned other_flags);
