#include "report/symbols/go_symbols.h"

#include "base/go_table.h"

void go_symbols_read(struct symbol_table *table, const struct image *binary, int fd)
{
	CLEANUP(go_table_free) struct go_table go = {};
	if (!go_table_read(binary, &go))
		return;
	uint16_t strings =
		symbol_table_add_file_strings(table, fd, go.file_offset, cursor_left(&go.bytes));
	vec_for(function, &go.functions) {
		uint64_t offset;
		if (image_address_to_offset(binary, function->address, &offset) &&
		    offset <= UINT32_MAX && function->size <= UINT32_MAX - offset)
			vec_push(&table->symbols,
				 (struct symbol){(uint32_t)offset, (uint32_t)function->size,
						 function->name, strings, SYMBOL_EXPORTED});
	}
}
