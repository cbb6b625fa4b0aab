#include "base/table.h"

#include <sys/random.h>

uint64_t hash_seed;

__attribute__((constructor)) static void choose_seed(void)
{
	// Without randomness the tables still work.
	(void)!getrandom(&hash_seed, sizeof(hash_seed), GRND_NONBLOCK);
}

void hash_index_grow(struct hash_index *index)
{
	struct hash_index old = *index;
	index->mask = old.slots ? old.mask * 2 + 1 : 15;
	index->slots = mem_filled(index->mask + (size_t)1, sizeof(*old.slots), 0);
	// Packs the used slots first, without a branch: no predictor can guess which they are.
	size_t used = 0;
	for (size_t i = 0; old.slots && i <= old.mask; i++) {
		struct hash_slot slot = old.slots[used] = old.slots[i];
		used += slot.entry != 0;
	}
	for (size_t i = 0; i < used; i++) {
		uint32_t at = old.slots[i].hash;
		while (index->slots[at & index->mask].entry)
			at++;
		index->slots[at & index->mask] = old.slots[i];
	}
	free(old.slots);
}

void hash_index_remove(struct hash_index *index, struct hash_slot *slot)
{
	// Pulls later slots of the run into the hole, so that lookups need no tombstones.
	uint32_t mask = index->mask, hole = (uint32_t)(slot - index->slots);
	for (uint32_t at = (hole + 1) & mask; index->slots[at].entry; at = (at + 1) & mask) {
		if (((at - index->slots[at].hash) & mask) >= ((at - hole) & mask)) {
			index->slots[hole] = index->slots[at];
			hole = at;
		}
	}
	index->slots[hole] = (struct hash_slot){};
}
