#ifdef __x86_64__
#include "sample/unwind/x86_64/decode.h"

#include "sample/unwind/x86_64/follow.h"
#include "tests/support/shell.h"

#include <fcntl.h>

SCRATCH_SUITE(unwind_decode);

// It has hand-written SSE, AVX and AVX-512 as well as compiled code.
Test(unwind_decode, lengths_agree_with_objdump_on_the_c_library)
{
	const char *listing =
		shell_ok("objcopy -O binary -j .text $(gcc -print-file-name=libc.so.6) text && "
			 "objdump -D -b binary -m i386:x86-64 -w text | "
			 "awk -F'\\t' 'NF > 2 {sub(/:/, \"\", $1); print $1, split($2, _, \" \")}'")
			.out;
	AUTO_CLOSE int fd = open("text", O_RDONLY);
	struct code code;
	code_open(&code, fd, 0);
	size_t decoded = 0, refused = 0;
	for (char *rest = (char *)listing; rest[0] && rest[1];) {
		uint64_t offset = strtoull(rest, &rest, 16), length = strtoull(rest, &rest, 10);
		struct x86_instruction instruction = x86_decode(&code, offset);
		refused += instruction.action == X86_INVALID;
		decoded++;
		// objdump joins fwait to the instruction after it.
		if (instruction.action != X86_INVALID && instruction.length != length &&
		    !code_is(&code, offset, "\x9b"))
			cr_assert_fail("%d bytes at %#lx, not %lu", instruction.length, offset,
				       length);
	}
	cr_assert(decoded > 100000 && refused < decoded / 1000, "%zu of %zu", refused, decoded);
}

// Following the frame pointer from where the frame is gone would skip the caller.
Test(unwind_decode, an_epilogue_that_drops_its_arguments_gives_no_caller)
{
	// As V8's interpreter returns: leave; pop %rcx; add %rbx,%rsp; push %rcx; ret.
	static const uint8_t epilogue[256] = {0xc9, 0x59, 0x48, 0x03, 0xe3, 0x51, 0xc3};
	static const struct {
		unsigned offset, kind;
	} places[] = {{0, RULE_FROM_FP},
		      {1, RULE_NONE},
		      {2, RULE_NONE},
		      {5, RULE_NONE},
		      {6, RULE_FROM_SP}};
	struct code code;
	code_open(&code, -1, getpid());
	for (size_t i = 0; i < ARRAY_LEN(places); i++)
		cr_assert_eq(x86_follow(&code, (uintptr_t)epilogue + places[i].offset, true).kind,
			     places[i].kind, "at %u", places[i].offset);
}

Test(unwind_decode, code_whose_frame_a_callee_builds_has_none_before_that_call)
{
	// mov $0,%ebx; movabs $0,%r12; call; push %rax; call; leave; ret.
	_Alignas(64) static const uint8_t function[256] = {
		0xbb, [5] = 0x49, 0xbc, [15] = 0xe8, [20] = 0x50, 0xe8, [26] = 0xc9, 0xc3};
	static const unsigned before[] = {0, 5, 15};
	struct code code;
	code_open(&code, -1, getpid());
	for (size_t i = 0; i < ARRAY_LEN(before); i++) {
		struct rule rule = x86_follow(&code, (uintptr_t)function + before[i], true);
		cr_assert(rule.kind == RULE_RECORD_OR_FRAMELESS && rule.cfa == 8, "at %u",
			  before[i]);
	}
	cr_assert_eq(x86_follow(&code, (uintptr_t)function + 20, true).kind, RULE_FROM_FP);
}

Test(unwind_decode, every_step_of_a_prologue_has_a_rule_though_no_return_is_near)
{
	// sub $24,%rsp; mov %rbp,16(%rsp); mov %rsp,%rbp; add $16,%rbp; and then only nops.
	static uint8_t function[1024];
	memset(function, 0x90, sizeof(function));
	static const char prologue[] = "\x48\x83\xec\x18\x48\x89\x6c\x24\x10"
				       "\x48\x8b\xec\x48\x83\xc5\x10";
	memcpy(function, prologue, sizeof(prologue) - 1);
	static const struct {
		unsigned offset;
		int cfa, fp_slot;
	} places[] = {{0, 8, 0}, {4, 32, 0}, {9, 32, -16}, {12, 32, -16}};
	struct code code;
	code_open(&code, -1, getpid());
	for (size_t i = 0; i < ARRAY_LEN(places); i++) {
		struct rule rule = x86_follow(&code, (uintptr_t)function + places[i].offset, true);
		cr_assert(rule.kind == RULE_FROM_SP && rule.cfa == places[i].cfa &&
				  rule.fp_slot == places[i].fp_slot,
			  "at %u", places[i].offset);
	}
}
#endif
