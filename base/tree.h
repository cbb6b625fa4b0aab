// Finds a node's children by their labels, in a tree whose nodes lie in a vector that only grows.
// A node starts with two uint32_t: its parent's position and its label.
//
// Stacks add nodes in chains, so most follow their parent in the vector. Those are found there and
// stay out of the index.
#pragma once
#include "base/table.h"

// Zeroed means empty.
struct tree_index {
	struct hash_index hashed;
	size_t count;
};

static inline uint32_t tree_hash(uint32_t parent, uint32_t label)
{
	uint64_t key = (uint64_t)parent << 32 | label;
	return hash_bytes(&key, sizeof(key));
}

static inline bool tree_node_is(const void *nodes, size_t node_size, size_t id, uint32_t parent,
				uint32_t label)
{
	const uint32_t *node = (const void *)((const char *)nodes + id * node_size);
	return node[0] == parent && node[1] == label;
}

static inline uint32_t tree_index_child(struct tree_index *index, const void *nodes,
					size_t node_size, uint32_t len, uint32_t parent,
					uint32_t label)
{
	if (parent + 1 == len || tree_node_is(nodes, node_size, parent + 1, parent, label))
		return parent + 1;
	hash_index_reserve(&index->hashed, index->count);
	uint32_t hash = tree_hash(parent, label);
	struct hash_slot *slot = hash_index_probe(
		&index->hashed, hash, tree_node_is(nodes, node_size, id, parent, label));
	if (!slot->entry) {
		*slot = (struct hash_slot){hash, len + 1};
		index->count++;
	}
	return slot->entry - 1;
}

// The child's position. If that is the vector's length, the caller must append it.
#define tree_child(index, vec, parent, label)                                                      \
	tree_index_child(index, (vec)->items, sizeof(*(vec)->items), (uint32_t)(vec)->len, parent, \
			 label)

// Starts the loads that tree_child() would wait for.
#define tree_prefetch(index, vec, parent, label)          \
	(__builtin_prefetch(&(vec)->items[(parent) + 1]), \
	 __builtin_prefetch(hash_index_first_slot(&(index)->hashed, tree_hash(parent, label))))

static inline void tree_index_free(struct tree_index *index)
{
	free(index->hashed.slots);
}
