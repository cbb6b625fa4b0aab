#include "report/symbols/elf_symbols.h"

#include "report/symbols/go_symbols.h"
#include "report/symbols/plt.h"
#include "report/symbols/unsized.h"

// Where a symbol table is read from, and the binary whose segments place its addresses.
struct symbol_origin {
	const struct image *binary, *image;
	int fd;
};

static uint16_t add_strings(struct symbol_table *table, const struct symbol_origin *origin,
			    Elf_Scn *section)
{
	GElf_Shdr header;
	if (gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB &&
	    !(header.sh_flags & SHF_COMPRESSED))
		return symbol_table_add_file_strings(table, origin->fd, header.sh_offset,
						     header.sh_size);
	struct cursor bytes = section_bytes(section);
	struct buffer text = {};
	buffer_add(&text, bytes.at, cursor_left(&bytes));
	return symbol_table_add_strings(table, &text);
}

static bool may_be_code(const GElf_Sym *entry, unsigned machine)
{
	unsigned type = GELF_ST_TYPE(entry->st_info);
	if (!entry->st_name || entry->st_shndx == SHN_UNDEF || entry->st_shndx >= SHN_LORESERVE)
		return false;
	// Assembly often leaves out the type. Away from x86, local labels such as $x only mark
	// where instructions resume after data.
	if (type == STT_NOTYPE)
		return GELF_ST_BIND(entry->st_info) != STB_LOCAL || machine == EM_X86_64 ||
		       machine == EM_386;
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static bool convert_symbol(const struct symbol_origin *origin, const GElf_Sym *entry,
			   struct symbol *ret)
{
	GElf_Shdr section;
	uint64_t offset;
	if (!may_be_code(entry, origin->binary->header.e_machine) ||
	    !gelf_getshdr(elf_getscn(origin->image->elf, entry->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR) ||
	    entry->st_value - section.sh_addr >= section.sh_size ||
	    !image_address_to_offset(origin->binary, entry->st_value, &offset))
		return false;
	uint64_t room = section.sh_size - (entry->st_value - section.sh_addr);
	uint64_t size = entry->st_size ? MIN(entry->st_size, room) : room;
	if (offset > UINT32_MAX || size > UINT32_MAX - offset)
		return false;

	unsigned binding = GELF_ST_BIND(entry->st_info);
	unsigned flags = (binding != STB_LOCAL ? SYMBOL_EXPORTED : 0) |
			 (binding == STB_WEAK ? SYMBOL_WEAK : 0);
	if (GELF_ST_TYPE(entry->st_info) == STT_GNU_IFUNC)
		flags |= SYMBOL_RESOLVER;
	else if (!entry->st_size)
		flags |= SYMBOL_UNSIZED;
	*ret = (struct symbol){(uint32_t)offset, (uint32_t)size, entry->st_name,
			       .flags = (uint16_t)flags};
	return true;
}

// Returns whether the table lists its source files, which stripping static functions removes.
static bool add_symbols(struct symbol_table *table, const struct symbol_origin *origin,
			uint32_t section_type)
{
	Elf_Scn *section = section_of_type(origin->image, section_type);
	Elf_Data *entries = section_data(section);
	GElf_Shdr header;
	if (!entries || !gelf_getshdr(section, &header))
		return false;
	uint16_t strings =
		add_strings(table, origin, elf_getscn(origin->image->elf, header.sh_link));
	bool has_files = false, has_locals = false;
	GElf_Sym entry;
	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		struct symbol symbol;
		has_files |= GELF_ST_TYPE(entry.st_info) == STT_FILE;
		if (!convert_symbol(origin, &entry, &symbol))
			continue;
		has_locals |= !(symbol.flags & SYMBOL_EXPORTED) &&
			      GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT;
		symbol.strings = strings;
		vec_push(&table->symbols, symbol);
	}
	return has_files && has_locals;
}

static bool has_symtab(const struct image *image)
{
	return section_of_type(image, SHT_SYMTAB);
}

static bool add_debug_symbols(struct symbol_table *table, const struct image *binary,
			      const struct elf_file *debug)
{
	return debug && add_symbols(table, &(struct symbol_origin){binary, debug->image, debug->fd},
				    SHT_SYMTAB);
}

void elf_symbols_load(struct elf_symbols *symbols, int fd, const char *path,
		      const struct debug_roots *roots)
{
	AUTO(image) *binary = image_open(fd);
	if (!binary)
		return;
	struct symbol_table *table = &symbols->table;
	struct symbol_origin own = {binary, binary, fd};
	symbols->has_locals = add_symbols(table, &own, SHT_SYMTAB);
	if (!symbols->has_locals) {
		AUTO(elf_file) *debug = find_debug_file(roots, path, binary, has_symtab);
		symbols->has_locals = add_debug_symbols(table, binary, debug);
	}
	if (!table->symbols.len)
		go_symbols_read(table, binary, fd);
	if (!symbols->has_locals) {
		AUTO(elf_file) *mini = open_mini_debug_info(binary);
		add_debug_symbols(table, binary, mini);
		add_symbols(table, &own, SHT_DYNSYM);
	}
	symbol_table_sort(table);
	plt_span(binary, &symbols->stubs_start, &symbols->stubs_end);
}

void elf_symbols_add(struct elf_symbols *symbols, const struct image *binary,
		     const struct elf_file *debug)
{
	symbols->has_locals |= add_debug_symbols(&symbols->table, binary, debug);
	symbols->measured = false;
	symbol_table_sort(&symbols->table);
}

void elf_symbols_free(struct elf_symbols *symbols)
{
	symbol_table_free(&symbols->table);
	symbol_table_free(&symbols->stubs);
	*symbols = (struct elf_symbols){};
}

static bool needs_measuring(struct elf_symbols *symbols, uint64_t offset)
{
	const struct symbol *below =
		symbols->measured ? NULL : symbol_table_below(&symbols->table, offset);
	return below && below->flags & SYMBOL_UNSIZED && offset - below->start < below->size &&
	       !elf_symbols_find(symbols, offset, &(struct function){});
}

static bool needs_stubs(const struct elf_symbols *symbols, uint64_t offset)
{
	return !symbols->stubs_read && offset >= symbols->stubs_start &&
	       offset < symbols->stubs_end;
}

bool elf_symbols_read_more(struct elf_symbols *symbols, int fd, uint64_t offset)
{
	bool stubs = needs_stubs(symbols, offset);
	if (!stubs && !needs_measuring(symbols, offset))
		return false;
	AUTO(image) *binary = image_open(fd);
	if (!binary) {
		symbols->stubs_read = symbols->measured = true;
		return true;
	}
	if (stubs) {
		plt_read(&symbols->stubs, binary, &symbols->table);
		symbols->stubs_read = true;
	}
	if (needs_measuring(symbols, offset)) {
		measure_unsized(&symbols->table, binary, symbols->has_locals);
		symbols->measured = true;
	}
	return true;
}

bool elf_symbols_find(struct elf_symbols *symbols, uint64_t offset, struct function *ret)
{
	return !needs_stubs(symbols, offset) && (symbol_table_find(&symbols->stubs, offset, ret) ||
						 symbol_table_find(&symbols->table, offset, ret));
}
