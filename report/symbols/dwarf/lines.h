// One unit's line table, DWARF 2 to 5. libdw merges a table's sequences into one list, in which
// the lines of code that the linker discarded stand among real ones; here they stay apart.
#pragma once
#include "base/cursor.h"
#include "report/symbols/dwarf/spans.h"

struct line_sections {
	struct cursor line, line_str, str;
};

struct line_row {
	uint64_t address;
	uint32_t file, line;
};

struct line_file {
	const char *name;
	uint64_t folder;
	char *path; // Made when first asked for.
};

// Zeroed means empty. Names point into the sections.
struct line_table {
	const char *build_folder;
	VEC(const char *) folders;
	VEC(struct line_file) files;
	VEC(struct line_row) rows;
	VEC(uint32_t) sequence_ends; // Positions in `rows`.
	struct spans sequences;
};

// Fills an empty table with as much as is well formed. `build_folder` may be NULL.
void line_table_read(struct line_table *table, const struct line_sections *sections,
		     uint64_t offset, const char *build_folder, struct code_range code);
void line_table_free(struct line_table *table);

// Each gives NULL if the table does not know.
const struct line_row *line_table_row(const struct line_table *table, uint64_t address);
const char *line_table_path(struct line_table *table, uint64_t index);
