// DWARF line tables.
#include "report/symbols/dwarf/lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor bytes = cursor_over(data, size);
	CLEANUP(line_table_free) struct line_table table = {};
	line_table_read(&table, &(struct line_sections){bytes, bytes, bytes}, 0, "/build",
			(struct code_range){0, UINT64_MAX});
	vec_for(sequence, &table.sequences) {
		const struct line_row *row = line_table_row(&table, sequence->end - 1);
		const char *path = row ? line_table_path(&table, row->file) : NULL;
		if ((row && row->address >= sequence->end) || (path && !*path))
			abort();
	}
	return 0;
}
