#include "base/go_table.h"

#define GO_1_16 0xfffffffa
#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1

#define MODULE_TEXT_WORD 22 // Where runtime.moduledata has the start of the text.
#define MAX_FALSE_HEADERS 16
#define MAX_SECTION_SIZE (UINT64_C(512) << 20)

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

struct go_header {
	size_t word_size, field_size; // The fields are those that give addresses and positions.
	uint64_t count, text_start, names, value_tables, functions;
	uint8_t instruction_size;
	bool has_first_lines;
};

static bool read_header(struct cursor bytes, uint64_t text_start, struct go_header *header)
{
	uint32_t magic = cursor_u32(&bytes);
	if ((magic != GO_1_16 && magic != GO_1_18 && magic != GO_1_20) || cursor_u16(&bytes))
		return false;
	uint8_t instruction_size = cursor_u8(&bytes);
	size_t word = cursor_u8(&bytes);
	if (word != 4 && word != 8)
		return false;
	*header = (struct go_header){
		word, magic == GO_1_16 ? word : 4, .count = cursor_uint(&bytes, word),
		.instruction_size = instruction_size, .has_first_lines = magic == GO_1_20};
	cursor_take(&bytes, word); // The number of files.
	if (magic != GO_1_16 && !(header->text_start = cursor_uint(&bytes, word) ?: text_start))
		return false;
	header->names = cursor_uint(&bytes, word);
	cursor_take(&bytes, 2 * word); // Where the units and files are.
	header->value_tables = cursor_uint(&bytes, word);
	header->functions = cursor_uint(&bytes, word);
	return !bytes.failed;
}

static bool read_functions(struct cursor bytes, const struct go_header *header,
			   struct go_table *table)
{
	const uint8_t *start = bytes.at;
	uint64_t table_size = MIN(cursor_left(&bytes), UINT32_MAX);
	cursor_take(&bytes, header->functions);
	struct cursor index = bytes;
	uint64_t entry = cursor_uint(&index, header->field_size);
	for (uint64_t i = 0; i < header->count; i++) {
		struct cursor record = bytes;
		cursor_take(&record, cursor_uint(&index, header->field_size));
		uint64_t own_entry = cursor_uint(&record, header->field_size);
		uint64_t name = header->names + cursor_u32(&record);
		uint64_t next = cursor_uint(&index, header->field_size);
		if (index.failed || record.failed || own_entry != entry || next < entry ||
		    name >= table_size)
			return false;
		vec_push(&table->functions,
			 (struct go_function){header->text_start + entry, next - entry,
					      (uint32_t)name, (uint32_t)(record.at - start)});
		entry = next;
	}
	return table->functions.len;
}

bool go_table_parse(struct cursor bytes, uint64_t text_start, struct go_table *table)
{
	struct go_header header;
	if (read_header(bytes, text_start, &header) && read_functions(bytes, &header, table)) {
		table->bytes = bytes;
		table->value_tables = header.value_tables;
		table->instruction_size = header.instruction_size;
		table->has_first_lines = header.has_first_lines;
		return true;
	}
	go_table_free(table);
	return false;
}

void go_table_free(struct go_table *table)
{
	vec_free(&table->functions);
	*table = (struct go_table){};
}

static struct cursor loaded_bytes(const struct image *binary, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = image_section(binary, name, header);
	Elf_Data *data =
		section && header->sh_size <= MAX_SECTION_SIZE ? elf_rawdata(section, NULL) : NULL;
	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

// From Go 1.26 on, the header leaves the start of the text to the module's record.
static uint64_t module_text_start(const struct image *binary)
{
	size_t word = binary->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	GElf_Shdr header;
	struct cursor module = loaded_bytes(binary, ".go.module", &header);
	cursor_take(&module, MODULE_TEXT_WORD * word);
	return cursor_uint(&module, word);
}

// Guards against bytes that only look like a table, such as those of an embedded program.
static bool lies_in_text(const struct go_table *table, const struct image *binary)
{
	GElf_Shdr text;
	const struct go_function *last = &vec_last(&table->functions);
	return image_section(binary, ".text", &text) &&
	       table->functions.items[0].address >= text.sh_addr &&
	       last->address - text.sh_addr < text.sh_size;
}

// Gives the table's position in the section, or -1.
static int64_t find_table(struct cursor bytes, const struct image *binary, struct go_table *table)
{
	uint64_t text_start = module_text_start(binary);
	const uint8_t *start = bytes.at;
	for (int tries = 0; cursor_left(&bytes) && tries < MAX_FALSE_HEADERS;
	     cursor_take(&bytes, 4)) {
		struct go_header header;
		if (!read_header(bytes, text_start, &header))
			continue;
		if (go_table_parse(bytes, text_start, table) && lies_in_text(table, binary))
			return bytes.at - start;
		go_table_free(table);
		tries++;
	}
	return -1;
}

bool go_table_read(const struct image *binary, struct go_table *table)
{
	GElf_Shdr header = {};
	struct cursor bytes = loaded_bytes(binary, ".gopclntab", &header);
	if (!cursor_left(&bytes))
		bytes = loaded_bytes(binary, ".data.rel.ro.gopclntab", &header);
	// The system's linker merges it into other data.
	if (!cursor_left(&bytes) && image_section(binary, ".go.buildinfo", NULL))
		bytes = loaded_bytes(binary, ".data.rel.ro", &header);
	int64_t position = find_table(bytes, binary, table);
	if (position >= 0)
		table->file_offset = header.sh_offset + (uint64_t)position;
	return position >= 0;
}

static struct cursor table_from(const struct go_table *table, uint64_t position)
{
	struct cursor cursor = cursor_over(table->bytes.at, cursor_left(&table->bytes));
	cursor_take(&cursor, position);
	return cursor;
}

// A value table is pairs of a change in the value, zigzag coded, and how long it then holds.
static bool find_value(const struct go_table *table, uint32_t position, uint64_t distance,
		       int32_t *ret)
{
	struct cursor pairs = table_from(table, table->value_tables + position);
	uint32_t value = UINT32_MAX;
	for (uint64_t end = 0; end <= distance;) {
		uint32_t change = (uint32_t)cursor_varint(&pairs);
		if (pairs.failed || (!change && end))
			return false;
		value += change >> 1 ^ -(change & 1);
		end += (uint64_t)(uint32_t)cursor_varint(&pairs) * table->instruction_size;
	}
	*ret = (int32_t)value;
	return true;
}

static int compare_with_function(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct go_function *function = item;
	return address < function->address ? -1 : address - function->address >= function->size;
}

bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame)
{
	if (!table->functions.len)
		return false;
	const struct go_function *function =
		bsearch(&address, table->functions.items, table->functions.len, sizeof(*function),
			compare_with_function);
	if (!function)
		return false;
	struct cursor details = table_from(table, function->details);
	cursor_take(&details, 8); // The size of the arguments, and where deferred calls return.
	uint32_t depths = cursor_u32(&details);
	// Other tables, the unit, perhaps the first line, and the kind of function.
	cursor_take(&details, table->has_first_lines ? 21 : 17);
	uint8_t flags = cursor_u8(&details);
	struct cursor name = table_from(table, function->name);
	*frame = (struct go_frame){.name = cursor_string(&name),
				   .is_outermost = flags & FLAG_TOP_FRAME,
				   .switches_stack = flags & FLAG_WRITES_SP};
	return !details.failed && depths &&
	       find_value(table, depths, address - function->address, &frame->depth) &&
	       frame->depth >= 0;
}
