// Walks over stacks that are laid out by hand, for what no recording on this machine can show.
#include "base/clock.h"
#include "sample/unwind/unwind.h"
#include "tests/support/random.h"
#include "tests/support/shell.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/stat.h>

SCRATCH_SUITE(unwind_walks);

#define BASE UINT64_C(0x400000)
#define SP UINT64_C(0x7f0000000)
#define SIGNED(address) ((address) | UINT64_C(0x002a) << 48)

// Bits of sample_regs_user.
enum {
	X86_FP = 6,
	X86_SP,
	X86_PC,
	ARM_FP = 29,
	ARM_LINK,
	ARM_SP,
	ARM_PC
};

static struct code_file file = {.kind = CODE_ELF, .serial = 1, .path = "code"};
static struct code_range range;
static uint64_t registers[33], words[64], chain[8];
static struct user_stack stack;

static const struct code_range *locate(void *context, uint64_t address)
{
	(void)context;
	return address >= range.start && address < range.end ? &range : NULL;
}

// Makes ./code, in which a label's address is BASE plus its offset.
static void load(uint16_t machine)
{
	need_program("ld.lld");
	shell_ok("clang --target=%s-linux-gnu -nostdlib -static -fuse-ld=lld -o code "
		 "-Wl,--eh-frame-hdr,--image-base=%#lx,-z,separate-code "
		 "\"$SOURCE\"/tests/workloads/stacks/frames.S",
		 machine == EM_AARCH64 ? "aarch64" : "x86_64", BASE);
	struct stat status;
	file.fd = open("code", O_RDWR);
	cr_assert(!fstat(file.fd, &status));
	file.fd_size = (uint64_t)status.st_size;
	file.fd_modified_ns = timespec_ns(status.st_mtim);
	range = (struct code_range){BASE, BASE + file.fd_size, 0, &file, NULL};
	stack = (struct user_stack){.machine = machine,
				    .abi = PERF_SAMPLE_REGS_ABI_64,
				    .register_mask = (UINT64_C(1) << ARRAY_LEN(registers)) - 1,
				    .registers = registers,
				    .bytes = (const uint8_t *)words,
				    .size = sizeof(words),
				    .size_asked = sizeof(words),
				    .chain = chain,
				    .locate = locate};
	registers[machine == EM_AARCH64 ? ARM_SP : X86_SP] = SP;
}

static uint64_t at(const char *label)
{
	return strtoull(shell_ok("nm code | grep -w %s", label).out, NULL, 16);
}

static enum stack_end walk(__typeof__(unwind_stack) *method, struct raw_frame *frames,
			   size_t *count)
{
	struct unwinder *unwinder = unwinder_new(NULL);
	range.table = unwind_table_new(&file);
	enum stack_end end = method(unwinder, &stack, frames, 8, count);
	unwind_table_free(range.table);
	unwinder_free(unwinder);
	return end;
}

static void expect(__typeof__(unwind_stack) *method, enum stack_end end, const uint64_t *addresses)
{
	struct raw_frame frames[8];
	size_t count, i = 0;
	enum stack_end found = walk(method, frames, &count);
	cr_assert_eq(found, end, "ended for reason %d after %zu frames", found, count);
	for (; addresses[i]; i++)
		cr_assert(i < count && frames[i].offset == addresses[i] - BASE, "frame %zu", i);
	cr_assert_eq(count, i);
}

#define assert_walk(method, end, ...) expect(method, end, (const uint64_t[]){__VA_ARGS__, 0})

// _start has called framed, which has called leaf.
static void lay_out_x86(void)
{
	load(EM_X86_64);
	registers[X86_PC] = chain[0] = at("leaf");
	registers[X86_FP] = SP + 8;
	words[0] = at("in_framed");
	words[2] = chain[1] = at("in_start");
}

Test(unwind_walks, each_way_to_end_has_its_reason)
{
	lay_out_x86();
	uint64_t leaf = at("leaf"), framed = at("in_framed") - 1;
	assert_walk(unwind_stack, STACK_WHOLE, leaf, framed, at("in_start") - 1);
	stack.size = 16;
	assert_walk(unwind_stack, STACK_UNREADABLE, leaf, framed);
	stack.size_asked = 16;
	assert_walk(unwind_stack, STACK_COPY_TOO_SMALL, leaf, framed);
	stack.chain_length = 2;
	assert_walk(unwind_stack, STACK_WHOLE, leaf, framed, at("in_start") - 1);
	stack.abi = PERF_SAMPLE_REGS_ABI_32;
	assert_walk(unwind_stack, STACK_NO_RULE, leaf);
	stack.abi = PERF_SAMPLE_REGS_ABI_64;
	stack.machine = EM_RISCV;
	assert_walk(unwind_stack, STACK_NO_RULE, leaf);
}

