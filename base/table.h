// A typed hash map whose entries lie in one array, in the order they were added. An entry's
// position is its id, so the same type serves for interning. Zeroed means empty.
#pragma once
#include "base/vec.h"

#define NO_ID UINT32_MAX

// Random for each run, so that no input can be made to collide.
extern uint64_t hash_seed;

static inline uint32_t hash_bytes(const void *bytes, size_t size)
{
	uint64_t hash = hash_seed;
	for (size_t at = 0; at < size; at += 8) {
		uint64_t word = 0;
		memcpy(&word, (const char *)bytes + at, MIN(size - at, 8));
		__uint128_t product = (__uint128_t)(hash ^ word) * 0x9e3779b97f4a7c15;
		hash = (uint64_t)(product >> 64) ^ (uint64_t)product;
	}
	return (uint32_t)((hash * 0xd6e8feb86659fd93) >> 32);
}

struct hash_slot {
	uint32_t hash;
	uint32_t entry; // The id plus one; 0 in a free slot.
};

// Open addressing over ids; the user compares the keys.
struct hash_index {
	struct hash_slot *slots;
	uint32_t mask;
};

void hash_index_grow(struct hash_index *index);
void hash_index_remove(struct hash_index *index, struct hash_slot *slot);

// Call before looking for the slot of a key that may be added to `count` others.
static inline void hash_index_reserve(struct hash_index *index, size_t count)
{
	if (!index->slots || count > index->mask / 2)
		hash_index_grow(index);
}

// Where a probe starts, for a prefetch. NULL in an empty index.
static inline const struct hash_slot *hash_index_first_slot(const struct hash_index *index,
							    uint32_t hash)
{
	return index->slots ? &index->slots[hash & index->mask] : NULL;
}

// The slot whose entry passes `matches`, an expression of `id`, or the free one where it belongs.
#define hash_index_probe(index, key_hash, matches)                                     \
	({                                                                             \
		struct hash_slot *slot_;                                               \
		for (uint32_t at_ = (key_hash);; at_++) {                              \
			slot_ = &(index)->slots[at_ & (index)->mask];                  \
			uint32_t id = slot_->entry - 1;                                \
			if (!slot_->entry || (slot_->hash == (key_hash) && (matches))) \
				break;                                                 \
		}                                                                      \
		slot_;                                                                 \
	})

struct no_value {
};

#define TABLE_FUNCTION static inline __attribute__((unused))

// Defines `struct NAME`, which vec_for can walk, and `struct NAME_entry {key, value}`.
// Keys are compared as bytes, so their type must have no padding.
//   NAME_find(table, key)         the entry, or NULL
//   NAME_add(table, key, &added)  the entry, with a zeroed value if new; `added` may be NULL
//   NAME_intern(table, key)       the id of the entry, added if need be
//   NAME_remove(table, entry)     moves the last entry into its place
//   NAME_clear, NAME_free
// Pointers to entries last until the next add or remove.
#define DEFINE_TABLE(name, key_type, value_type)                                                   \
	struct name##_entry {                                                                      \
		key_type key;                                                                      \
		value_type value;                                                                  \
	};                                                                                         \
	struct name {                                                                              \
		struct name##_entry *items;                                                        \
		size_t len, capacity;                                                              \
		struct hash_index index;                                                           \
	};                                                                                         \
	TABLE_FUNCTION struct hash_slot *name##_slot(const struct name *table,                     \
						     key_type const *key, uint32_t hash)           \
	{                                                                                          \
		return hash_index_probe(&table->index, hash,                                       \
					!memcmp(&table->items[id].key, key, sizeof(*key)));        \
	}                                                                                          \
	TABLE_FUNCTION struct name##_entry *name##_find(const struct name *table, key_type key)    \
	{                                                                                          \
		if (!table->len)                                                                   \
			return NULL;                                                               \
		uint32_t entry = name##_slot(table, &key, hash_bytes(&key, sizeof(key)))->entry;   \
		return entry ? &table->items[entry - 1] : NULL;                                    \
	}                                                                                          \
	TABLE_FUNCTION NEVER_NULL struct name##_entry *name##_add(struct name *table,              \
								  key_type key, bool *added)       \
	{                                                                                          \
		hash_index_reserve(&table->index, table->len);                                     \
		vec_reserve(table, 1);                                                             \
		uint32_t hash = hash_bytes(&key, sizeof(key));                                     \
		struct hash_slot *slot = name##_slot(table, &key, hash);                           \
		if (added)                                                                         \
			*added = !slot->entry;                                                     \
		if (!slot->entry) {                                                                \
			table->items[table->len++] = (struct name##_entry){.key = key};            \
			*slot = (struct hash_slot){hash, (uint32_t)table->len};                    \
		}                                                                                  \
		return &table->items[slot->entry - 1];                                             \
	}                                                                                          \
	TABLE_FUNCTION uint32_t name##_intern(struct name *table, key_type key)                    \
	{                                                                                          \
		struct name##_entry *entry = name##_add(table, key, NULL);                         \
		return (uint32_t)(entry - table->items);                                           \
	}                                                                                          \
	TABLE_FUNCTION void name##_remove(struct name *table, struct name##_entry *entry)          \
	{                                                                                          \
		struct name##_entry *last = &vec_last(table);                                      \
		size_t size = sizeof(entry->key);                                                  \
		hash_index_remove(&table->index,                                                   \
				  name##_slot(table, &entry->key, hash_bytes(&entry->key, size))); \
		if (entry != last) {                                                               \
			name##_slot(table, &last->key, hash_bytes(&last->key, size))->entry =      \
				(uint32_t)(entry - table->items) + 1;                              \
			*entry = *last;                                                            \
		}                                                                                  \
		table->len--;                                                                      \
	}                                                                                          \
	TABLE_FUNCTION void name##_clear(struct name *table)                                       \
	{                                                                                          \
		if (table->len)                                                                    \
			memset(table->index.slots, 0,                                              \
			       (table->index.mask + (size_t)1) * sizeof(struct hash_slot));        \
		table->len = 0;                                                                    \
	}                                                                                          \
	TABLE_FUNCTION void name##_free(struct name *table)                                        \
	{                                                                                          \
		free(table->index.slots);                                                          \
		vec_free(table);                                                                   \
	}

#define DEFINE_SET(name, key_type) DEFINE_TABLE(name, key_type, struct no_value)
