#include "report/symbols/go_table.h"

#include "report/symbols/elf_file.h"

#define GO_1_16 0xfffffffa
#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1

#define MODULE_TEXT_WORD 22 // Where runtime.moduledata has the start of the text.
#define MAX_FALSE_HEADERS 16

struct go_header {
	size_t word_size, field_size; // The fields are those that give addresses and positions.
	uint64_t count, text_start, names, functions;
};

static bool read_header(struct cursor bytes, uint64_t text_start, struct go_header *header)
{
	uint32_t magic = cursor_u32(&bytes);
	if ((magic != GO_1_16 && magic != GO_1_18 && magic != GO_1_20) || cursor_u16(&bytes))
		return false;
	cursor_take(&bytes, 1); // The size of an instruction.
	size_t word = cursor_u8(&bytes);
	if (word != 4 && word != 8)
		return false;
	*header = (struct go_header){word, magic == GO_1_16 ? word : 4,
				     .count = cursor_uint(&bytes, word)};
	cursor_take(&bytes, word); // The number of files.
	if (magic != GO_1_16 && !(header->text_start = cursor_uint(&bytes, word) ?: text_start))
		return false;
	header->names = cursor_uint(&bytes, word);
	cursor_take(&bytes, 3 * word); // Where the units, files and line tables are.
	header->functions = cursor_uint(&bytes, word);
	return !bytes.failed;
}

static bool read_functions(struct cursor bytes, const struct go_header *header,
			   struct go_functions *functions)
{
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
		vec_push(functions, (struct go_function){header->text_start + entry, next - entry,
							 (uint32_t)name});
		entry = next;
	}
	return functions->len;
}

bool go_table_parse(struct cursor bytes, uint64_t text_start, struct go_functions *functions)
{
	struct go_header header;
	if (read_header(bytes, text_start, &header) && read_functions(bytes, &header, functions))
		return true;
	functions->len = 0;
	return false;
}

// From Go 1.26 on, the header leaves the start of the text to the module's record.
static uint64_t module_text_start(const struct image *binary)
{
	size_t word = binary->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	struct cursor module = section_bytes(image_section(binary, ".go.module", NULL));
	cursor_take(&module, MODULE_TEXT_WORD * word);
	return cursor_uint(&module, word);
}

// Guards against bytes that only look like a table, such as those of an embedded program.
static bool lies_in_text(const struct go_functions *functions, const struct image *binary)
{
	GElf_Shdr text;
	const struct go_function *last = &vec_last(functions);
	return image_section(binary, ".text", &text) &&
	       functions->items[0].address >= text.sh_addr &&
	       last->address - text.sh_addr < text.sh_size;
}

// Gives the table's position in the section, or -1.
static int64_t find_table(struct cursor bytes, const struct image *binary,
			  struct go_functions *functions)
{
	uint64_t text_start = module_text_start(binary);
	const uint8_t *start = bytes.at;
	for (int tries = 0; cursor_left(&bytes) && tries < MAX_FALSE_HEADERS;
	     cursor_take(&bytes, 4)) {
		struct go_header header;
		if (!read_header(bytes, text_start, &header))
			continue;
		if (go_table_parse(bytes, text_start, functions) && lies_in_text(functions, binary))
			return bytes.at - start;
		functions->len = 0;
		tries++;
	}
	return -1;
}

void go_table_read(struct symbol_table *table, const struct image *binary, int fd)
{
	GElf_Shdr header;
	Elf_Scn *section = image_section(binary, ".gopclntab", &header);
	section = section ?: image_section(binary, ".data.rel.ro.gopclntab", &header);
	// The system's linker merges it into other data.
	if (!section && image_section(binary, ".go.buildinfo", NULL))
		section = image_section(binary, ".data.rel.ro", &header);
	if (!section || header.sh_flags & SHF_COMPRESSED)
		return;
	AUTO_FREE_VEC struct go_functions functions = {};
	int64_t position = find_table(section_bytes(section), binary, &functions);
	if (position < 0)
		return;
	uint16_t strings =
		symbol_table_add_file_strings(table, fd, header.sh_offset + (uint64_t)position,
					      header.sh_size - (uint64_t)position);
	vec_for(function, &functions) {
		uint64_t offset;
		if (image_address_to_offset(binary, function->address, &offset) &&
		    offset <= UINT32_MAX && function->size <= UINT32_MAX - offset)
			vec_push(&table->symbols,
				 (struct symbol){(uint32_t)offset, (uint32_t)function->size,
						 function->name, strings, SYMBOL_EXPORTED});
	}
}
