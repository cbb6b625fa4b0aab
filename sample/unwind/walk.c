#include "sample/unwind/walk.h"

const struct code_range *walk_search_ranges(struct walk *walk, uint64_t address)
{
	for (size_t i = 0; i < MIN(walk->ranges_seen, RECENT_RANGES); i++) {
		if (address >= walk->ranges[i].start && address < walk->ranges[i].end)
			return walk->range = &walk->ranges[i];
	}
	const struct code_range *found = walk->stack->locate(walk->stack->context, address);
	if (!found)
		return NULL;
	struct code_range *kept = &walk->ranges[walk->ranges_seen++ % RECENT_RANGES];
	*kept = *found;
	return walk->range = kept;
}

// How wide addresses are depends on how the kernel was built, and a sample does not say.
uint64_t walk_strip(struct walk *walk, uint64_t address)
{
	for (size_t i = 0; i < ARRAY_LEN(walk->arch->address_bits); i++) {
		uint64_t stripped = address & ((UINT64_C(1) << walk->arch->address_bits[i]) - 1);
		if (stripped == address || walk_search_ranges(walk, stripped))
			return stripped;
	}
	return address;
}

enum stack_end walk_chain(struct walk *walk, struct site site, size_t next)
{
	const struct user_stack *stack = walk->stack;
	bool of_calls = stack->chain_of_calls;
	for (;; next++) {
		struct rule rule = site.cached->rule;
		// The C library keeps no frame pointers, but only its own start-up lies further
		// out.
		if (rule.kind == RULE_ROOT ||
		    (!site.place.exact && walk_call_site(walk, &site) == CALL_STARTS_THREAD))
			return STACK_WHOLE;
		if (!rule.keeps_record && !of_calls)
			return STACK_CHAIN_BROKE;
		if (next >= stack->chain_length)
			return stack->chain_at_limit ? STACK_TOO_DEEP : STACK_CHAIN_BROKE;
		bool exact = of_calls || rule.interrupts;
		if (!walk_look_up(walk, stack->chain[next], exact, &site) ||
		    (!exact && site.cached->rule.kind != RULE_ROOT &&
		     !walk_can_return_to(walk, &site)))
			return STACK_CHAIN_BROKE;
		if (!walk_add_frame(walk, &site))
			return STACK_TOO_DEEP;
	}
}
