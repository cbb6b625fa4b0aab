#include "report/symbols/unsized.h"

#include "base/bisect.h"
#include "report/symbols/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define MAX_JUMP_SIZE 9 // endbr64 and a jmp.

// Toolchains put the encoding of addresses last, and use this one outside the large code model.
static bool has_usual_encoding(const Dwarf_CIE *cie)
{
	return strchr(cie->augmentation, 'R') && cie->augmentation_data_size &&
	       cie->augmentation_data[cie->augmentation_data_size - 1] ==
		       (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

// Adds a nameless symbol for each unwind entry. False if some entry could not be read.
static bool read_extents(const struct image *binary, struct symbol_table *extents)
{
	GElf_Shdr header;
	Elf_Scn *section = image_section(binary, ".eh_frame", &header);
	Elf_Data *data = section_data(section);
	if (!data)
		return !section;
	Dwarf_CFI_Entry entry;
	int state;
	for (Dwarf_Off at = 0, next;
	     !(state = dwarf_next_cfi(binary->header.e_ident, data, true, at, &next, &entry));
	     at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			if (!has_usual_encoding(&entry.cie))
				return false;
			continue;
		}
		struct cursor fields = {entry.fde.start, entry.fde.end, false};
		uint64_t address = header.sh_addr + (uint64_t)(fields.at - (uint8_t *)data->d_buf);
		address += (uint64_t)(int32_t)cursor_u32(&fields);
		uint64_t size = cursor_u32(&fields), offset;
		if (size && image_address_to_offset(binary, address, &offset) &&
		    offset <= UINT32_MAX)
			vec_push(&extents->symbols, (struct symbol){.start = (uint32_t)offset,
								    .size = (uint32_t)size});
	}
	symbol_table_sort(extents);
	return state > 0;
}

// Where the code that begins at `start` ends at the latest; `start` if nothing shows it.
static uint64_t proven_end(const struct symbol_table *extents, uint64_t start, bool has_locals)
{
	const struct symbol *all = extents->symbols.items;
	size_t count = count_up_to(&extents->symbols, start, start);
	if (count && start - all[count - 1].start < all[count - 1].size)
		return (uint64_t)all[count - 1].start + all[count - 1].size;
	if (!has_locals)
		return start;
	return count < extents->symbols.len ? all[count].start : UINT64_MAX;
}

void measure_unsized(struct symbol_table *table, const struct image *binary, bool has_locals)
{
	CLEANUP(symbol_table_free) struct symbol_table extents = {};
	if (!read_extents(binary, &extents))
		return;
	// A label at or inside a function of known size adds nothing.
	vec_for(symbol, &table->symbols) {
		if (!(symbol->flags & SYMBOL_UNSIZED))
			continue;
		const struct symbol *last = symbol_table_below(table, symbol->start);
		uint64_t end = proven_end(&extents, symbol->start, has_locals);
		if (last != &vec_last(&table->symbols))
			end = MIN(end, last[1].start);
		symbol->size = last->flags & SYMBOL_NESTED
				       ? 0
				       : (uint32_t)MIN(end - symbol->start, symbol->size);
	}
	size_t kept = 0;
	vec_for(symbol, &table->symbols) {
		symbol->flags &= (uint16_t)~SYMBOL_UNSIZED;
		if (symbol->size)
			table->symbols.items[kept++] = *symbol;
	}
	table->symbols.len = kept;
	symbol_table_sort(table);
}

// The offset that a function jumps to, if that is all it does; else 0.
static uint64_t jump_target(const struct symbol *symbol, int fd)
{
	uint8_t code[MAX_JUMP_SIZE];
	if (symbol->size > sizeof(code) ||
	    pread(fd, code, symbol->size, symbol->start) != symbol->size)
		return 0;
	struct cursor cursor = cursor_over(code, symbol->size);
	if (symbol->size > 4 && !memcmp(code, "\xf3\x0f\x1e\xfa", 4))
		cursor_take(&cursor, 4);
	uint8_t opcode = cursor_u8(&cursor);
	int64_t distance =
		opcode == 0xeb ? (int8_t)cursor_u8(&cursor) : (int32_t)cursor_u32(&cursor);
	if ((opcode != 0xe9 && opcode != 0xeb) || cursor.failed || cursor_left(&cursor))
		return 0;
	return (uint64_t)symbol->start + symbol->size + (uint64_t)distance;
}

static bool is_only_way_to(const struct symbol_table *table, const struct symbol *jump,
			   uint64_t target, int fd)
{
	vec_for(other, &table->symbols) {
		if (other->start != jump->start && jump_target(other, fd) == target)
			return false;
	}
	return true;
}

void name_jump_targets(struct symbol_table *table, int fd)
{
	AUTO(image) *binary = image_open(fd);
	CLEANUP(symbol_table_free) struct symbol_table extents = {};
	if (!binary || binary->header.e_machine != EM_X86_64 || !read_extents(binary, &extents))
		return;
	AUTO_FREE_VEC VEC(struct symbol) bodies = {};
	vec_for(symbol, &table->symbols) {
		uint64_t target = jump_target(symbol, fd);
		const struct symbol *extent = symbol_table_below(&extents, target);
		struct function named;
		if (!extent || extent->start != target || extent->size > UINT32_MAX - target ||
		    symbol_table_find(table, target, &named) ||
		    !is_only_way_to(table, symbol, target, fd))
			continue;
		vec_push(&bodies, *symbol);
		vec_last(&bodies).start = (uint32_t)target;
		vec_last(&bodies).size = extent->size;
		vec_last(&bodies).flags &= (uint16_t)~SYMBOL_NESTED;
	}
	vec_for(body, &bodies)
		vec_push(&table->symbols, *body);
	symbol_table_sort(table);
}
