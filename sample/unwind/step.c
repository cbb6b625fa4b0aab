// Steps from frame to frame through the copied stack.
#include "sample/unwind/walk.h"

// An address further than this above the copy is not on the same stack.
#define LARGEST_STACK (UINT64_C(64) << 20)
// How far a runtime may move the stack pointer between a frame and the next that it calls.
#define LARGEST_ADAPTER 2048
// The copy was written by the kernel, perhaps long ago or on another CPU.
#define PREFETCH_DISTANCE 768
#define LARGE_FRAME 512

enum step {
	STEP_TAKEN,
	STEP_NO_RULE,
	STEP_NEEDS_REGISTER,
	STEP_OFF_COPY,
};

struct stepper {
	struct walk *walk;
	const struct arch *arch;
	struct stack_copy copy;
	struct registers registers; // The current frame's.
	struct site site;
	bool sp_is_rough; // It came from a frame record, and may be below the real one.
	uint64_t missed;  // For STEP_OFF_COPY: the address.
	size_t thorough;  // In so many frames every register is followed, and not only sp and fp.
};

static uint64_t bit(unsigned reg)
{
	return UINT64_C(1) << reg;
}

static enum step off_copy(struct stepper *stepper, uint64_t address)
{
	stepper->missed = address;
	return STEP_OFF_COPY;
}

PREFETCHER void prefetch_past(const uint8_t *slot)
{
	__builtin_prefetch(slot + PREFETCH_DISTANCE);
	__builtin_prefetch(slot + PREFETCH_DISTANCE + CACHE_LINE);
}

static inline void note_slot(struct far_slots *far, uint64_t slot, uint64_t sp)
{
	if (slot - sp > LARGE_FRAME)
		far->addresses[far->count++ % FAR_SLOTS] = slot;
}

static enum step use_cfa(struct stepper *stepper, const struct rule *rule, uint64_t cfa,
			 uint64_t *caller)
{
	const struct arch *arch = stepper->arch;
	struct registers *registers = &stepper->registers;
	uint64_t sp = registers->values[arch->sp];
	if (rule->return_slot) {
		uint64_t slot = cfa + (uint64_t)(int64_t)rule->return_slot;
		if (slot < sp || cfa <= sp)
			return STEP_NO_RULE;
		if (!stack_read(&stepper->copy, slot, caller))
			return off_copy(stepper, slot);
		note_slot(stepper->walk->far_slots, slot, sp);
		prefetch_past(stepper->copy.bytes + (slot - stepper->copy.start));
	} else if (stepper->site.place.exact && cfa >= sp &&
		   register_known(registers, arch->link)) {
		*caller = registers->values[arch->link];
	} else {
		return STEP_NO_RULE;
	}

	uint64_t fp_known = rule->fp_lost ? 0 : registers->known & bit(arch->fp);
	uint64_t fp_slot = cfa + (uint64_t)(int64_t)rule->fp_slot;
	// An epilogue's CFI goes on naming slots that have been popped.
	if (rule->fp_slot && (fp_slot >= sp || !stepper->site.place.exact)) {
		bool read = stack_read(&stepper->copy, fp_slot, &registers->values[arch->fp]);
		fp_known = read ? bit(arch->fp) : 0;
	}
	registers->known = fp_known;
	register_set(registers, arch->sp, cfa);
	return STEP_TAKEN;
}

static enum step step_by_record(struct stepper *stepper, uint64_t *caller)
{
	static const struct rule record = {.return_slot = -8, .fp_slot = -16};
	const struct registers *registers = &stepper->registers;
	uint64_t fp = registers->values[stepper->arch->fp];
	if (!register_known(registers, stepper->arch->fp) || fp % 8)
		return STEP_NO_RULE;
	// The runtime may have switched stacks, and then only the kernel's chain goes on.
	if (fp < registers->values[stepper->arch->sp])
		return fp < stepper->copy.start ? off_copy(stepper, fp) : STEP_NO_RULE;
	stepper->sp_is_rough = true;
	return use_cfa(stepper, &record, fp + 16, caller);
}

