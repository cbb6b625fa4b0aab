#include "sample/unwind/cfi.h"

#include "base/text.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct cfi {
	const struct arch *arch;
	Dwarf_CFI *eh_frame, *debug_frame;
	Dwarf *dwarf; // Owns `debug_frame`.
	size_t size;
};

// libdw takes the index only from a section before .eh_frame, which is not where gold and mold put
// it, and without one it parses every entry. Nothing has been read yet, so the headers can swap.
static void put_index_first(struct image *image)
{
	GElf_Shdr index_header, frames_header;
	Elf_Scn *index = image_section(image, ".eh_frame_hdr", &index_header);
	Elf_Scn *frames = image_section(image, ".eh_frame", &frames_header);
	if (index && frames && elf_ndxscn(index) > elf_ndxscn(frames)) {
		gelf_update_shdr(index, &frames_header);
		gelf_update_shdr(frames, &index_header);
	}
}

static void load_eh_frame(struct cfi *cfi, struct image *image)
{
	GElf_Shdr header;
	uint64_t size = 0;
	if (image_section(image, ".eh_frame", &header)) {
		size = MIN(header.sh_size, MAX_CFI_SIZE);
		if (image_section(image, ".eh_frame_hdr", &header))
			size += MIN(header.sh_size, MAX_CFI_SIZE);
	} else if (!image->header.e_shnum) {
		// libdw goes by the segments then, and reads to the end of the file.
		vec_for(load, &image->loads)
			size = MAX(size, load->p_offset + load->p_filesz);
	}
	if (!size || size >= MAX_CFI_SIZE)
		return;
	put_index_first(image);
	cfi->eh_frame = dwarf_getcfi_elf(image->elf);
	cfi->size += size;
}

// libdw reads and inflates every debug section that it can see.
static void hide_sections_but(struct image *image, Elf_Scn *kept)
{
	size_t names;
	if (elf_getshdrstrndx(image->elf, &names))
		return;
	GElf_Shdr header;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(image->elf, at));) {
		if (at == kept || !gelf_getshdr(at, &header))
			continue;
		const char *name = elf_strptr(image->elf, names, header.sh_name);
		if (name && strstr(name, "debug")) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(at, &header);
		}
	}
}

static void load_debug_frame(struct cfi *cfi, struct image *image)
{
	GElf_Shdr header;
	Elf_Scn *section = image_section(image, ".debug_frame", &header);
	if (!section || header.sh_size >= MAX_CFI_SIZE)
		return;
	GElf_Chdr packed;
	uint64_t size = gelf_getchdr(section, &packed) ? packed.ch_size : header.sh_size;
	if (size >= MAX_CFI_SIZE)
		return;
	hide_sections_but(image, section);
	cfi->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
	cfi->debug_frame = dwarf_getcfi(cfi->dwarf);
	cfi->size += size;
}

struct cfi *cfi_load(struct image *image, const struct arch *arch, bool with_debug_frame)
{
	struct cfi *cfi = NEW(struct cfi);
	cfi->arch = arch;
	load_eh_frame(cfi, image);
	if (with_debug_frame)
		load_debug_frame(cfi, image);
	return cfi;
}

void cfi_free(struct cfi *cfi)
{
	if (!cfi)
		return;
	dwarf_cfi_end(cfi->eh_frame);
	dwarf_end(cfi->dwarf);
	free(cfi);
}

size_t cfi_size(const struct cfi *cfi)
{
	return cfi->size;
}

// What libdw says of one register.
struct location {
	Dwarf_Op *ops, storage[3];
	size_t count;
};

static void locate(Dwarf_Frame *frame, int reg, struct location *location)
{
	if (dwarf_frame_register(frame, reg, location->storage, &location->ops, &location->count))
		*location = (struct location){};
}

static bool is_undefined(const struct location *location)
{
	return !location->count && location->ops;
}

static struct operation convert(const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_reg0 ... DW_OP_reg31:
		return (struct operation){DW_OP_bregx, (uint8_t)(op->atom - DW_OP_reg0), 0};
	case DW_OP_breg0 ... DW_OP_breg31:
		return (struct operation){DW_OP_bregx, (uint8_t)(op->atom - DW_OP_breg0),
					  op->number};
	case DW_OP_regx:
	case DW_OP_bregx:
		return (struct operation){DW_OP_bregx, (uint8_t)MIN(op->number, MAX_REGISTERS),
					  op->atom == DW_OP_bregx ? op->number2 : 0};
	default:
		return (struct operation){op->atom, 0, op->number};
	}
}

// False if there is no room.
static bool add_expression(struct general_rule *general, const Dwarf_Op *ops, size_t count,
			   struct expression *ret)
{
	uint8_t last = count ? ops[count - 1].atom : 0;
	bool names_register = last == DW_OP_regx || (last >= DW_OP_reg0 && last <= DW_OP_reg31);
	count -= last == DW_OP_stack_value;
	if (count > MAX_OPERATIONS - general->operation_count)
		return false;
	*ret = (struct expression){(uint8_t)general->operation_count, (uint8_t)count,
				   !names_register && last != DW_OP_stack_value};
	for (size_t i = 0; i < count; i++)
		general->operations[general->operation_count++] = convert(&ops[i]);
	return true;
}

