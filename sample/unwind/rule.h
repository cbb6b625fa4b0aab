// How to get from a place in the code to its caller. The CFA (canonical frame address) is the
// caller's stack pointer, and registers go by their DWARF numbers.
#pragma once
#include "base/memory.h"

#define MAX_REGISTERS 33
#define MAX_OPERATIONS 128

enum rule_kind {
	RULE_NONE,
	RULE_DEFERRED, // Ask again later.
	RULE_ROOT,
	RULE_OTHER_STACK, // The caller is on a stack that was not copied.
	RULE_FROM_SP,	  // The CFA is `cfa` above the stack pointer,
	RULE_FROM_FP,	  // or above the frame pointer.
	RULE_GENERAL,	  // It takes a struct general_rule.

	// Nothing is proved for these.
	RULE_RECORD,		  // The frame pointer should point at a frame record,
	RULE_RECORD_OR_FRAMELESS, // unless a return address is on top: then that is the caller,
	RULE_RECORD_OR_UNKNOWN,	  // or then there is no telling.
};

// Covers nearly all code, by following only the stack pointer, frame pointer and return address.
struct rule {
	int32_t cfa;
	int32_t return_slot; // From the CFA; 0 while it is in the link register.
	int32_t fp_slot;     // From the CFA; 0 if the frame pointer is still the caller's.
	uint8_t kind;
	bool from_cfi : 1;
	bool inferred : 1;     // From the instructions, so the caller it gives needs checking.
	bool fp_lost : 1;      // The caller's frame pointer cannot be recovered.
	bool keeps_record : 1; // The frame pointer points at this function's frame record.
	bool trampoline : 1;   // Returned into without having made a call.
	bool interrupts : 1;   // The caller was stopped between two instructions.
	bool saves_result : 1; // It saves register 0, as those that deliver exceptions do.
};

static inline bool rule_is_plain(const struct rule *rule)
{
	return rule->from_cfi && (rule->kind == RULE_FROM_SP || rule->kind == RULE_FROM_FP);
}

// A frame record is the caller's frame pointer followed by the return address.
static inline bool rule_saves_record(const struct rule *rule)
{
	return rule->fp_slot && rule->return_slot == rule->fp_slot + 8;
}

// One step of a DWARF expression. Every way to name a register has become DW_OP_bregx.
struct operation {
	uint8_t atom, reg;
	uint64_t number;
};

// Some of a rule's operations; none if the rule says nothing.
struct expression {
	uint8_t start, length;
	bool is_address; // The result says where the value is.
};

struct general_rule {
	struct expression cfa, return_address, registers[MAX_REGISTERS];
	size_t operation_count;
	struct operation operations[MAX_OPERATIONS];
};
