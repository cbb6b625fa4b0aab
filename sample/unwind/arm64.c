// arm64: a call leaves its return address in x30, where it may be signed.
#include "sample/unwind/arch.h"

#include <elf.h>

#define FP 29
#define LINK 30
#define SP 31
#define PC 32
#define MOST_INSTRUCTIONS 64

// The saved registers follow a siginfo_t, the head of a ucontext_t and the fault address.
#define SLOT(reg) (128 + 176 + 8 + 8 * (reg))
#define SAME(reg) (reg)
#define EIGHT(of, n)                                                                         \
	of(n), of((n) + 1), of((n) + 2), of((n) + 3), of((n) + 4), of((n) + 5), of((n) + 6), \
		of((n) + 7)
#define EACH_REGISTER(of) EIGHT(of, 0), EIGHT(of, 8), EIGHT(of, 16), EIGHT(of, 24), of(PC)

#define RET 0xd65f03c0
#define BR_X17 0xd61f0220 // Ends a PLT stub.
#define NOP 0xd503201f
#define BTI_C 0xd503245f
#define MOV_X0_X19 0xaa1303e0
#define CBNZ_X0 0xb5000000
#define MOV_FP_SP 0x910003fd
#define PUSH_X16_LINK 0xa9bf7bf0 // Starts the PLT's first entry.

// 0, which is no instruction, if it cannot be read.
static uint32_t word_at(struct code *code, uint64_t position)
{
	struct cursor cursor = code_at(code, position);
	return cursor_u32(&cursor);
}

// bl, or blr with or without authentication.
static bool is_call(uint32_t word)
{
	return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

// b, or br and ret with or without authentication.
static bool is_jump(uint32_t word)
{
	return (word & 0xfc000000) == 0x14000000 || (word & 0xfebff000) == 0xd61f0000;
}

// stp x29, x30, [sp, #-N]!
static bool pushes_record(uint32_t word)
{
	return (word & 0xffc07fff) == 0xa9807bfd;
}

// Errs towards yes: the register fields of all instructions are looked at alike.
static bool may_change_frame(uint32_t word)
{
	bool is_branch_or_hint = (word & 0x1c000000) == 0x14000000;
	bool is_load_or_store = (word & 0x0a000000) == 0x08000000;
	uint32_t target = word & 31, base = word >> 5 & 31;
	bool adds_to_sp = (word & 0x3f000000) == 0x11000000 && target == SP;
	return !is_branch_or_hint &&
	       (target == FP || target == LINK || adds_to_sp || (is_load_or_store && base == SP));
}

static struct rule infer_rule(struct code *code, uint64_t position, bool exact)
{
	if (!exact)
		return (struct rule){.kind = RULE_RECORD};
	for (uint64_t back = 4; back <= 16; back += 4) {
		if (word_at(code, position - back) == PUSH_X16_LINK)
			return (struct rule){.kind = RULE_FROM_SP, .cfa = 16, .return_slot = -8};
	}
	for (uint64_t i = 0; i < MOST_INSTRUCTIONS; i++) {
		uint32_t word = word_at(code, position + 4 * i);
		if (word == RET || word == BR_X17 || word == PUSH_X16_LINK || pushes_record(word))
			return (struct rule){.kind = RULE_FROM_SP};
		if (word == MOV_FP_SP)
			return (struct rule){.kind = RULE_NONE}; // Halfway through a prologue.
		if (is_call(word) || (word & 0xfe407fff) == 0xa8407bfd) // Or ldp x29, x30.
			return (struct rule){.kind = RULE_RECORD};
		if (!word || is_jump(word) || may_change_frame(word))
			break;
	}
	return (struct rule){.kind = RULE_RECORD_OR_UNKNOWN};
}

// Go keeps the return address at the stack pointer, and the caller's frame pointer below it.
static struct rule go_rule(int32_t depth)
{
	return (struct rule){.kind = RULE_FROM_SP,
			     .cfa = depth,
			     .return_slot = -depth,
			     .fp_slot = depth ? -depth - 8 : 0};
}

// glibc's makecontext trampoline. Its CFI marks it as a root, but does not cover the address before
// it, which is where a caller is looked up.
static bool starts_context(struct code *code, uint64_t position)
{
	uint32_t first = word_at(code, position);
	return (first == NOP || first == BTI_C) && word_at(code, position + 4) == MOV_X0_X19 &&
	       (word_at(code, position + 8) & 0xff00001f) == CBNZ_X0 &&
	       is_jump(word_at(code, position + 12)) && !is_call(word_at(code, position - 4));
}

static enum trampoline trampoline_at(struct code *code, uint64_t position)
{
	if (starts_context(code, position))
		return TRAMPOLINE_CONTEXT;
	// mov x8, #139; svc #0.
	static const uint32_t sigreturn[] = {0xd2801168, 0xd4000001};
	for (uint64_t back = 0; back <= sizeof(sigreturn); back += 4) {
		if (code_equals(code, position - back, sigreturn, sizeof(sigreturn)))
			return TRAMPOLINE_SIGNAL;
	}
	return TRAMPOLINE_NONE;
}

static bool follows_call(struct code *code, uint64_t position)
{
	return position % 4 == 0 && is_call(word_at(code, position - 4));
}

static bool in_entry_code(struct code *code, uint64_t entry, uint64_t position)
{
	bool called = false;
	for (uint64_t at = entry; at < entry + 4 * MOST_INSTRUCTIONS; at += 4) {
		uint32_t word = word_at(code, at);
		called |= is_call(word);
		if (!word || is_jump(word) || pushes_record(word))
			return called && position >= entry && position <= at;
	}
	return false;
}

const struct arch arch_arm64 = {
	.machine = EM_AARCH64,
	.register_count = 33,
	.sp = SP,
	.fp = FP,
	.pc = PC,
	.link = LINK,
	.callee_saved = 0x3ff80000, // x19 to x29.
	.sample_bits = {EACH_REGISTER(SAME)},
	.signal_slots = {EACH_REGISTER(SLOT)},
	.address_bits = {48, 47, 42, 39},
	.infer_rule = infer_rule,
	.go_rule = go_rule,
	.trampoline_at = trampoline_at,
	.follows_call = follows_call,
	.in_entry_code = in_entry_code,
};
