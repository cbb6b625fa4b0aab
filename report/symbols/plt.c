#include "report/symbols/plt.h"

#include "report/symbols/elf_file.h"

#define MAX_STUB_NAMES (64 << 20)

static const char *const section_names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

DEFINE_TABLE(slot_names, uint64_t, const char *)

struct stub {
	uint64_t slot; // The address of the GOT entry; 0 if the bytes are no stub.
	uint32_t size;
};

void plt_span(const struct image *binary, uint64_t *start, uint64_t *end)
{
	*start = UINT64_MAX;
	*end = 0;
	for (size_t i = 0; i < ARRAY_LEN(section_names); i++) {
		GElf_Shdr header;
		if (image_section(binary, section_names[i], &header)) {
			*start = MIN(*start, header.sh_offset);
			*end = MAX(*end, header.sh_offset + header.sh_size);
		}
	}
}

static bool skip(struct cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);
	return cursor_left(code) >= size && !memcmp(code->at, bytes, size) &&
	       cursor_take(code, size);
}

static struct stub decode_x86_64(struct cursor code, uint64_t address)
{
	const uint8_t *start = code.at;
	skip(&code, "\xf3\x0f\x1e\xfa"); // endbr64
	if (skip(&code, "\x41\xbb"))	 // mold's mov $index, %r11d
		cursor_take(&code, 4);
	skip(&code, "\xf2");	      // bnd
	if (!skip(&code, "\xff\x25")) // jmp *slot(%rip)
		return (struct stub){};
	int64_t distance = (int32_t)cursor_u32(&code);
	uint64_t length = (uint64_t)(code.at - start);
	if (code.failed)
		return (struct stub){};
	bool binds_lazily = skip(&code, "\x68"); // push $index
	return (struct stub){address + length + (uint64_t)distance,
			     binds_lazily || length > 8 ? 16 : 8};
}

static struct stub decode_arm64(struct cursor code, uint64_t address)
{
	const uint8_t *start = code.at;
	skip(&code, "\x5f\x24\x03\xd5"); // bti c
	uint64_t page = (address + (uint64_t)(code.at - start)) & ~UINT64_C(0xfff);
	uint32_t adrp = cursor_u32(&code), load = cursor_u32(&code);
	// adrp x16, page; ldr x17, [x16, #offset]
	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return (struct stub){};
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	pages = (pages ^ 0x100000) - 0x100000;
	uint64_t slot = page + (pages << 12) + (load >> 10 & 0xfff) * 8;
	// An add and a pointer check may come before br x17.
	for (int i = 0; i < 3; i++) {
		if (cursor_u32(&code) == 0xd61f0220)
			return (struct stub){slot, (uint32_t)(code.at - start)};
	}
	return (struct stub){};
}

static void read_relocations(struct slot_names *slots, const struct image *binary, Elf_Scn *section,
			     uint32_t link, struct symbol_table *functions)
{
	bool x86 = binary->header.e_machine == EM_X86_64;
	Elf_Data *relocations = section_data(section);
	Elf_Scn *symbol_section = link ? elf_getscn(binary->elf, link) : NULL;
	Elf_Data *symbols = section_data(symbol_section);
	GElf_Shdr header = {};
	gelf_getshdr(symbol_section, &header);
	GElf_Rela entry;
	for (int i = 0; relocations && gelf_getrela(relocations, i, &entry); i++) {
		uint64_t type = GELF_R_TYPE(entry.r_info), resolver;
		const char *name = NULL;
		GElf_Sym symbol;
		if (type == (x86 ? R_X86_64_IRELATIVE : R_AARCH64_IRELATIVE)) {
			if (image_address_to_offset(binary, (uint64_t)entry.r_addend, &resolver))
				name = symbol_table_resolved_by(functions, resolver);
		} else if (type == (x86 ? R_X86_64_JUMP_SLOT : R_AARCH64_JUMP_SLOT) ||
			   type == (x86 ? R_X86_64_GLOB_DAT : R_AARCH64_GLOB_DAT)) {
			if (gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol))
				name = elf_strptr(binary->elf, header.sh_link, symbol.st_name);
		}
		if (name && *name)
			slot_names_add(slots, entry.r_offset, NULL)->value = name;
	}
}

static void read_stubs(struct symbol_table *stubs, struct buffer *names,
		       const struct slot_names *slots, const struct image *binary,
		       const char *section_name)
{
	bool x86 = binary->header.e_machine == EM_X86_64;
	GElf_Shdr header;
	struct cursor code = section_bytes(image_section(binary, section_name, &header));
	for (uint64_t at = 0; cursor_left(&code) && header.sh_offset + at <= UINT32_MAX &&
			      names->len < MAX_STUB_NAMES;) {
		struct stub stub = (x86 ? decode_x86_64 : decode_arm64)(code, header.sh_addr + at);
		const struct slot_names_entry *slot =
			stub.slot ? slot_names_find(slots, stub.slot) : NULL;
		if (slot) {
			vec_push(&stubs->symbols,
				 (struct symbol){(uint32_t)(header.sh_offset + at), stub.size,
						 .name = (uint32_t)names->len});
			buffer_add(names, slot->value, strnlen(slot->value, MAX_SYMBOL_LENGTH - 4));
			buffer_add(names, "@plt", sizeof("@plt"));
		}
		uint64_t step = stub.slot ? stub.size : x86 ? 8 : 4;
		cursor_take(&code, step);
		at += step;
	}
}

void plt_read(struct symbol_table *stubs, const struct image *binary,
	      struct symbol_table *functions)
{
	if (binary->header.e_machine != EM_X86_64 && binary->header.e_machine != EM_AARCH64)
		return;
	CLEANUP(slot_names_free) struct slot_names slots = {};
	GElf_Shdr header;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(binary->elf, at));) {
		if (gelf_getshdr(at, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC)
			read_relocations(&slots, binary, at, header.sh_link, functions);
	}
	struct buffer names = {};
	for (size_t i = 0; i < ARRAY_LEN(section_names); i++)
		read_stubs(stubs, &names, &slots, binary, section_names[i]);
	symbol_table_add_strings(stubs, &names);
	symbol_table_sort(stubs);
}
