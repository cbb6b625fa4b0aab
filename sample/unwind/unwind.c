#include "sample/unwind/unwind.h"

#include "sample/unwind/stack_pages.h"
#include "sample/unwind/walk.h"

#include <linux/perf_event.h>

#ifdef __aarch64__
#define HOST_ARCH arch_arm64
#else
#define HOST_ARCH arch_x86_64
#endif

struct unwinder {
	struct rule_cache cache;
	struct far_slots far_slots;
	pid_t unreadable; // The last process whose memory was refused to us.
};

uint64_t unwind_register_mask(void)
{
	uint64_t mask = 0;
	for (size_t reg = 0; reg < HOST_ARCH.register_count; reg++)
		mask |= UINT64_C(1) << HOST_ARCH.sample_bits[reg];
	return mask;
}

struct unwinder *unwinder_new(struct rule_pool *pool)
{
	struct unwinder *unwinder = mem_check(aligned_alloc(CACHE_LINE, sizeof(*unwinder)));
	memset(unwinder, 0, sizeof(*unwinder));
	rule_cache_init(&unwinder->cache, pool);
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	rule_cache_free(&unwinder->cache);
	free(unwinder);
}

static struct walk start_walk(struct unwinder *unwinder, const struct user_stack *stack,
			      struct raw_frame *frames, size_t most)
{
	static const struct code_range nowhere;
	const struct arch *arch = stack->machine == EM_X86_64	 ? &arch_x86_64
				  : stack->machine == EM_AARCH64 ? &arch_arm64
								 : NULL;
	rule_cache_begin(&unwinder->cache, arch, stack->pid, stack->tid);
	return (struct walk){.stack = stack,
			     .arch = arch,
			     .cache = &unwinder->cache,
			     .far_slots = &unwinder->far_slots,
			     .frames = frames,
			     .most = most,
			     .range = &nowhere};
}

// False unless there are enough to walk from.
static bool read_registers(const struct walk *walk, struct registers *registers)
{
	const struct user_stack *stack = walk->stack;
	const struct arch *arch = walk->arch;
	*registers = (struct registers){};
	if (!arch || stack->abi == PERF_SAMPLE_REGS_ABI_NONE)
		return false;
	uint64_t by_bit[64];
	const uint64_t *next = stack->registers;
	for (uint64_t left = stack->register_mask; left; left &= left - 1)
		by_bit[__builtin_ctzll(left)] = *next++;
	for (unsigned reg = 0; reg < arch->register_count; reg++) {
		if (stack->register_mask >> arch->sample_bits[reg] & 1)
			register_set(registers, reg, by_bit[arch->sample_bits[reg]]);
	}
	return stack->abi == PERF_SAMPLE_REGS_ABI_64 && register_known(registers, arch->pc) &&
	       register_known(registers, arch->sp);
}

// For what cannot be walked.
static enum stack_end first_frame_only(struct walk *walk, const struct registers *registers)
{
	const struct user_stack *stack = walk->stack;
	uint64_t address = stack->chain_length ? stack->chain[0]
			   : walk->arch	       ? registers->values[walk->arch->pc]
					       : 0;
	const struct code_range *range = walk_search_ranges(walk, address);
	if (range && walk->most)
		walk->frames[walk->count++] =
			(struct raw_frame){range->file, address - range->start + range->offset};
	return STACK_NO_RULE;
}

// Without one of its rules, a walk has not checked the frames that it found.
static enum stack_end finish_walk(const struct walk *walk, enum stack_end end, size_t *count)
{
	bool deferred = walk->cache->deferred.serial;
	*count = deferred ? 0 : walk->count;
	return deferred ? STACK_SHED : end;
}

enum stack_end unwind_stack(struct unwinder *unwinder, const struct user_stack *stack,
			    struct raw_frame *frames, size_t most, size_t *count)
{
	struct walk walk = start_walk(unwinder, stack, frames, most);
	struct registers registers;
	enum stack_end end = read_registers(&walk, &registers)
				     ? walk_copy(&walk, &registers)
				     : first_frame_only(&walk, &registers);
	if (walk.wanted && stack->pid && stack->pid != unwinder->unreadable &&
	    !stack_pages_touch(stack->tid, registers.values[walk.arch->sp] + stack->size,
			       walk.wanted))
		unwinder->unreadable = stack->pid;
	return finish_walk(&walk, end, count);
}

// Whether the frame pointer is still that of some caller.
static bool leaves_frame_pointer(const struct rule *rule)
{
	return rule->kind == RULE_FROM_SP && !rule->fp_slot && !rule->fp_lost;
}

// After a function without a frame, the chain goes on above that function's caller. Code that keeps
// no frame pointers may have left anything in the register, so the chain must reach its root or
// hold for a second step.
static enum stack_end skip_caller(struct walk *walk, struct site site)
{
	struct cached_rule as_if_framed = *site.cached;
	as_if_framed.rule.keeps_record = true;
	site.cached = &as_if_framed;
	walk->frames[walk->count++] = (struct raw_frame){walk->stack->unknown, 0};
	size_t gap_end = walk->count;
	enum stack_end end = walk_chain(walk, site, 1);
	if (end == STACK_CHAIN_BROKE && walk->count < gap_end + 2)
		walk->count = gap_end - 1;
	return end;
}

static enum stack_end follow_chain(struct walk *walk)
{
	const struct user_stack *stack = walk->stack;
	struct registers registers;
	if (read_registers(walk, &registers) && !stack->chain_of_calls) {
		enum stack_end end = walk_copy(walk, &registers);
		if (end == STACK_WHOLE || end == STACK_TOO_DEEP)
			return end;
		bool used_all = stack->chain_at_limit && walk->count >= stack->chain_length;
		return used_all ? STACK_TOO_DEEP : STACK_CHAIN_BROKE;
	}
	if (!walk->arch || stack->abi == PERF_SAMPLE_REGS_ABI_32)
		return first_frame_only(walk, &registers);
	struct site site;
	if (!stack->chain_length || !walk_look_up(walk, stack->chain[0], true, &site))
		return STACK_CHAIN_BROKE;
	if (!walk_add_frame(walk, &site))
		return STACK_TOO_DEEP;
	bool skips = !stack->chain_of_calls && leaves_frame_pointer(&site.cached->rule);
	return skips && stack->unknown && walk->count < walk->most ? skip_caller(walk, site)
								   : walk_chain(walk, site, 1);
}

enum stack_end unwind_chain(struct unwinder *unwinder, const struct user_stack *stack,
			    struct raw_frame *frames, size_t most, size_t *count)
{
	struct walk walk = start_walk(unwinder, stack, frames, most);
	return finish_walk(&walk, follow_chain(&walk), count);
}
