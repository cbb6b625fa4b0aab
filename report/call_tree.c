#include "report/call_tree.h"

// Where a run and those below it go.
struct extent {
	uint32_t first, parent; // A node, and a run by its rank.
	uint32_t start, end;
};

static void start_run(struct call_tree *tree, size_t node)
{
	tree->starts[node / 64].bits |= UINT64_C(1) << node % 64;
}

// Gives their number. One more starts past the last node.
static size_t find_runs(struct call_tree *tree)
{
	size_t words = tree->nodes.len / 64 + 1, count = 0;
	tree->starts = mem_filled(words, sizeof(*tree->starts), 0);
	start_run(tree, CALL_ROOT);
	start_run(tree, CALL_ROOT + 1);
	for (size_t id = CALL_ROOT + 1; id < tree->nodes.len; id++) {
		size_t after_parent = tree->nodes.items[id].parent + (size_t)1;
		if (after_parent != id) {
			start_run(tree, id);
			start_run(tree, after_parent);
		}
	}
	vec_for(leaf, &tree->leaves)
		start_run(tree, *leaf + (size_t)1);
	start_run(tree, tree->nodes.len);
	for (size_t i = 0; i < words; i++) {
		tree->starts[i].before = count;
		count += (size_t)__builtin_popcountll(tree->starts[i].bits);
	}
	return count - 1;
}

static struct extent *measure(const struct call_tree *tree, size_t count)
{
	struct extent *extents = mem_resize(NULL, count + 1, sizeof(*extents)), *next = extents;
	for (size_t i = 0; i <= tree->nodes.len / 64; i++) {
		for (uint64_t bits = tree->starts[i].bits; bits; bits &= bits - 1)
			*next++ = (struct extent){
				(uint32_t)(64 * i) + (uint32_t)__builtin_ctzll(bits), .end = 1};
	}
	// Later siblings come first here, so for now `start` is a run's distance from its parent's
	// end.
	for (struct extent *run = extents + count - 1; run > extents; run--) {
		run->parent = call_run_rank(tree, tree->nodes.items[run->first].parent);
		extents[run->parent].end += run->end;
		run->start = extents[run->parent].end - 1;
	}
	for (struct extent *run = extents + 1; run < extents + count; run++) {
		run->start = extents[run->parent].end - run->start;
		run->end += run->start;
	}
	return extents;
}

static void lay_out(struct call_tree *tree)
{
	size_t count = find_runs(tree);
	AUTO_FREE struct extent *extents = measure(tree, count);
	struct call_run *runs = vec_extend(&tree->runs, count);
	tree->run_ids = mem_resize(NULL, count, sizeof(*tree->run_ids));
	for (size_t rank = 0; rank < count; rank++) {
		const struct extent *run = &extents[rank];
		tree->run_ids[rank] = run->start;
		runs[run->start] =
			(struct call_run){run->first, run[1].first - 1, run->end,
					  .parent = rank ? extents[run->parent].start : NO_ID};
	}
}

static void weigh(struct call_tree *tree, const struct tallies *tallies)
{
	struct call_run *runs = tree->runs.items;
	for (size_t i = 0; i < tallies->len; i++)
		weight_add(&runs[call_run_of(tree, tree->leaves.items[i])].total,
			   tallies->items[i].weight);
	for (size_t id = tree->runs.len - 1; id; id--)
		weight_add(&runs[runs[id].parent].total, runs[id].total);
}

struct call_tree *call_tree_new(const struct profile *profile, const struct tallies *tallies,
				const struct call_labels *labels)
{
	AUTO_FREE struct call_paths *paths = call_paths_new(profile, tallies, labels);
	struct call_tree *tree = NEW(struct call_tree);
	vec_move(&tree->nodes, &paths->nodes);
	tree->leaves = paths->leaves;
	lay_out(tree);
	weigh(tree, tallies);
	return tree;
}

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->leaves);
	vec_free(&tree->runs);
	free(tree->starts);
	free(tree->run_ids);
	free(tree);
}

struct weight call_self(const struct call_tree *tree, uint32_t node)
{
	if (!call_ends_run(tree, node))
		return (struct weight){};
	uint32_t run = call_run_of(tree, node);
	struct weight self = tree->runs.items[run].total;
	for_each_run_below(child, tree, run) {
		self.samples -= tree->runs.items[child].total.samples;
		self.period -= tree->runs.items[child].total.period;
	}
	return self;
}

void call_tree_callees(const struct call_tree *tree, uint32_t node, struct id_list *callees)
{
	callees->len = 0;
	if (!call_ends_run(tree, node)) {
		vec_push(callees, node + 1);
		return;
	}
	uint32_t run = call_run_of(tree, node);
	for_each_run_below(child, tree, run)
		vec_push(callees, tree->runs.items[child].first);
}
