// The layouts that the installed Go does not write.
#include "base/go_table.h"

#include "base/buffer.h"

#include <criterion/criterion.h>

#define TEXT 0x401000

// Two functions, of 0x20 and 0x40 bytes.
static void build_table(struct buffer *out, uint32_t magic, uint64_t text_in_header)
{
	bool is_old = magic == 0xfffffffa;
	size_t field = is_old ? 8 : 4, names_at = is_old ? 64 : 72;
	static const char names[16] = "main.a\0main.b";
	buffer_add_uint(out, magic, 4);
	buffer_add(out, "\0\0\1\10", 4);
	buffer_add_uint(out, 2, 8);
	buffer_add_uint(out, 0, 8);
	if (!is_old)
		buffer_add_uint(out, text_in_header, 8);
	for (int i = 0; i < 5; i++)
		buffer_add_uint(out, names_at + (i ? sizeof(names) : 0), 8);
	buffer_add(out, names, sizeof(names));

	uint64_t base = is_old ? TEXT : 0;
	for (uint64_t i = 0; i < 2; i++) {
		buffer_add_uint(out, base + 0x20 * i, field);
		buffer_add_uint(out, 5 * field + i * (field + 4), field);
	}
	buffer_add_uint(out, base + 0x60, field);
	for (uint64_t i = 0; i < 2; i++) {
		buffer_add_uint(out, base + 0x20 * i, field);
		buffer_add_uint(out, 7 * i, 4);
	}
}

static void check_layout(uint32_t magic, uint64_t text_in_header, uint64_t text_in_module)
{
	AUTO_BUFFER bytes = {};
	build_table(&bytes, magic, text_in_header);
	CLEANUP(go_table_free) struct go_table table = {};
	for (size_t size = 0; size < bytes.len; size++)
		cr_assert(!go_table_parse(cursor_over(bytes.items, size), text_in_module, &table));
	cr_assert(go_table_parse(cursor_over(bytes.items, bytes.len), text_in_module, &table));
	cr_assert_eq(table.functions.len, 2);
	const struct go_function *last = &vec_last(&table.functions);
	cr_assert(last->address == TEXT + 0x20 && last->size == 0x40);
	cr_assert_str_eq(bytes.items + last->name, "main.b");
}

Test(go_table, reads_each_layout_whole_or_not_at_all)
{
	check_layout(0xfffffffa, 0, 0);
	check_layout(0xfffffff0, TEXT, 0);
	check_layout(0xfffffff1, TEXT, 0);
	check_layout(0xfffffff1, 0, TEXT);
}