Test(unwind_walks, what_cannot_be_a_caller_is_left_out)
{
	lay_out_x86();
	uint64_t leaf = at("leaf"), framed = at("in_framed") - 1;
	words[2] = SP; // Not code.
	assert_walk(unwind_stack, STACK_NO_RULE, leaf, framed);
	words[2] = at("in_start");
	registers[X86_FP] = SP - 16; // The stack pointer would fall.
	assert_walk(unwind_stack, STACK_NO_RULE, leaf, framed);
	words[0] = at("framed") + 1; // No call lies before it.
	assert_walk(unwind_stack, STACK_NO_RULE, leaf);
}

Test(unwind_walks, a_chain_alone_is_cut_where_it_would_mislead)
{
	lay_out_x86();
	stack.abi = PERF_SAMPLE_REGS_ABI_NONE;
	stack.chain_length = 2;
	assert_walk(unwind_chain, STACK_CHAIN_BROKE, at("leaf")); // It would skip framed.
	uint64_t framed = chain[0] = at("in_framed");
	assert_walk(unwind_chain, STACK_WHOLE, framed, at("in_start") - 1);
	chain[1] = at("leaf") + 1;
	assert_walk(unwind_chain, STACK_CHAIN_BROKE, framed);
	stack.chain_length = 1;
	stack.chain_at_limit = true;
	assert_walk(unwind_chain, STACK_TOO_DEEP, framed);
}

Test(unwind_walks, a_skipped_caller_is_marked_if_the_chain_holds)
{
	lay_out_x86();
	stack.abi = PERF_SAMPLE_REGS_ABI_NONE;
	stack.chain_length = 2;
	stack.unknown = &(struct code_file){};
	assert_walk(unwind_chain, STACK_WHOLE, at("leaf"), BASE, at("in_start") - 1);
	chain[1] = at("in_framed");
	assert_walk(unwind_chain, STACK_CHAIN_BROKE, at("leaf"));
}

Test(unwind_walks, a_rewritten_file_gives_no_rules)
{
	lay_out_x86();
	cr_assert(!ftruncate(file.fd, (off_t)file.fd_size + 1));
	assert_walk(unwind_stack, STACK_NO_RULE, at("leaf"));
}

Test(unwind_walks, arm64_link_register_and_signed_returns)
{
	load(EM_AARCH64);
	uint64_t framed = at("in_framed") - 1, start = at("in_start") - 1;
	registers[ARM_LINK] = framed + 1;
	registers[ARM_FP] = SP;
	words[1] = SIGNED(start + 1);
	registers[ARM_PC] = at("leaf");
	assert_walk(unwind_stack, STACK_WHOLE, at("leaf"), framed, start);
	registers[ARM_PC] = at("stub");
	assert_walk(unwind_stack, STACK_WHOLE, at("stub"), framed, start);
	registers[ARM_PC] = at("framed") + 4; // Signed, and not yet saved.
	registers[ARM_LINK] = SIGNED(start + 1);
	assert_walk(unwind_stack, STACK_WHOLE, at("framed") + 4, start);
}

Test(unwind_walks, damaged_cfi_does_no_harm)
{
	lay_out_x86();
	uint64_t first = strtoull(
		shell_ok("objdump -h code | awk '/.eh_frame_hdr/ {print $6}'").out, NULL, 16);
	uint8_t intact[160], damaged[sizeof(intact)];
	cr_assert_eq(pread(file.fd, intact, sizeof(intact), (off_t)first), (ssize_t)sizeof(intact));
	size_t whole = 0;
	for (uint64_t round = 0, seed = 1; round < 3000; round++) {
		memcpy(damaged, intact, sizeof(intact));
		for (int i = 0; i < 3; i++)
			damaged[random_below(&seed, sizeof(intact))] = (uint8_t)random_next(&seed);
		struct stat status;
		cr_assert(pwrite(file.fd, damaged, sizeof(damaged), (off_t)first) > 0);
		cr_assert(!fstat(file.fd, &status));
		file.fd_modified_ns = timespec_ns(status.st_mtim);
		struct raw_frame frames[8];
		size_t count;
		whole += walk(unwind_stack, frames, &count) == STACK_WHOLE;
		cr_assert_geq(count, 1);
	}
	cr_assert(whole > 0 && whole < 3000);
}
