#include "sample/tasks/space.h"

#include "base/bisect.h"

static struct mapping hold(struct mapping mapping)
{
	if (mapping.binary) {
		mapping.binary->users++;
		mapping.binary->unused_since_ns = 0;
	}
	return mapping;
}

static void let_go(const struct mapping *mapping)
{
	if (mapping->binary)
		mapping->binary->users--;
}

static struct mapping part_of(const struct mapping *whole, uint64_t start, uint64_t end)
{
	struct mapping part = *whole;
	part.start = MAX(start, whole->start);
	part.end = MIN(end, whole->end);
	part.offset += part.start - whole->start;
	return part;
}

// The first live mapping that starts at or below the address.
static size_t first_at_or_below(const struct space *space, uint64_t address)
{
	return count_leading(&space->live, start, >, address);
}

// The live mappings that overlap `mapping`.
static void find_overlap(const struct space *space, const struct mapping *mapping, size_t *first,
			 size_t *count)
{
	*first = first_at_or_below(space, mapping->end - 1);
	for (*count = 0; *first + *count < space->live.len &&
			 space->live.items[*first + *count].end > mapping->start;)
		++*count;
}

static void splice(struct space *space, size_t first, size_t removed, const struct mapping *added,
		   size_t count)
{
	vec_reserve(&space->live, count);
	struct mapping *at = space->live.items + first;
	memmove(at + count, at + removed, (space->live.len - first - removed) * sizeof(*at));
	for (size_t i = 0; i < count; i++)
		at[i] = hold(added[i]);
	space->live.len += count - removed;
}

// As when a JIT makes its pages executable again.
static bool repeats(const struct mapping *old, const struct mapping *mapping)
{
	return old->binary == mapping->binary && old->start <= mapping->start &&
	       old->end >= mapping->end &&
	       old->offset - old->start == mapping->offset - mapping->start;
}

bool space_add(struct space *space, const struct mapping *mapping)
{
	size_t first, overlapped;
	find_overlap(space, mapping, &first, &overlapped);
	const struct mapping *old = overlapped ? space->live.items + first : NULL;
	if (old && repeats(old, mapping))
		return false;

	struct mapping added[3];
	size_t count = 0;
	if (old && old[0].end > mapping->end)
		added[count++] = part_of(&old[0], mapping->end, UINT64_MAX);
	added[count++] = *mapping;
	if (old && old[overlapped - 1].start < mapping->start)
		added[count++] = part_of(&old[overlapped - 1], 0, mapping->start);

	// Records of different CPUs may come a little out of order.
	uint64_t until_ns = MAX(mapping->from_ns,
				space->replaced.len ? vec_last(&space->replaced).until_ns : 0);
	for (size_t i = 0; i < overlapped; i++) {
		vec_push(&space->replaced, part_of(&old[i], mapping->start, mapping->end));
		vec_last(&space->replaced).until_ns = until_ns;
	}
	splice(space, first, overlapped, added, count);
	return true;
}

void space_add_beneath(struct space *space, const struct mapping *mapping)
{
	size_t at, overlapped;
	find_overlap(space, mapping, &at, &overlapped);
	uint64_t top = mapping->end;
	for (size_t i = 0; i <= overlapped && top > mapping->start; i++, at++) {
		uint64_t bottom = i < overlapped ? space->live.items[at].end : mapping->start;
		if (bottom < top) {
			struct mapping hole = part_of(mapping, bottom, top);
			splice(space, at++, 0, &hole, 1);
		}
		top = i < overlapped ? space->live.items[at].start : 0;
	}
}

void space_inherit(struct space *child, const struct space *parent)
{
	splice(child, 0, 0, parent->live.items, parent->live.len);
}

static bool covers(const struct mapping *mapping, uint64_t address, uint64_t time_ns)
{
	return address >= mapping->start && address < mapping->end && time_ns >= mapping->from_ns;
}

// The first replaced mapping that lasted beyond that time.
static size_t first_replaced_after(const struct space *space, uint64_t time_ns)
{
	return count_up_to(&space->replaced, until_ns, time_ns);
}

const struct mapping *space_find(const struct space *space, uint64_t address, uint64_t time_ns)
{
	size_t at = first_at_or_below(space, address);
	// Mappings go only by being replaced, so where there is none now there never was one.
	if (at == space->live.len || address >= space->live.items[at].end)
		return NULL;
	if (covers(&space->live.items[at], address, time_ns))
		return &space->live.items[at];
	for (at = first_replaced_after(space, time_ns); at < space->replaced.len; at++) {
		if (covers(&space->replaced.items[at], address, time_ns))
			return &space->replaced.items[at];
	}
	return NULL;
}

bool space_forget(struct space *space, uint64_t before_ns)
{
	size_t count = first_replaced_after(space, before_ns);
	if (!count)
		return false;
	struct mapping *items = space->replaced.items;
	for (size_t i = 0; i < count; i++)
		let_go(&items[i]);
	space->replaced.len -= count;
	memmove(items, items + count, space->replaced.len * sizeof(*items));
	return true;
}

void space_free(struct space *space)
{
	space_forget(space, FOREVER);
	vec_for(mapping, &space->live)
		let_go(mapping);
	vec_free(&space->live);
	vec_free(&space->replaced);
}
