#include "report/annotate/code.h"

#include "base/bisect.h"
#include "report/annotate/disassembler.h"
#include "report/symbols/demangle.h"
#include "report/symbols/elf_file.h"

#include <inttypes.h>

#define LARGEST_FUNCTION (16 << 20)
#define LONGEST_INSTRUCTION 15
#define NEARBY_BYTES 64

// What the dynamic linker will store at an address.
struct slot {
	const char *symbol; // Or NULL,
	uint64_t address;   // and then this.
};

DEFINE_TABLE(slot_table, uint64_t, struct slot)

struct machine_code {
	struct annotation *annotation;
	const struct profile *profile;
	const struct profile_file *file;
	struct source_file *source;
	const struct image *image;
	struct disassembler *disassembler;
	struct slot_table slots;
	bool slots_read;
	struct buffer text;
};

static const char *why_no_binary(const struct machine_code *code)
{
	switch (code->file->kind) {
	case CODE_KERNEL:
	case CODE_MODULE:
		return "is kernel code, which is not read";
	case CODE_JIT:
		return "is code made at run time, which the trace does not keep";
	case CODE_VDSO:
		return "is the kernel's and has no file";
	case CODE_ELF:
		return source_file_status(code->source) == SOURCE_CHANGED
			       ? "has changed since it was recorded; record again, or give the old one's root with --symfs"
			       : "is missing; if it is under another root, give that with --symfs";
	default:
		return "stands for no code that is known";
	}
}

struct machine_code *machine_code_open(struct annotation *annotation, const struct profile *profile,
				       uint32_t file, const struct annotation_options *options)
{
	struct machine_code *code = NEW(struct machine_code);
	*code = (struct machine_code){annotation, profile, .file = &profile->files.items[file]};
	const char *path = code->file->path;
	code->source = source_file_open(&profile->search, path, &code->file->identity);
	code->image = source_file_image(code->source);
	if (!code->image) {
		annotation_note(annotation, "no source or disassembly, only sampled offsets: %s %s",
				path, why_no_binary(code));
		return code;
	}
	if (!source_file_has_lines(code->source))
		annotation_note(
			annotation,
			"no source lines: %s has no debug info; build it with -g, or install its debug symbols",
			path);
	AUTO(error) *error = disassembler_open(code->image->header.e_machine, options->intel,
					       &code->disassembler);
	if (error)
		annotation_note(annotation, "no disassembly of %s: %s", code->file->name,
				error->message);
	return code;
}

void machine_code_free(struct machine_code *code)
{
	disassembler_guard(&code->disassembler);
	source_file_free(code->source);
	slot_table_free(&code->slots);
	buffer_free(&code->text);
	free(code);
}

struct source_file *machine_code_source(const struct machine_code *code)
{
	return code->source;
}

static void read_slots(struct machine_code *code, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf *elf = code->image->elf;
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	Elf_Data *entries = section_data(section), *symbols = section_data(table);
	GElf_Shdr table_header = {};
	gelf_getshdr(table, &table_header);
	GElf_Rela entry;
	for (int i = 0; entries && gelf_getrela(entries, i, &entry); i++) {
		uint64_t type = GELF_R_TYPE(entry.r_info);
		struct slot slot = {};
		GElf_Sym symbol;
		if (type == R_X86_64_RELATIVE)
			slot.address = (uint64_t)entry.r_addend;
		else if ((type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT) && symbols &&
			 gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol))
			slot.symbol = elf_strptr(elf, table_header.sh_link, symbol.st_name);
		slot_table_add(&code->slots, entry.r_offset, NULL)->value = slot;
	}
}

// Only the GOT is sure to keep its values: any other slot is a variable.
static struct slot find_slot(struct machine_code *code, uint64_t address)
{
	GElf_Shdr header;
	bool in_got = false;
	for (const char *const *name = (const char *[]){".got", ".got.plt", NULL}; *name; name++)
		in_got |= image_section(code->image, *name, &header) &&
			  address - header.sh_addr < header.sh_size;
	if (in_got && !TAKE_AS(code->slots_read, true)) {
		for (Elf_Scn *at = NULL; (at = elf_nextscn(code->image->elf, at));) {
			if (gelf_getshdr(at, &header) && header.sh_type == SHT_RELA &&
			    header.sh_flags & SHF_ALLOC)
				read_slots(code, at, &header);
		}
	}
	struct slot_table_entry *found = in_got ? slot_table_find(&code->slots, address) : NULL;
	return found ? found->value : (struct slot){};
}

static const char *keep_callee(struct machine_code *code, const char *symbol, uint64_t past_start)
{
	AUTO_FREE char *name = code->profile->no_demangle ? NULL : demangle(symbol, false);
	code->text.len = 0;
	buffer_add_text(&code->text, name ?: symbol);
	if (past_start)
		buffer_printf(&code->text, "+0x%" PRIx64, past_start);
	return string_pool_keep(&code->annotation->strings, buffer_string(&code->text));
}

static const char *name_address(struct machine_code *code, uint64_t address)
{
	uint64_t offset;
	struct function_name function;
	if (!address || !image_address_to_offset(code->image, address, &offset) ||
	    !source_file_function(code->source, offset, &function, NULL))
		return NULL;
	return keep_callee(code, function.symbol, offset - function.start);
}

