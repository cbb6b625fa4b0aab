// The table that Go's runtime keeps for its own stack traces, which survives stripping: functions,
// their names and their frame sizes. Reads the layouts of Go 1.16 and later.
#pragma once
#include "base/cursor.h"
#include "base/image.h"

struct go_function {
	uint64_t address, size;
	uint32_t name, details; // Positions in the table.
};

// Zeroed means empty.
struct go_table {
	VEC(struct go_function) functions; // By address.
	struct cursor bytes;		   // Borrowed.
	uint64_t file_offset;		   // Of `bytes`.
	uint64_t value_tables;		   // A position in the table.
	uint8_t instruction_size;
	bool has_first_lines; // From Go 1.20 on.
};

// False, with an empty table, for any but a Go program. `binary` holds the bytes.
bool go_table_read(const struct image *binary, struct go_table *table);

// `bytes` start with the table's header. `text_start` serves where the header has none; it may be
// 0. Leaves the table empty and returns false unless all its functions are consistent.
bool go_table_parse(struct cursor bytes, uint64_t text_start, struct go_table *table);

void go_table_free(struct go_table *table);

struct go_frame {
	const char *name;
	int32_t depth;	     // How far the stack pointer is below where it was on entry.
	bool is_outermost;   // Go 1.16 gives neither of these.
	bool switches_stack; // So `depth` may not lead to the caller.
};

// False if the table does not describe the instruction at that address.
bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame);
