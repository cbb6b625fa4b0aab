// x86-64: its registers, and the few sequences that the unwinder knows by sight.
#include "sample/unwind/arch.h"

#include "sample/unwind/x86_64/decode.h"
#include "sample/unwind/x86_64/follow.h"

#include <elf.h>

#define LONGEST_CALL 8
#define LONGEST_ENTRY_CODE 128
#define LONGEST_LANDING 64 // In instructions.
#define LONGEST_CONTEXT_LOAD 46

#define ENDBR "\xf3\x0f\x1e\xfa"
#define START_CONTEXT "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff" // rsp = rbx; test the word there.
#define SIGRETURN "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"	 // rax = 15; syscall.
#define MUSL_ENTRY "\x48\x31\xed\x48\x89\xe7\x48\x8d\x35"	 // rbp = 0; rdi = rsp; lea to rsi.
#define LOAD_CONTEXT_SP "\x48\x8b\xa2\xa0\x00\x00\x00"		 // From a ucontext_t at rdx.
#define PUSH_CONTEXT_PC "\x48\x8b\x8a\xa8\x00\x00\x00\x51"	 // The same, through rcx.
#define LAND "\x48\x89\xcc"					 // rsp = rcx.

static struct rule go_rule(int32_t depth)
{
	return (struct rule){.kind = RULE_FROM_SP,
			     .cfa = depth + 8,
			     .return_slot = -8,
			     .fp_slot = depth ? -16 : 0};
}

static enum trampoline trampoline_at(struct code *code, uint64_t position)
{
	if (code_is(code, position, START_CONTEXT) || code_is(code, position, ENDBR START_CONTEXT))
		return TRAMPOLINE_CONTEXT;
	// Before or at the system call.
	if (code_is(code, position, SIGRETURN) || code_is(code, position - 7, SIGRETURN))
		return TRAMPOLINE_SIGNAL;
	return TRAMPOLINE_NONE;
}

static bool follows_call(struct code *code, uint64_t position)
{
	for (uint8_t length = LONGEST_CALL; length >= 2; length--) {
		struct x86_instruction instruction = x86_decode(code, position - length);
		if (instruction.action == X86_CALL && instruction.length == length)
			return true;
	}
	return false;
}

static bool in_entry_code(struct code *code, uint64_t entry, uint64_t position)
{
	uint64_t end = entry, last_call_end = entry;
	while (position - entry < LONGEST_ENTRY_CODE && end - entry < LONGEST_ENTRY_CODE) {
		struct x86_instruction instruction = x86_decode(code, end);
		end += instruction.length;
		switch (instruction.action) {
		case X86_CALL:
			last_call_end = end;
			break;
		case X86_INVALID:
		case X86_JUMP_INDIRECT:
			return last_call_end != entry && position < end;
		case X86_ADD_SP:
			// Only a program's entry has something to pop: the number of its arguments.
			if (instruction.amount > 0)
				break;
			return position < last_call_end;
		// An ordinary function: the next one, or a library's first, which may be its entry.
		case X86_RETURN:
		case X86_BRANCH:
		case X86_PUSH_FP:
			return position < last_call_end;
		default:
			break;
		}
	}
	return false;
}

// The calls are the only ones of their form in glibc and musl.
static bool starts_thread(struct code *code, uint64_t position)
{
	struct cursor before = code_at(code, position - 6);
	uint16_t long_call = cursor_u16(&before) & 0xf8ff; // Whatever the register.
	uint32_t field = cursor_u32(&before), short_call = field >> 16 & 0xf8ff;
	// main is called through a register, and its result goes to exit.
	if (short_call == 0xd0ff && code_is(code, position, "\x89\xc7\xe8"))
		return true;
	// musl: a thread's result goes to pthread_exit.
	if (short_call == 0x10ff && code_is(code, position, "\x48\x89\xc7\xe8"))
		return true;
	// glibc: a thread's function is far into its descriptor.
	return long_call == 0x90ff && field >= 0x600 && field < 0x680;
}

static bool is_musl_entry(struct code *code, uint64_t entry)
{
	return code_is(code, entry, MUSL_ENTRY);
}

static bool does_nothing(struct code *code, uint64_t function)
{
	function += code_is(code, function, ENDBR) ? strlen(ENDBR) : 0;
	return code_is(code, function, "\xc3") || code_is(code, function, "\x90\xc3");
}

// To deliver an exception, libgcc overwrites its own saved registers and return address with those
// of the handler's frame. After that it calls only an empty hook for debuggers.
static bool lands_exception(struct code *code, uint64_t position)
{
	// It ends with a return, or with a pop and a jump.
	if (code_is(code, position - 4, LAND) || code_is(code, position - 3, LAND))
		return true;
	for (int i = 0; i < LONGEST_LANDING && !code_is(code, position, LAND); i++) {
		struct x86_instruction instruction = x86_decode(code, position);
		position += instruction.length;
		uint64_t target = position + (uint64_t)instruction.amount;
		switch (instruction.action) {
		case X86_CALL:
			if (!instruction.amount || !does_nothing(code, target))
				return false;
			break;
		case X86_JUMP:
			position = target;
			break;
		case X86_INVALID:
		case X86_RETURN:
		case X86_JUMP_INDIRECT:
		case X86_JUMP_IMPORTED:
			return false;
		default:
			break;
		}
	}
	return code_is(code, position, LAND);
}

// glibc's swapcontext takes the new stack some instructions before it pushes a return address.
static bool loads_context(struct code *code, uint64_t position)
{
	for (uint64_t back = LONGEST_CONTEXT_LOAD; back >= sizeof(LOAD_CONTEXT_SP) - 1; back--) {
		if (code_is(code, position - back, LOAD_CONTEXT_SP))
			return true;
	}
	return code_is(code, position, PUSH_CONTEXT_PC) ||
	       code_is(code, position - 7, PUSH_CONTEXT_PC);
}

static bool is_switching(struct code *code, uint64_t position, const struct rule *rule)
{
	if (rule->saves_result)
		return lands_exception(code, position);
	return rule->kind == RULE_FROM_SP && rule->cfa == 8 && loads_context(code, position);
}

const struct arch arch_x86_64 = {
	.machine = EM_X86_64,
	.register_count = 17, // rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip.
	.sp = 7,
	.fp = 6,
	.pc = 16,
	.syscall_link = 2,
	.syscall_size = 2,
	.callee_saved = 0xf048,
	.sample_bits = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
	.signal_slots = {144, 136, 152, 128, 112, 104, 120, 160, 40, 48, 56, 64, 72, 80, 88, 96,
			 168},
	.infer_rule = x86_follow,
	.go_rule = go_rule,
	.trampoline_at = trampoline_at,
	.follows_call = follows_call,
	.in_entry_code = in_entry_code,
	.starts_thread = starts_thread,
	.is_musl_entry = is_musl_entry,
	.is_switching = is_switching,
};
