#include "base/tree.h"

#include <criterion/criterion.h>

struct node {
	uint32_t parent, label, other;
};

Test(tree, finds_what_a_search_of_all_nodes_does)
{
	AUTO_FREE_VEC VEC(struct node) nodes = {};
	CLEANUP(tree_index_free) struct tree_index index = {};
	vec_push(&nodes, (struct node){NO_ID, 0, 0});
	unsigned seed = 1;
	for (uint32_t step = 0, parent = 0; step < 5000; step++) {
		if (rand_r(&seed) % 8 == 0)
			parent = (uint32_t)rand_r(&seed) % (uint32_t)MIN(nodes.len, 40);
		uint32_t label = (uint32_t)rand_r(&seed) % 3, expected = 0;
		while (expected < nodes.len && (nodes.items[expected].parent != parent ||
						nodes.items[expected].label != label))
			expected++;
		cr_assert_eq(tree_child(&index, &nodes, parent, label), expected);
		if (expected == nodes.len)
			vec_push(&nodes, (struct node){parent, label, step});
		parent = expected;
	}
	cr_assert_lt(index.count, nodes.len / 2);
}