// Whether the frame pointer places the frame better than a rough stack pointer does.
static bool record_is_nearby(const struct stepper *stepper, const struct rule *rule)
{
	const struct arch *arch = stepper->arch;
	const uint64_t *values = stepper->registers.values;
	if (!rule->keeps_record || !register_known(&stepper->registers, arch->fp))
		return false;
	uint64_t expected = values[arch->sp] + (uint64_t)((int64_t)rule->cfa + rule->fp_slot);
	return arch->link || values[arch->fp] - expected < LARGEST_ADAPTER;
}

static enum step step_by_offsets(struct stepper *stepper, const struct rule *rule, uint64_t *caller)
{
	const struct arch *arch = stepper->arch;
	const struct registers *registers = &stepper->registers;
	unsigned base = rule->kind == RULE_FROM_FP ? arch->fp : arch->sp;
	int64_t offset = rule->cfa;
	if (stepper->sp_is_rough && base == arch->sp && record_is_nearby(stepper, rule)) {
		base = arch->fp;
		offset = -(int64_t)rule->fp_slot;
	}
	if (!register_known(registers, base))
		return STEP_NEEDS_REGISTER;
	stepper->sp_is_rough = rule->inferred && (stepper->sp_is_rough || base == arch->fp);
	return use_cfa(stepper, rule, registers->values[base] + (uint64_t)offset, caller);
}

// Looks for a return address where a function without a frame would have it.
static bool find_frameless_caller(struct stepper *stepper, const struct rule *rule,
				  struct site *site)
{
	const struct arch *arch = stepper->arch;
	const uint64_t *values = stepper->registers.values;
	uint64_t address = values[arch->link], top, recorded;
	if (arch->link) {
		// The register may only repeat the record, which is then the function's own.
		if (stack_read(&stepper->copy, values[arch->fp] + 8, &recorded) &&
		    recorded == address)
			return false;
	} else if (!stack_read(&stepper->copy, values[arch->sp], &top)) {
		return false;
	} else {
		// A prologue may have pushed the frame pointer already.
		int32_t pushed = top == values[arch->fp] ? 8 : 0;
		uint64_t slot = values[arch->sp] + (uint64_t)(rule->cfa ? rule->cfa - 8 : pushed);
		if (!stack_read(&stepper->copy, slot, &address))
			return false;
	}
	return walk_look_up(stepper->walk, address, false, site) &&
	       walk_can_return_to(stepper->walk, site);
}

// Following the frame pointer out of a function that has no frame would skip its caller.
static enum step step_in_doubt(struct stepper *stepper, const struct rule *rule, uint64_t *caller)
{
	struct site site;
	uint64_t sampled = stepper->site.address;
	enum step step;
	if (!find_frameless_caller(stepper, rule, &site))
		step = step_by_record(stepper, caller);
	else if (rule->kind == RULE_RECORD_OR_FRAMELESS && !site.cached->rule.from_cfi)
		step = step_by_offsets(stepper, rule, caller);
	else
		step = STEP_NO_RULE;
	// The look-up may have displaced this frame's own.
	return walk_look_up(stepper->walk, sampled, true, &stepper->site) ? step : STEP_NO_RULE;
}

static enum step evaluate(struct stepper *stepper, const struct expression_inputs *inputs,
			  struct expression expression, uint64_t *ret)
{
	switch (expression_evaluate(inputs, expression, ret)) {
	case EVALUATED:
		if (!expression.is_address || stack_read(&stepper->copy, *ret, ret))
			return STEP_TAKEN;
		return off_copy(stepper, *ret);
	case NEEDS_MEMORY:
		return off_copy(stepper, *ret);
	case NEEDS_REGISTER:
		return STEP_NEEDS_REGISTER;
	default:
		return STEP_NO_RULE;
	}
}

static void restore_register(const struct stepper *stepper, const struct expression_inputs *inputs,
			     unsigned reg, bool interrupts, struct registers *restored)
{
	const struct registers *registers = &stepper->registers;
	struct expression expression = inputs->rule->registers[reg];
	uint64_t value = 0, sp = registers->values[stepper->arch->sp];
	if (expression.length && expression_evaluate(inputs, expression, &value) != EVALUATED)
		return;
	// In an epilogue a slot outside the frame has been popped, or is found through a register
	// that has.
	bool popped = expression.is_address && stepper->site.place.exact && !interrupts &&
		      reg != stepper->arch->sp && (value < sp || value >= inputs->cfa);
	if (!expression.length || popped) {
		if (registers->known & stepper->arch->callee_saved & bit(reg))
			register_set(restored, reg, registers->values[reg]);
	} else if (!expression.is_address || stack_read(&stepper->copy, value, &value)) {
		register_set(restored, reg, value);
	}
}

