#include "report/call_tree.h"

// Where a path's node and those below it go.
struct extent {
	uint32_t start;
	uint32_t size; // Once it has a start: of the part that is filled.
};

static struct extent *measure(const struct call_paths *paths)
{
	struct extent *extents = mem_resize(NULL, paths->nodes.len, sizeof(*extents));
	for (size_t id = 0; id < paths->nodes.len; id++)
		extents[id] = (struct extent){0, 1};
	for (size_t id = paths->nodes.len - 1; id != CALL_ROOT; id--)
		extents[paths->nodes.items[id].parent].size += extents[id].size;
	return extents;
}

static void lay_out(const struct call_paths *paths, struct extent *extents, struct call_node *nodes)
{
	nodes[CALL_ROOT] = (struct call_node){NO_ID, 0, NO_ID, TAKE_AS(extents->size, 1), {}};
	for (size_t id = CALL_ROOT + 1; id < paths->nodes.len; id++) {
		const struct path_node *from = &paths->nodes.items[id];
		struct extent *parent = &extents[from->parent];
		uint32_t start = parent->start + parent->size, size = extents[id].size;
		parent->size += size;
		extents[id] = (struct extent){start, 1};
		nodes[start] = (struct call_node){
			parent->start, from->label, from->place, start + size, {}};
	}
}

static void weigh(struct call_tree *tree, const struct tallies *tallies)
{
	struct call_node *nodes = tree->nodes.items;
	for (size_t i = 0; i < tallies->len; i++)
		weight_add(&nodes[tree->leaves.items[i]].total, tallies->items[i].weight);
	for (size_t id = tree->nodes.len - 1; id != CALL_ROOT; id--)
		weight_add(&nodes[nodes[id].parent].total, nodes[id].total);
}

struct call_tree *call_tree_new(const struct profile *profile, const struct tallies *tallies,
				const struct call_labels *labels)
{
	AUTO(call_paths) *paths = call_paths_new(profile, tallies, labels);
	AUTO_FREE struct extent *extents = measure(paths);
	struct call_tree *tree = NEW(struct call_tree);
	lay_out(paths, extents, vec_extend(&tree->nodes, paths->nodes.len));
	tree->leaves = TAKE_AS(paths->leaves, (struct id_list){});
	vec_for(leaf, &tree->leaves)
		*leaf = extents[*leaf].start;
	weigh(tree, tallies);
	return tree;
}

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->leaves);
	free(tree);
}
