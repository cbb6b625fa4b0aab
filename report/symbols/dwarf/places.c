#include "report/symbols/dwarf/places.h"

#include "report/symbols/dwarf/inlines.h"
#include "report/symbols/dwarf/lines.h"

#include <dwarf.h>

struct unit_content {
	struct line_table lines;
	struct inline_index inlines;
};

struct unit {
	Dwarf_Die die;
	struct unit_content *content; // NULL until it is hit.
};

struct place_index {
	const struct dwarf_file *dwarf;
	struct line_sections sections;
	struct code_range code;
	VEC(struct unit) units;
	struct spans unit_spans;
	struct inline_names names;
	VEC(struct source_place) places;
};

static struct code_range code_range_of(const struct image *binary)
{
	struct code_range code = {UINT64_MAX, 0};
	GElf_Shdr header;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(binary->elf, at));) {
		if (gelf_getshdr(at, &header) && header.sh_flags & SHF_EXECINSTR) {
			code.start = MIN(code.start, header.sh_addr);
			code.end = MAX(code.end, header.sh_addr + header.sh_size);
		}
	}
	// A binary can be stripped of its section headers too.
	return code.end ? code : (struct code_range){2, INT64_MAX};
}

struct place_index *place_index_new(const struct dwarf_file *dwarf, const struct image *binary)
{
	struct place_index *index = NEW(struct place_index);
	index->dwarf = dwarf;
	index->code = code_range_of(binary);
	index->sections = (struct line_sections){dwarf_file_section(dwarf, "line"),
						 dwarf_file_section(dwarf, "line_str"),
						 dwarf_file_section(dwarf, "str")};
	Dwarf_Die die;
	uint8_t type;
	for (Dwarf_CU *at = NULL;
	     !dwarf_get_units(dwarf->dwarf, at, &at, NULL, &type, &die, NULL);) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		spans_add_entry(&index->unit_spans, index->code, &die, (uint32_t)index->units.len);
		vec_push(&index->units, (struct unit){.die = die});
	}
	spans_sort(&index->unit_spans);
	if (!index->unit_spans.len)
		place_index_free(TAKE(index));
	return index;
}

void place_index_free(struct place_index *index)
{
	if (!index)
		return;
	vec_for(unit, &index->units) {
		if (!unit->content)
			continue;
		line_table_free(&unit->content->lines);
		inline_index_free(&unit->content->inlines);
		free(unit->content);
	}
	vec_free(&index->units);
	vec_free(&index->unit_spans);
	vec_free(&index->places);
	inline_names_free(&index->names);
	free(index);
}

static struct unit_content *read_unit(const struct place_index *index, Dwarf_Die die)
{
	struct unit_content *content = NEW(struct unit_content);
	content->inlines.unit = dwarf_file_full_unit(index->dwarf, die);
	content->inlines.code = index->code;
	Dwarf_Attribute list;
	Dwarf_Word offset;
	if (!dwarf_formudata(dwarf_attr(&die, DW_AT_stmt_list, &list), &offset))
		line_table_read(&content->lines, &index->sections, offset,
				entry_text(&die, DW_AT_comp_dir), index->code);
	return content;
}

size_t place_index_find(struct place_index *index, uint64_t address,
			const struct source_place **ret)
{
	// Of the units that each had a copy of an inline function, the linker kept the first's.
	uint32_t id = spans_first_at(&index->unit_spans, address);
	if (id == NO_ID)
		return 0;
	struct unit *unit = &index->units.items[id];
	struct unit_content *content = unit->content = unit->content ?: read_unit(index, unit->die);

	const struct line_row *row = line_table_row(&content->lines, address);
	struct source_place place = {};
	if (row)
		place = (struct source_place){NULL, line_table_path(&content->lines, row->file),
					      row->line};
	index->places.len = 0;
	for (uint32_t at = inline_index_find(&content->inlines, address); at != NO_ID;) {
		struct inlined_call *call = &content->inlines.calls.items[at];
		place.inlined = inlined_call_name(call, &index->names);
		vec_push(&index->places, place);
		place = (struct source_place){NULL, line_table_path(&content->lines, call->file),
					      call->line};
		at = call->caller;
	}
	if (row || index->places.len)
		vec_push(&index->places, place);
	*ret = index->places.items;
	return index->places.len;
}