static enum step step_generally(struct stepper *stepper, const struct rule *rule, uint64_t *caller)
{
	const struct arch *arch = stepper->arch;
	struct registers *registers = &stepper->registers;
	struct expression_inputs inputs = {
		rule_cache_general(stepper->walk->cache, &stepper->site.place), registers,
		&stepper->copy, 0};
	if (!inputs.rule)
		return STEP_NO_RULE;
	register_set(registers, arch->pc, stepper->site.address);
	uint64_t cfa;
	enum step step = evaluate(stepper, &inputs, inputs.rule->cfa, &cfa);
	if (step != STEP_TAKEN)
		return step;
	inputs.cfa = cfa;
	if ((step = evaluate(stepper, &inputs, inputs.rule->return_address, caller)) != STEP_TAKEN)
		return step;

	struct registers restored = {};
	register_set(&restored, arch->sp, cfa);
	for (unsigned reg = 0; reg < arch->register_count; reg++)
		restore_register(stepper, &inputs, reg, rule->interrupts, &restored);
	// Only a function that has not yet called another can do without any stack.
	uint64_t least = registers->values[arch->sp] + !stepper->site.place.exact;
	if (restored.values[arch->sp] < least && !rule->interrupts)
		return STEP_NO_RULE;
	*registers = restored;
	stepper->sp_is_rough = false;
	return STEP_TAKEN;
}

static enum step take_step(struct stepper *stepper, const struct rule *rule, uint64_t *caller)
{
	switch (rule->kind) {
	case RULE_FROM_SP:
	case RULE_FROM_FP:
		if (stepper->walk->count < stepper->thorough && rule->from_cfi &&
		    !(stepper->sp_is_rough && stepper->arch->link))
			return step_generally(stepper, rule, caller);
		return step_by_offsets(stepper, rule, caller);
	case RULE_GENERAL:
		return step_generally(stepper, rule, caller);
	case RULE_OTHER_STACK:
		return off_copy(stepper, 0);
	case RULE_RECORD:
		return step_by_record(stepper, caller);
	case RULE_RECORD_OR_FRAMELESS:
	case RULE_RECORD_OR_UNKNOWN:
		return step_in_doubt(stepper, rule, caller);
	default:
		return STEP_NO_RULE;
	}
}

// The place in the kernel's chain that came from the frame record at `record`, or 0. It repeats
// the kernel's walk as far as the copy goes.
static size_t find_in_chain(const struct stepper *stepper, uint64_t sampled_fp, uint64_t record)
{
	const struct user_stack *stack = stepper->walk->stack;
	uint64_t fp = sampled_fp, address;
	for (size_t i = 1; i < stack->chain_length && !stack->chain_of_calls; i++) {
		if (fp == record)
			return i;
		// The kernel takes signatures off.
		if (!stack_read(&stepper->copy, fp + 8, &address) ||
		    (uint32_t)address != (uint32_t)stack->chain[i] ||
		    !stack_read(&stepper->copy, fp, &fp))
			break;
	}
	return 0;
}

// The current frame's caller is beyond the copy.
static enum stack_end leave_copy(struct stepper *stepper, const struct registers *sampled)
{
	const struct arch *arch = stepper->arch;
	struct rule *rule = &stepper->site.cached->rule;
	const uint64_t *values = stepper->registers.values;
	const struct user_stack *stack = stepper->walk->stack;
	enum stack_end reason = STACK_COPY_TOO_SMALL;
	if (stepper->missed - stepper->copy.start >= LARGEST_STACK)
		reason = rule->inferred ? STACK_NO_RULE : STACK_UNREADABLE;
	else if (stack->size < stack->size_asked)
		reason = STACK_UNREADABLE;