static bool make_general(const struct arch *arch, Dwarf_Frame *frame, int return_column,
			 struct general_rule *general)
{
	general->operation_count = 0;
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_frame_cfa(frame, &ops, &count) ||
	    !add_expression(general, ops, count, &general->cfa))
		return false;
	general->cfa.is_address = false;

	struct location location;
	for (int reg = 0; reg < arch->register_count; reg++) {
		locate(frame, reg, &location);
		if (!add_expression(general, location.ops, location.count,
				    &general->registers[reg]))
			return false;
	}
	general->return_address = general->registers[return_column];
	if (general->return_address.length || return_column == arch->pc)
		return true;
	Dwarf_Op unchanged = {.atom = DW_OP_regx, .number = (Dwarf_Word)return_column};
	return add_expression(general, &unchanged, 1, &general->return_address);
}

static bool narrow(uint64_t number, int32_t *ret)
{
	*ret = (int32_t)number;
	return (int64_t)number == *ret;
}

// Whether the register is unchanged, which gives slot 0, or saved below the CFA.
static bool find_slot(const struct location *location, int32_t *slot)
{
	const Dwarf_Op *ops = location->ops;
	*slot = 0;
	return !location->count ||
	       (location->count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
		ops[1].atom == DW_OP_plus_uconst && narrow(ops[1].number, slot) && *slot < 0);
}

static bool sp_is_cfa(const struct arch *arch, Dwarf_Frame *frame)
{
	struct location sp;
	locate(frame, arch->sp, &sp);
	return !sp.count || (sp.count == 2 && sp.ops[0].atom == DW_OP_call_frame_cfa &&
			     sp.ops[1].atom == DW_OP_stack_value);
}

static enum rule_kind make_compact(const struct arch *arch, Dwarf_Frame *frame, int return_column,
				   struct rule *rule)
{
	struct location return_address, fp;
	locate(frame, return_column, &return_address);
	if (is_undefined(&return_address))
		return RULE_ROOT;
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return RULE_NONE;
	struct operation cfa = convert(ops);
	locate(frame, arch->fp, &fp);
	if (rule->interrupts || count > 1 || cfa.atom != DW_OP_bregx ||
	    (cfa.reg != arch->sp && cfa.reg != arch->fp) || !narrow(cfa.number, &rule->cfa) ||
	    !find_slot(&return_address, &rule->return_slot) || !find_slot(&fp, &rule->fp_slot) ||
	    (!rule->return_slot && return_column != arch->link) || !sp_is_cfa(arch, frame))
		return RULE_GENERAL;

	// With a link register, a compiler saves the pair side by side only to make a record.
	bool points_at_it = cfa.reg == arch->fp ? rule->fp_slot == -(int64_t)rule->cfa : arch->link;
	rule->keeps_record = rule_saves_record(rule) && points_at_it;
	return cfa.reg == arch->sp ? RULE_FROM_SP : RULE_FROM_FP;
}

// On arm64, glibc's _dl_runtime_resolve leaves the two words that the PLT has pushed out of its
// CFA, which puts the return address above that. Taken at its word, it would show its caller twice.
static bool mend_resolver(const struct arch *arch, Dwarf_Frame *frame, struct rule *rule)
{
	struct location saved;
	Dwarf_Op *ops;
	size_t count;
	int32_t offset;
	locate(frame, (int)arch->link, &saved);
	if (saved.count != 2 || saved.ops[0].atom != DW_OP_call_frame_cfa ||
	    saved.ops[1].atom != DW_OP_plus_uconst || saved.ops[1].number != 8 ||
	    dwarf_frame_cfa(frame, &ops, &count) || count != 1)
		return false;
	struct operation cfa = convert(ops);
	if (cfa.atom != DW_OP_bregx || cfa.reg != arch->sp || !narrow(cfa.number + 16, &offset))
		return false;
	*rule = (struct rule){.kind = RULE_FROM_SP, .cfa = offset, .return_slot = -8};
	return true;
}

// Its table says nothing of the return address until after the first instruction.
static void mend_resolver_entry(struct cfi *cfi, uint64_t next, struct rule *rule)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	if (!dwarf_cfi_addrframe(cfi->eh_frame, next, &frame))
		mend_resolver(cfi->arch, frame, rule);
}

bool cfi_find(struct cfi *cfi, uint64_t address, struct rule *rule, struct general_rule *general,
	      uint64_t *end)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	if (dwarf_cfi_addrframe(cfi->eh_frame, address, &frame) &&
	    dwarf_cfi_addrframe(cfi->debug_frame, address, &frame))
		return false;
	bool is_signal;
	int return_column = dwarf_frame_info(frame, NULL, end, &is_signal);
	*rule = (struct rule){.from_cfi = true, .interrupts = is_signal, .trampoline = is_signal};
	if (return_column < 0 || return_column >= cfi->arch->register_count)
		return true;
	if (cfi->arch->link && !is_signal && mend_resolver(cfi->arch, frame, rule))
		return true;
	rule->kind = (uint8_t)make_compact(cfi->arch, frame, return_column, rule);
	struct location result;
	locate(frame, 0, &result);
	rule->saves_result = result.count && !is_signal;
	if (cfi->arch->link && rule->kind == RULE_FROM_SP && !rule->cfa && *end == address + 4)
		mend_resolver_entry(cfi, *end, rule);
	if (general && !make_general(cfi->arch, frame, return_column, general))
		rule->kind = RULE_NONE;
	return true;
}

void cfi_signal_rule(const struct arch *arch, struct general_rule *general)
{
	general->operation_count = arch->register_count;
	for (uint8_t reg = 0; reg < arch->register_count; reg++) {
		general->operations[reg] =
			(struct operation){DW_OP_bregx, arch->sp, arch->signal_slots[reg]};
		general->registers[reg] = (struct expression){reg, 1, true};
	}
	general->cfa = general->registers[arch->sp];
	general->return_address = general->registers[arch->pc];
}
