// An address space against a model that keeps every page's whole history.
#include "sample/tasks/space.h"
#include "tests/support/random.h"

#include <criterion/criterion.h>

#define PAGES 40
#define STEPS 300

struct page {
	const struct binary *binary;
	uint64_t offset;
};

static struct mapping random_mapping(uint64_t *seed, struct binary *binaries, uint64_t from_ns)
{
	uint64_t start = random_below(seed, PAGES - 1),
		 end = start + 1 + random_below(seed, MIN(PAGES - start, 12));
	return (struct mapping){start,	 end,	  start + random_below(seed, 2),
				from_ns, FOREVER, &binaries[random_below(seed, 3)]};
}

static void check(const struct space *space, const struct page *pages, uint64_t time_ns)
{
	for (uint64_t at = 0; at < PAGES; at++) {
		const struct mapping *found = space_find(space, at, time_ns);
		if ((found ? found->binary : NULL) != pages[at].binary ||
		    (found && found->offset + at - found->start != pages[at].offset))
			cr_assert_fail("address %lu is wrong at time %lu", at, time_ns);
	}
}

static void paint(struct page *pages, const struct mapping *mapping, bool only_holes)
{
	for (uint64_t at = mapping->start; at < mapping->end; at++) {
		if (!only_holes || !pages[at].binary)
			pages[at] = (struct page){mapping->binary,
						  mapping->offset + at - mapping->start};
	}
}

Test(spaces, any_past_time_can_be_looked_up)
{
	static struct page history[STEPS][PAGES];
	struct binary binaries[3] = {};
	struct space space = {};
	uint64_t seed = 3;
	for (uint64_t now = 1; now < STEPS; now++) {
		struct mapping mapping = random_mapping(&seed, binaries, now);
		memcpy(history[now], history[now - 1], sizeof(history[now]));
		paint(history[now], &mapping, false);
		space_add(&space, &mapping);
		space_forget(&space, now / 2);
		for (uint64_t then = now / 2; then <= now; then++)
			check(&space, history[then], then);
	}
	space_free(&space);
	cr_assert_eq(binaries[0].users | binaries[1].users | binaries[2].users, 0);
}

Test(spaces, what_is_added_beneath_fills_only_holes)
{
	struct binary binaries[3] = {};
	for (uint64_t round = 0, seed = 4; round < STEPS; round++) {
		CLEANUP(space_free) struct space space = {};
		struct page pages[PAGES] = {};
		for (int i = 0; i < 10; i++) {
			struct mapping mapping = random_mapping(&seed, binaries, 0);
			paint(pages, &mapping, true);
			space_add_beneath(&space, &mapping);
		}
		check(&space, pages, 0);
	}
	cr_assert_eq(binaries[0].users | binaries[1].users | binaries[2].users, 0);
}