	// Asked now, as the chain may displace the rule. A frame pointer or JIT code may mislead.
	bool is_sure =
		rule->from_cfi || (rule->kind == RULE_FROM_SP && stepper->site.place.range->table);
	uint64_t fp = values[arch->fp];
	bool at_record = rule->keeps_record && register_known(&stepper->registers, arch->fp) &&
			 (rule->kind != RULE_FROM_SP || fp + 8 == stepper->missed);
	size_t next = at_record ? find_in_chain(stepper, sampled->values[arch->fp], fp) : 0;
	enum stack_end end =
		walk_chain(stepper->walk, stepper->site, next ? next : stack->chain_length);
	bool is_full = end == STACK_TOO_DEEP && stepper->walk->count == stepper->walk->most;
	if (end == STACK_WHOLE || is_full)
		return end;
	if (is_sure && stack->size < stack->size_asked &&
	    stepper->missed - stepper->copy.start < stack->size_asked)
		stepper->walk->wanted = stepper->missed;
	return reason;
}

// Hand-written CFI is often right only at calls, and what is found in place of a return address is
// then most likely a pointer to a function. The byte before one is not within a frame.
static bool needs_call_check(const struct rule *callee, bool exact, const struct rule *caller)
{
	if (callee->interrupts || caller->kind == RULE_ROOT)
		return false;
	return callee->inferred || (exact && !(rule_is_plain(caller) && caller->cfa > 8));
}

// Takes the commonest steps with everything in machine registers: from one caller with plain CFI to
// the next in the same mapping. It leaves anything else, failure included, to the general loop.
static __attribute__((noinline)) void take_plain_steps(struct stepper *stepper)
{
	struct walk *walk = stepper->walk;
	const struct arch *arch = stepper->arch;
	uint64_t *values = stepper->registers.values;
	struct site *site = &stepper->site;
	const struct rule *rule = &site->cached->rule;
	if (!rule_is_plain(rule) || site->place.exact || stepper->sp_is_rough ||
	    stepper->copy.size < 8 || walk->count < stepper->thorough ||
	    !register_known(&stepper->registers, arch->fp))
		return;
	// The stack pointer, the CFA and the slots count from the start of the copy here.
	const uint8_t *bytes = stepper->copy.bytes;
	const uint64_t start = stepper->copy.start, last = stepper->copy.size - 8;
	const uint64_t unsigned_bits = UINT64_MAX >> (-arch->address_bits[0] & 63);
	uint64_t sp = values[arch->sp] - start, fp = values[arch->fp], offset = site->place.offset;
	const struct code_range range = *site->place.range;
	struct raw_frame *frame = walk->frames + walk->count, *end = walk->frames + walk->most;
	while (rule && frame < end) {
		uint64_t cfa = (rule->kind == RULE_FROM_SP ? sp : fp - start) +
			       (uint64_t)(int64_t)rule->cfa;
		uint64_t slot = cfa + (uint64_t)(int64_t)rule->return_slot, caller, saved_fp;
		uint64_t fp_slot = rule->fp_slot ? cfa + (uint64_t)(int64_t)rule->fp_slot : slot;
		if (slot < sp || slot >= cfa || slot > last || fp_slot > last)
			break;
		memcpy(&caller, bytes + slot, sizeof(caller));
		memcpy(&saved_fp, bytes + fp_slot, sizeof(saved_fp));
		prefetch_past(bytes + slot);
		note_slot(walk->far_slots, start + slot, start + sp);
		uint64_t into_range = (caller & unsigned_bits) - 1 - range.start;
		if (into_range >= range.end - range.start)
			break;
		*frame++ = (struct raw_frame){range.file, offset};
		offset = into_range + range.offset;
		sp = cfa;
		fp = rule->fp_slot ? saved_fp : fp;
		rule = rule_cache_plain(walk->cache, (struct place){&range, offset, false},
					start + sp);
	}
	if (frame == walk->frames + walk->count)
		return;
	walk->count = (size_t)(frame - walk->frames);
	site->place.offset = offset;
	site->address = offset + 1 - range.offset + range.start;
	site->cached = rule_cache_find(walk->cache, &site->place);
	stepper->registers.known = bit(arch->sp) | bit(arch->fp);
	values[arch->sp] = start + sp;
	values[arch->fp] = fp;
}

