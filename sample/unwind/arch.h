// All that the unwinder knows about an architecture.
#pragma once
#include "sample/unwind/code.h"
#include "sample/unwind/rule.h"

// Code that is returned into though it made no call.
enum trampoline {
	TRAMPOLINE_NONE,
	TRAMPOLINE_CONTEXT, // Below a function that makecontext started.
	TRAMPOLINE_SIGNAL,  // Below a signal handler.
};

struct arch {
	uint16_t machine;
	uint8_t register_count;
	uint8_t sp, fp, pc;
	uint8_t link; // Where a call leaves the return address; 0 if it is pushed.
	// Where a system call leaves the address that follows it, or 0, and its length.
	uint8_t syscall_link, syscall_size;
	uint64_t callee_saved;
	uint8_t sample_bits[MAX_REGISTERS];   // Each register's bit in sample_regs_user.
	uint16_t signal_slots[MAX_REGISTERS]; // Where a signal frame keeps it, from its sp.
	uint8_t address_bits[4];	      // To try in turn, if return addresses are signed.

	// For code without CFI. `exact` is false if `position` is a return address.
	struct rule (*infer_rule)(struct code *code, uint64_t position, bool exact);
	// For a Go function whose stack pointer is `depth` below where it was on entry.
	struct rule (*go_rule)(int32_t depth);
	enum trampoline (*trampoline_at)(struct code *code, uint64_t position);
	bool (*follows_call)(struct code *code, uint64_t position);
	// Whether `position` is in the run of instructions, with a call, that a program starts
	// with.
	bool (*in_entry_code)(struct code *code, uint64_t entry, uint64_t position);
	// In the C library: whether main or a thread's function returns here. May be NULL.
	bool (*starts_thread)(struct code *code, uint64_t position);
	// Whether a program's entry is musl's. NULL if the one above is.
	bool (*is_musl_entry)(struct code *code, uint64_t entry);
	// Whether the code is moving to another frame or stack, which its `rule` from CFI does not
	// allow for. May be NULL.
	bool (*is_switching)(struct code *code, uint64_t position, const struct rule *rule);
};

extern const struct arch arch_x86_64, arch_arm64;
