// Machine code as text, for x86-64 and arm64. Capstone is loaded when a disassembler is opened.
#pragma once
#include "base/cursor.h"
#include "base/error.h"

enum transfer {
	TRANSFER_NONE,
	TRANSFER_DIRECT,  // A jump or call to `target`,
	TRANSFER_THROUGH, // or to the address that is stored there.
};

struct decoded {
	size_t size; // 0 if not even that is known.
	// NULL if Capstone does not know the instruction. Good until the next one is decoded.
	const char *mnemonic, *operands;
	enum transfer transfer;
	uint64_t target;
};

struct disassembler;

// `machine` is an ELF file's. Without `intel`, x86-64 is written as by AT&T.
MUST_USE struct error *disassembler_open(unsigned machine, bool intel, struct disassembler **ret);
void disassembler_free(struct disassembler *disassembler);
DEFINE_AUTO(disassembler)

// The instruction that starts `code`.
struct decoded disassemble(struct disassembler *disassembler, struct cursor code, uint64_t address);