// A signal trampoline ends with its system call, during which the program counter is in whatever
// comes next.
static bool look_up_sampled(struct stepper *stepper)
{
	const struct arch *arch = stepper->arch;
	const struct registers *sampled = &stepper->registers;
	struct site *site = &stepper->site;
	uint64_t pc = sampled->values[arch->pc];
	if (arch->syscall_link && sampled->values[arch->syscall_link] == pc &&
	    walk_look_up(stepper->walk, pc - arch->syscall_size, true, site) &&
	    site->cached->rule.trampoline && site->cached->rule.interrupts)
		return true;
	return walk_look_up(stepper->walk, pc, true, site);
}

// False if it stopped for want of a register that it had not followed.
static bool walk_frames(struct stepper *stepper, const struct registers *sampled,
			enum stack_end *end)
{
	struct walk *walk = stepper->walk;
	struct site *site = &stepper->site;
	stepper->registers = *sampled;
	stepper->sp_is_rough = false;
	walk->count = 0;
	*end = STACK_NO_RULE;
	if (!look_up_sampled(stepper))
		return true;
	while (walk_add_frame(walk, site)) {
		struct rule rule = site->cached->rule;
		if (rule.kind == RULE_ROOT) {
			*end = STACK_WHOLE;
			return true;
		}
		bool exact = site->place.exact;
		uint64_t caller = 0;
		enum step step = take_step(stepper, &rule, &caller);
		if (step == STEP_OFF_COPY)
			*end = leave_copy(stepper, sampled);
		if (step != STEP_TAKEN)
			return step != STEP_NEEDS_REGISTER;
		if (!walk_look_up(walk, caller, rule.interrupts, site) ||
		    (needs_call_check(&rule, exact, &site->cached->rule) &&
		     !walk_can_return_to(walk, site)))
			return true;
		take_plain_steps(stepper);
	}
	*end = STACK_TOO_DEEP;
	return true;
}

// Each step waits for its rule before the next can start. So that the waits overlap, this asks for
// the rule of every word near the top that could be a return address in the sampled file.
PREFETCHER void prefetch_rules(struct walk *walk, const struct stack_copy *copy, uint64_t pc)
{
	const struct code_range *range = walk_search_ranges(walk, pc);
	if (!range)
		return;
	uint64_t start = range->start, size = range->end - start;
	rule_cache_prefetch(walk->cache, (struct place){range, pc - start + range->offset, true});
	uint64_t found[PREFETCH_DISTANCE / sizeof(uint64_t)], word;
	size_t count = 0;
	for (size_t i = 0;
	     i < ARRAY_LEN(found) && stack_read(copy, copy->start + i * sizeof(word), &word); i++) {
		found[count] = word - 1 - start;
		count += found[count] < size;
	}
	for (size_t i = 0; i < count; i++)
		rule_cache_prefetch(walk->cache,
				    (struct place){range, found[i] + range->offset, false});
}

enum stack_end walk_copy(struct walk *walk, const struct registers *sampled)
{
	const struct user_stack *stack = walk->stack;
	struct stepper stepper = {
		.walk = walk,
		.arch = walk->arch,
		.copy = {stack->bytes, sampled->values[walk->arch->sp], stack->size},
	};
	walk->sp = stepper.copy.start;
	for (uint64_t ahead = 0; ahead < PREFETCH_DISTANCE; ahead += 64)
		stack_prefetch(&stepper.copy, stepper.copy.start + ahead);
	size_t far_count = TAKE_AS(walk->far_slots->count, 0);
	for (size_t i = 0; i < MIN(far_count, FAR_SLOTS); i++)
		stack_prefetch(&stepper.copy, walk->far_slots->addresses[i]);
	prefetch_rules(walk, &stepper.copy, sampled->values[walk->arch->pc]);
	enum stack_end end;
	if (walk_frames(&stepper, sampled, &end) || walk->count == 1)
		return end;
	// Few rules need another register, so it is cheapest to start again when one does.
	stepper.thorough = walk->count;
	if (walk_frames(&stepper, sampled, &end) || walk->count <= stepper.thorough)
		return end;
	stepper.thorough = SIZE_MAX;
	walk_frames(&stepper, sampled, &end);
	return end;
}
