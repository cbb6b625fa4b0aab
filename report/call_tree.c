#include "report/call_tree.h"

#include "base/parallel.h"

// Nodes are written in pieces of this many, as their fresh pages take longer than all else here.
#define PIECE_NODES 65536

// Where a path's node and those below it go.
struct extent {
	uint32_t start, end;
};

struct layout {
	const struct call_paths *paths;
	struct extent *extents;
	struct call_node *nodes;
};

static struct extent *measure(const struct call_paths *paths)
{
	struct extent *extents = mem_resize(NULL, paths->nodes.len, sizeof(*extents));
	for (size_t id = 0; id < paths->nodes.len; id++)
		extents[id] = (struct extent){0, 1};
	// Later siblings come first here, so for now `start` is a node's distance from its parent's
	// end.
	for (size_t id = paths->nodes.len - 1; id != CALL_ROOT; id--) {
		struct extent *parent = &extents[paths->nodes.items[id].parent];
		parent->end += extents[id].end;
		extents[id].start = parent->end - 1;
	}
	for (size_t id = CALL_ROOT + 1; id < paths->nodes.len; id++) {
		extents[id].start = extents[paths->nodes.items[id].parent].end - extents[id].start;
		extents[id].end += extents[id].start;
	}
	return extents;
}

static void lay_out(void *context, size_t piece)
{
	const struct layout *layout = context;
	size_t end = MIN((piece + 1) * PIECE_NODES, layout->paths->nodes.len);
	for (size_t id = piece * PIECE_NODES; id < end; id++) {
		const struct path_node *from = &layout->paths->nodes.items[id];
		uint32_t parent = id == CALL_ROOT ? NO_ID : layout->extents[from->parent].start;
		layout->nodes[layout->extents[id].start] = (struct call_node){
			parent, from->label, from->place, layout->extents[id].end, {}};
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
	parallel_for(howmany(paths->nodes.len, PIECE_NODES), lay_out,
		     &(struct layout){paths, extents, vec_extend(&tree->nodes, paths->nodes.len)});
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