static void describe(struct machine_code *code, struct annotated_instruction *instruction,
		     const struct decoded *decoded, const uint8_t *bytes)
{
	struct buffer *text = &code->text;
	text->len = 0;
	if (!decoded->mnemonic) {
		buffer_add_text(text, "(unknown)");
		for (size_t i = 0; i < MIN(instruction->size, LONGEST_INSTRUCTION); i++)
			buffer_printf(text, " %02x", bytes[i]);
	} else if (*decoded->operands) {
		buffer_printf(text, "%-7s %s", decoded->mnemonic, decoded->operands);
	} else {
		buffer_add_text(text, decoded->mnemonic);
	}
	instruction->text = string_pool_keep(&code->annotation->strings, buffer_string(text));
	if (decoded->transfer == TRANSFER_DIRECT)
		instruction->target = decoded->target;
	if (decoded->transfer == TRANSFER_THROUGH) {
		struct slot slot = find_slot(code, decoded->target);
		instruction->callee = slot.symbol ? keep_callee(code, slot.symbol, 0)
						  : name_address(code, slot.address);
	}
}

static struct annotated_instruction *add_instruction(struct machine_code *code, uint64_t offset)
{
	struct annotated_instruction instruction = {offset, offset, .line = NO_ID, .jump = NO_ID};
	if (code->image)
		image_offset_to_address(code->image, offset, &instruction.address);
	vec_push(&code->annotation->instructions, instruction);
	return &vec_last(&code->annotation->instructions);
}

static struct cursor read_code(const struct machine_code *code, uint64_t start, uint64_t size)
{
	Elf_Data *data = NULL;
	if (code->disassembler && start <= INT64_MAX && size <= LARGEST_FUNCTION)
		data = elf_getdata_rawchunk(code->image->elf, (int64_t)start, size, ELF_T_BYTE);
	return data ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

// Decodes the instructions that start from `offset` and before `end`. A hit is known to start an
// instruction, so decoding never runs over one, and finds its way again at the next.
static void add_stretch(struct machine_code *code, struct hit_run hits, uint64_t offset,
			uint64_t end, struct cursor bytes)
{
	const struct hit *hit = hits.items, *last = hits.items + hits.len;
	while (offset < end && cursor_left(&bytes)) {
		struct annotated_instruction *instruction = add_instruction(code, offset);
		if (hit < last && hit->offset == offset)
			instruction->weight = hit++->weight;
		struct decoded decoded =
			disassemble(code->disassembler, bytes, instruction->address);
		if (!decoded.size || (hit < last && hit->offset < offset + decoded.size))
			decoded =
				(struct decoded){.size = (hit < last ? hit->offset : end) - offset};
		instruction->size = (uint32_t)MIN(decoded.size, cursor_left(&bytes));
		describe(code, instruction, &decoded, cursor_take(&bytes, instruction->size));
		offset += instruction->size;
	}
	for (; hit < last; hit++)
		add_instruction(code, hit->offset)->weight = hit->weight;
}

static bool add_whole(struct machine_code *code, struct hit_run hits)
{
	struct function_name function;
	uint64_t size;
	if (!source_file_function(code->source, hits.items->offset, &function, &size) ||
	    hits.items[hits.len - 1].offset - function.start >= size)
		return false;
	struct cursor bytes = read_code(code, function.start, size);
	if (!cursor_left(&bytes))
		return false;
	add_stretch(code, hits, function.start, function.start + size, bytes);
	return true;
}

static void add_clusters(struct machine_code *code, struct hit_run hits)
{
	for (size_t first = 0, next = 1; first < hits.len; first = next++) {
		while (next < hits.len &&
		       hits.items[next].offset - hits.items[next - 1].offset <= NEARBY_BYTES)
			next++;
		uint64_t start = hits.items[first].offset, last = hits.items[next - 1].offset;
		size_t before = code->annotation->instructions.len;
		add_stretch(code, (struct hit_run){hits.items + first, next - first, {}}, start,
			    last + 1, read_code(code, start, last - start + LONGEST_INSTRUCTION));
		code->annotation->instructions.items[before].after_gap = first > 0;
	}
}

static void link_targets(struct machine_code *code, size_t first)
{
	struct {
		struct annotated_instruction *items;
		size_t len;
	} body = {code->annotation->instructions.items + first,
		  code->annotation->instructions.len - first};
	vec_for(instruction, &body) {
		if (!instruction->target)
			continue;
		struct annotated_instruction *there =
			last_up_to(&body, address, instruction->target);
		if (there && there->address == instruction->target) {
			instruction->jump =
				(uint32_t)(there - code->annotation->instructions.items);
			there->is_target = true;
		}
		// Going back to the first instruction may be recursion.
		if (instruction->jump == NO_ID || there == body.items)
			instruction->callee = name_address(code, instruction->target);
	}
}

void machine_code_add_instructions(struct machine_code *code, struct hit_run hits, bool whole)
{
	size_t first = code->annotation->instructions.len;
	if (!whole || !add_whole(code, hits))
		add_clusters(code, hits);
	link_targets(code, first);
}
