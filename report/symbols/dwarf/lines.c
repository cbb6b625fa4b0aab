#include "report/symbols/dwarf/lines.h"

#include "base/bisect.h"
#include "base/buffer.h"
#include "base/text.h"

#include <dwarf.h>

struct line_header {
	const struct line_sections *sections;
	size_t offset_size;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts;
};

static const char *string_at(struct cursor section, uint64_t offset)
{
	cursor_take(&section, offset);
	return cursor_string(&section);
}

struct field {
	const char *text;
	uint64_t number;
};

static struct field read_field(struct cursor *bytes, uint64_t form,
			       const struct line_header *header)
{
	switch (form) {
	case DW_FORM_string:
		return (struct field){.text = cursor_string(bytes)};
	case DW_FORM_line_strp:
	case DW_FORM_strp:
		return (struct field){.text = string_at(form == DW_FORM_strp
								? header->sections->str
								: header->sections->line_str,
							cursor_uint(bytes, header->offset_size))};
	case DW_FORM_udata:
		return (struct field){.number = cursor_varint(bytes)};
	case DW_FORM_data1:
		return (struct field){.number = cursor_u8(bytes)};
	case DW_FORM_data2:
		return (struct field){.number = cursor_u16(bytes)};
	case DW_FORM_data4:
		return (struct field){.number = cursor_u32(bytes)};
	case DW_FORM_data8:
		return (struct field){.number = cursor_u64(bytes)};
	case DW_FORM_data16:
	case DW_FORM_block:
		cursor_take(bytes, form == DW_FORM_block ? cursor_varint(bytes) : 16);
		return (struct field){};
	default:
		cursor_fail(bytes);
		return (struct field){};
	}
}

// DWARF 5 describes the fields of folders and of files, then lists them.
static void read_described_entries(struct line_table *table, struct cursor *bytes,
				   const struct line_header *header, bool are_folders)
{
	uint8_t field_count = cursor_u8(bytes);
	struct cursor description = *bytes;
	for (int i = 0; i < 2 * field_count; i++)
		cursor_varint(bytes);
	for (uint64_t left = cursor_varint(bytes); left && field_count && !bytes->failed; left--) {
		struct line_file entry = {};
		struct cursor fields = description;
		for (int i = 0; i < field_count; i++) {
			uint64_t content = cursor_varint(&fields);
			struct field field = read_field(bytes, cursor_varint(&fields), header);
			if (content == DW_LNCT_path)
				entry.name = field.text;
			else if (content == DW_LNCT_directory_index)
				entry.folder = field.number;
		}
		if (are_folders)
			vec_push(&table->folders, entry.name);
		else
			vec_push(&table->files, entry);
	}
}

// Before DWARF 5, folder 0 is the unit's and there is no file 0.
static void read_plain_entries(struct line_table *table, struct cursor *bytes)
{
	vec_push(&table->folders, table->build_folder);
	for (const char *name; *(name = cursor_string(bytes));)
		vec_push(&table->folders, name);
	vec_push(&table->files, (struct line_file){});
	for (const char *name; *(name = cursor_string(bytes));) {
		vec_push(&table->files, (struct line_file){name, .folder = cursor_varint(bytes)});
		cursor_varint(bytes); // Its time and its size.
		cursor_varint(bytes);
	}
}

// Leaves `unit` at the program.
static bool read_header(struct line_table *table, struct cursor *unit, struct line_header *header)
{
	uint16_t version = cursor_u16(unit);
	if (version < 2 || version > 5)
		return false;
	cursor_take(unit, version == 5 ? 2 : 0); // The sizes of addresses and segments.
	struct cursor bytes = cursor_split(unit, cursor_uint(unit, header->offset_size));
	header->instruction_size = cursor_u8(&bytes);
	cursor_take(&bytes, version >= 4 ? 2 : 1); // Operations in an instruction, and is_stmt.
	header->line_base = (int8_t)cursor_u8(&bytes);
	header->line_range = cursor_u8(&bytes);
	header->opcode_base = cursor_u8(&bytes);
	header->operand_counts = cursor_take(&bytes, header->opcode_base - 1U);
	if (version == 5) {
		read_described_entries(table, &bytes, header, true);
		read_described_entries(table, &bytes, header, false);
	} else {
		read_plain_entries(table, &bytes);
	}
	return !bytes.failed && header->line_range;
}

