#include "report/annotate/disassembler.h"

#include "base/text.h"

#include <capstone/capstone.h>
#include <ctype.h>
#include <dlfcn.h>
#include <elf.h>

#define FUNCTIONS(X) X(cs_open) X(cs_close) X(cs_option) X(cs_malloc) X(cs_free) X(cs_disasm_iter)
#define MEMBER(name) __typeof__(name) *name;

struct disassembler {
	FUNCTIONS(MEMBER)
	csh handle;
	cs_insn *instruction;
	bool is_x86;
};

static struct error *load_capstone(struct disassembler *disassembler)
{
	// The layout of an instruction differs between major versions.
	AUTO_FREE char *name = str_printf("libcapstone.so.%d", CS_API_MAJOR);
	void *library = dlopen(name, RTLD_LAZY);
#define LOAD(name) &&(disassembler->name = (__typeof__(name) *)dlsym(library, #name))
	if (library FUNCTIONS(LOAD))
		return NULL;
	return error_new("%s cannot be loaded; install libcapstone%d", name, CS_API_MAJOR);
}

struct error *disassembler_open(unsigned machine, bool intel, struct disassembler **ret)
{
	if (machine != EM_X86_64 && machine != EM_AARCH64)
		return error_new("it is for neither x86-64 nor arm64");
	AUTO_FREE struct disassembler *self = NEW(struct disassembler);
	self->is_x86 = machine == EM_X86_64;
	TRY(load_capstone(self));
	if (self->cs_open(self->is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64,
			  self->is_x86 ? CS_MODE_64 : CS_MODE_ARM, &self->handle))
		return error_new("Capstone was built without its architecture");
	if (self->is_x86 && !intel)
		self->cs_option(self->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	self->instruction = mem_check(self->cs_malloc(self->handle));
	*ret = TAKE(self);
	return NULL;
}

void disassembler_free(struct disassembler *disassembler)
{
	disassembler->cs_free(disassembler->instruction, 1);
	disassembler->cs_close(&disassembler->handle);
	free(disassembler);
}

// Capstone lacks many AVX-512 instructions and mismeasures a few, but all that start with a VEX or
// EVEX prefix have one shape. 0 for any other.
static size_t vector_instruction_size(struct cursor code)
{
	const uint8_t *start = code.at;
	uint8_t prefix = cursor_u8(&code), first = cursor_u8(&code);
	if (prefix != 0xc5 && prefix != 0xc4 && prefix != 0x62)
		return 0;
	unsigned map = prefix == 0xc5 ? 1 : first & 7;
	cursor_take(&code, prefix == 0xc5 ? 0 : prefix == 0xc4 ? 1 : 2);
	uint8_t opcode = cursor_u8(&code);
	if (map != 1 || opcode != 0x77) { // vzeroupper has no operands.
		unsigned modrm = cursor_u8(&code), mode = modrm >> 6, base = modrm & 7;
		if (mode != 3 && base == 4)
			base = cursor_u8(&code) & 7;
		cursor_take(&code, mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0);
	}
	if (map == 3 || (map == 1 && opcode && strchr("\x70\x71\x72\x73\xc2\xc4\xc5\xc6", opcode)))
		cursor_take(&code, 1);
	return code.failed ? 0 : (size_t)(code.at - start);
}

// The displacement in "*-0x10(%rip)" or in "qword ptr [rip - 0x10]".
static bool rip_displacement(const char *operands, int64_t *ret)
{
	const char *intel = strstr(operands, "[rip ");
	if (intel)
		*ret = strtoll(intel + strlen("[rip +"), NULL, 0) * (intel[5] == '-' ? -1 : 1);
	else if (*operands == '*' && ends_with(operands, "(%rip)"))
		*ret = strtoll(operands + 1, NULL, 0);
	else
		return false;
	return true;
}

static void find_x86_target(struct decoded *decoded, uint64_t address)
{
	const char *prefix_end = strrchr(decoded->mnemonic, ' ');
	const char *verb = prefix_end ? prefix_end + 1 : decoded->mnemonic;
	int64_t displacement;
	if (*verb != 'j' && !starts_with(verb, "call") && !starts_with(verb, "loop"))
		return;
	if (isdigit((uint8_t)*decoded->operands)) {
		decoded->transfer = TRANSFER_DIRECT;
		decoded->target = strtoull(decoded->operands, NULL, 0);
	} else if (rip_displacement(decoded->operands, &displacement)) {
		decoded->transfer = TRANSFER_THROUGH;
		decoded->target = address + decoded->size + (uint64_t)displacement;
	}
}

static void find_arm64_target(struct decoded *decoded)
{
	const char *verb = decoded->mnemonic, *number = strrchr(decoded->operands, '#');
	static const char *const branches[] = {"b", "bl", "cbz", "cbnz", "tbz", "tbnz"};
	bool branch = starts_with(verb, "b.");
	for (size_t i = 0; i < ARRAY_LEN(branches); i++)
		branch |= !strcmp(verb, branches[i]);
	if (branch && number) {
		decoded->transfer = TRANSFER_DIRECT;
		decoded->target = strtoull(number + 1, NULL, 0);
	}
}

struct decoded disassemble(struct disassembler *disassembler, struct cursor code, uint64_t address)
{
	size_t left = cursor_left(&code);
	size_t size = disassembler->is_x86 ? vector_instruction_size(code) : MIN(left, 4);
	cs_insn *instruction = disassembler->instruction;
	if (!disassembler->cs_disasm_iter(disassembler->handle, &code.at, &left,
					  &(uint64_t){address}, instruction) ||
	    (size && size != instruction->size))
		return (struct decoded){.size = size};
	struct decoded decoded = {instruction->size, instruction->mnemonic, instruction->op_str,
				  TRANSFER_NONE, 0};
	if (disassembler->is_x86)
		find_x86_target(&decoded, address);
	else
		find_arm64_target(&decoded);
	return decoded;
}
