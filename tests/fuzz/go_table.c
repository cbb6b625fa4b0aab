// Go's table of functions.
#include "base/go_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(go_table_free) struct go_table table = {};
	if (go_table_parse(cursor_over(data, size), 0x1000, &table) != (table.functions.len > 0))
		abort();
	vec_for(function, &table.functions) {
		struct go_frame frame;
		if (function->name >= size ||
		    (go_table_frame(&table, function->address + function->size / 2, &frame) &&
		     strlen(frame.name) >= size))
			abort();
	}
	return 0;
}