static uint64_t read_signed(struct cursor *bytes)
{
	const uint8_t *start = bytes->at;
	uint64_t value = cursor_varint(bytes);
	size_t bits = 7 * (size_t)(bytes->at - start);
	return bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static uint32_t sequence_start(const struct line_table *table, size_t sequence)
{
	return sequence ? table->sequence_ends.items[sequence - 1] : 0;
}

// Of several rows at one address, the last counts.
static void add_row(struct line_table *table, struct line_row row)
{
	if (table->rows.len > sequence_start(table, table->sequence_ends.len) &&
	    vec_last(&table->rows).address == row.address)
		table->rows.len--;
	vec_push(&table->rows, row);
}

static void end_sequence(struct line_table *table, uint64_t end, struct code_range code)
{
	uint32_t first = sequence_start(table, table->sequence_ends.len);
	if (first == table->rows.len)
		return;
	spans_add(&table->sequences, code, table->rows.items[first].address, end,
		  (uint32_t)table->sequence_ends.len);
	vec_push(&table->sequence_ends, (uint32_t)table->rows.len);
}

static void run_program(struct line_table *table, struct cursor program,
			const struct line_header *header, struct code_range code)
{
	const struct line_row initial = {0, 1, 1};
	struct line_row row = initial;
	uint64_t step = header->instruction_size;
	while (cursor_left(&program)) {
		uint8_t opcode = cursor_u8(&program);
		if (opcode >= header->opcode_base) {
			unsigned both = opcode - header->opcode_base;
			row.address += step * (both / header->line_range);
			row.line += (uint32_t)header->line_base + both % header->line_range;
			add_row(table, row);
		} else if (!opcode) {
			struct cursor extended = cursor_split(&program, cursor_varint(&program));
			opcode = cursor_u8(&extended);
			if (opcode == DW_LNE_end_sequence)
				end_sequence(table, TAKE_AS(row, initial).address, code);
			else if (opcode == DW_LNE_set_address)
				row.address =
					cursor_uint(&extended, MIN(cursor_left(&extended), 8));
		} else if (opcode == DW_LNS_copy) {
			add_row(table, row);
		} else if (opcode == DW_LNS_advance_pc) {
			row.address += step * cursor_varint(&program);
		} else if (opcode == DW_LNS_advance_line) {
			row.line += (uint32_t)read_signed(&program);
		} else if (opcode == DW_LNS_set_file) {
			row.file = (uint32_t)cursor_varint(&program);
		} else if (opcode == DW_LNS_const_add_pc) {
			row.address += step * ((255U - header->opcode_base) / header->line_range);
		} else if (opcode == DW_LNS_fixed_advance_pc) {
			row.address += cursor_u16(&program);
		} else {
			for (int i = 0; i < header->operand_counts[opcode - 1]; i++)
				cursor_varint(&program);
		}
	}
}

void line_table_read(struct line_table *table, const struct line_sections *sections,
		     uint64_t offset, const char *build_folder, struct code_range code)
{
	table->build_folder = build_folder;
	struct line_header header = {sections, .offset_size = 4};
	struct cursor rest = sections->line;
	cursor_take(&rest, offset);
	uint64_t size = cursor_u32(&rest);
	if (size == UINT32_MAX) {
		header.offset_size = 8;
		size = cursor_u64(&rest);
	}
	struct cursor unit = cursor_split(&rest, size);
	if (!read_header(table, &unit, &header)) {
		table->files.len = 0;
		return;
	}
	run_program(table, unit, &header, code);
	spans_sort(&table->sequences);
}

void line_table_free(struct line_table *table)
{
	vec_for(file, &table->files)
		free(file->path);
	vec_free(&table->files);
	vec_free(&table->folders);
	vec_free(&table->rows);
	vec_free(&table->sequence_ends);
	vec_free(&table->sequences);
}

const struct line_row *line_table_row(const struct line_table *table, uint64_t address)
{
	uint32_t sequence = spans_first_at(&table->sequences, address);
	if (sequence == NO_ID)
		return NULL;
	uint32_t first = sequence_start(table, sequence);
	VEC(const struct line_row)
	rows = {table->rows.items + first, .len = table->sequence_ends.items[sequence] - first};
	return last_up_to(&rows, address, address);
}

static void add_path_part(struct buffer *path, const char *part)
{
	if (!part || !*part)
		return;
	if (*part == '/')
		path->len = 0;
	if (path->len) {
		part += starts_with(part, "./") ? 2 : 0;
		if (vec_last(path) != '/')
			buffer_add_char(path, '/');
	}
	buffer_add_text(path, part);
}

const char *line_table_path(struct line_table *table, uint64_t index)
{
	struct line_file *file = index < table->files.len ? &table->files.items[index] : NULL;
	if (!file || !file->name || !*file->name)
		return NULL;
	if (!file->path) {
		// Folder 0 is where the compiler ran, and the others are relative to it.
		struct buffer path = {};
		const char *first = table->folders.len ? table->folders.items[0] : NULL;
		add_path_part(&path, first && *first ? first : table->build_folder);
		if (file->folder && file->folder < table->folders.len)
			add_path_part(&path, table->folders.items[file->folder]);
		add_path_part(&path, file->name);
		file->path = buffer_string(&path);
	}
	return file->path;
}
