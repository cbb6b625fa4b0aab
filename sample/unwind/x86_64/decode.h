// Just enough of x86-64 to follow a function: each instruction's length, where it goes next and
// what it does to rsp and rbp.
#pragma once
#include "sample/unwind/code.h"

enum x86_action {
	X86_INVALID, // Also traps, after which nothing runs.
	X86_OTHER,
	X86_CALL, // As far as X86_JUMP, or by 0 if through a pointer.
	X86_RETURN,
	X86_JUMP,   // By `amount`, from the next instruction,
	X86_BRANCH, // or only maybe.
	X86_JUMP_INDIRECT,
	X86_JUMP_IMPORTED, // Through a pointer at a fixed place, as in a PLT stub.
	X86_ADD_SP,	   // Pushes and pops too.
	X86_ADD_FP,
	X86_PUSH_FP,
	X86_POP_FP,
	X86_STORE_FP, // At rsp + `amount`.
	X86_LOAD_FP,
	X86_UNLINK_FP,	// From where it points.
	X86_FP_FROM_SP, // Plus `amount`.
	X86_SP_FROM_FP,
	X86_LEAVE,
	X86_CHANGE_SP, // In some other way.
	X86_CHANGE_FP,
};

struct x86_instruction {
	enum x86_action action;
	uint8_t length;
	int64_t amount;
};

struct x86_instruction x86_decode(struct code *code, uint64_t position);
