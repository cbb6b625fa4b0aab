// One walk in progress: the frames found so far, and the checks that a caller must pass.
#pragma once
#include "sample/unwind/cache.h"
#include "sample/unwind/frame.h"

#define RECENT_RANGES 4
#define FAR_SLOTS 16

// An address that has been looked up.
struct site {
	uint64_t address;
	struct place place;
	struct cached_rule *cached; // Good until the next look-up.
};

// Where a walk found return addresses beyond large frames, which no fetching ahead had reached. The
// next walk is likely to want the same.
struct far_slots {
	uint64_t addresses[FAR_SLOTS];
	size_t count; // May pass FAR_SLOTS, and then the outermost are kept.
};

struct walk {
	const struct user_stack *stack;
	const struct arch *arch;
	struct rule_cache *cache;
	struct far_slots *far_slots;
	struct raw_frame *frames;
	size_t count, most;
	struct code_range ranges[RECENT_RANGES];
	size_t ranges_seen;
	const struct code_range *range; // The last one used.
	uint64_t sp;			// As sampled, or 0.
	uint64_t wanted; // If not 0, an address that the copy had room for but stopped short of.
};

// NULL if the address is in no executable mapping.
const struct code_range *walk_search_ranges(struct walk *walk, uint64_t address);

// Takes the signature off a return address.
uint64_t walk_strip(struct walk *walk, uint64_t address);

// False if the address is in no executable mapping. `exact` is false for a return address.
static inline __attribute__((always_inline)) bool walk_look_up(struct walk *walk, uint64_t address,
							       bool exact, struct site *site)
{
	if (walk->arch->address_bits[0])
		address = walk_strip(walk, address);
	uint64_t inside = address - !exact;
	const struct code_range *range = walk->range;
	if (inside - range->start >= range->end - range->start &&
	    !(range = walk_search_ranges(walk, inside)))
		return false;
	site->address = address;
	site->place = (struct place){range, inside - range->start + range->offset, exact};
	site->cached = rule_cache_find(walk->cache, &site->place);
	return true;
}

static inline enum call_site walk_call_site(const struct walk *walk, const struct site *site)
{
	if (site->cached->call_site == CALL_UNCHECKED)
		site->cached->call_site = (uint8_t)table_call_site(
			site->place.range->table, walk->arch, site->place.offset + 1);
	return site->cached->call_site;
}

// Whether a function could return to the site.
static inline bool walk_can_return_to(const struct walk *walk, const struct site *site)
{
	// An executable stack holds only code that jumps on.
	const struct code_range *range = site->place.range;
	if (walk->sp - range->start < range->end - range->start && !range->table)
		return false;
	return site->cached->rule.trampoline || walk_call_site(walk, site) != CALL_ABSENT;
}

// False if there is no room.
static inline bool walk_add_frame(struct walk *walk, const struct site *site)
{
	if (walk->count == walk->most)
		return false;
	// The byte before a trampoline belongs to some other function.
	bool at_start = site->cached->rule.trampoline && !site->place.exact;
	walk->frames[walk->count++] =
		(struct raw_frame){site->place.range->file, site->place.offset + at_start};
	return true;
}

// Carries on from the last frame, which is at `site`, with the kernel's chain from `next` on.
enum stack_end walk_chain(struct walk *walk, struct site site, size_t next);

// The whole walk, from the sampled registers.
enum stack_end walk_copy(struct walk *walk, const struct registers *sampled);
