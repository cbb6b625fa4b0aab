// Unfolds a row's call graph from the one tree that all rows share. An entry of the graph is a set
// of that tree's nodes, so the work follows what is shown and no row keeps a tree of its own.
#include "report/row_tree.h"

// How many members ahead their nodes are fetched.
#define AHEAD 16

enum direction {
	TO_CALLERS,
	TO_CALLEES,
	TO_THE_ROW, // Down from the root, along the stacks that end in the row.
};

struct member {
	uint32_t node, step;
	struct weight weight;
};

struct branch {
	struct call_line line;
	uint32_t step;
	size_t first, count; // Its members.
	size_t members_end;  // Those of its siblings end here, and what follows is spent.
};

struct unfolding {
	struct row_tree *tree;
	const struct call_node *nodes;
	const struct call_query *query;
	uint64_t whole;
	enum direction direction;
	VEC(struct member) members, found;
	VEC(struct branch) pending, level;
};

static inline void find(struct unfolding *unfolding, uint32_t node, struct weight weight)
{
	uint32_t step = label_step(unfolding->tree, unfolding->nodes[node].label);
	*vec_extend(&unfolding->found, 1) = (struct member){node, step, weight};
}

static void find_next(struct unfolding *unfolding, struct member member)
{
	const struct call_node *nodes = unfolding->nodes, *node = &nodes[member.node];
	if (unfolding->direction == TO_CALLERS) {
		if (nodes[node->parent].parent != CALL_ROOT)
			find(unfolding, node->parent, member.weight);
		return;
	}
	for_each_callee(child, nodes, member.node) {
		struct weight weight = unfolding->direction == TO_CALLEES
					       ? nodes[child].total
					       : unfolding->tree->node_weights[child];
		if (weight.samples)
			find(unfolding, child, weight);
	}
}

static void find_onward(struct unfolding *unfolding, const struct member *members, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (i + AHEAD < count) {
			__builtin_prefetch(&unfolding->nodes[members[i + AHEAD].node]);
			__builtin_prefetch(&unfolding->nodes[members[i + AHEAD].node] + 2);
		}
		find_next(unfolding, members[i]);
	}
}

static int compare_lightest_first(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;
	return COMPARE(a->line.weight.period, b->line.weight.period) ?: COMPARE(b->step, a->step);
}

// Merges the nodes found into one branch for each step, and gives their weight.
static struct weight merge_found(struct unfolding *unfolding, struct call_line line)
{
	uint32_t *slots = unfolding->tree->step_branches;
	struct weight sum = {};
	unfolding->level.len = 0;
	vec_for(member, &unfolding->found) {
		if (!slots[member->step]) {
			line.place = unfolding->nodes[member->node].place;
			vec_push(&unfolding->level,
				 (struct branch){.line = line, .step = member->step});
			slots[member->step] = (uint32_t)unfolding->level.len;
		}
		struct branch *branch = &unfolding->level.items[slots[member->step] - 1];
		weight_add(&branch->line.weight, member->weight);
		weight_add(&sum, member->weight);
		branch->count++;
	}
	return sum;
}

// Queues the branches that are heavy enough, so that the heaviest comes off first.
static void queue_level(struct unfolding *unfolding)
{
	uint32_t *slots = unfolding->tree->step_branches;
	const struct call_query *query = unfolding->query;
	size_t base = unfolding->pending.len;
	vec_for(branch, &unfolding->level) {
		uint64_t whole = query->of_parent ? branch->line.parent_period : unfolding->whole;
		slots[branch->step] = 0;
		if (percent_of(branch->line.weight.period, whole) < query->least_percent)
			continue;
		branch->first = unfolding->members.len;
		vec_extend(&unfolding->members, TAKE_AS(branch->count, 0));
		vec_push(&unfolding->pending, *branch);
		slots[branch->step] = (uint32_t)(unfolding->pending.len - base);
	}
	size_t count = unfolding->pending.len - base;
	if (!count)
		return;
	struct branch *queued = &unfolding->pending.items[base];
	vec_for(member, &unfolding->found) {
		if (slots[member->step]) {
			struct branch *branch = &queued[slots[member->step] - 1];
			unfolding->members.items[branch->first + branch->count++] = *member;
		}
	}
	for (size_t i = 0; i < count; i++) {
		slots[queued[i].step] = 0;
		queued[i].members_end = unfolding->members.len;
	}
	qsort(queued, count, sizeof(*queued), compare_lightest_first);
	queued->line.last = true;
}

// Adds the row's samples to each node on their way, and gives their group.
static uint32_t weigh_paths(struct row_tree *tree, const struct row *row)
{
	const struct call_node *nodes = tree->calls->nodes.items;
	if (!tree->node_weights)
		tree->node_weights = mem_alloc(tree->calls->nodes.len, sizeof(struct weight));
	uint32_t at = CALL_ROOT;
	for (uint32_t leaf = row->first_node; leaf != NO_ID; leaf = tree->next_nodes[leaf]) {
		struct weight self = call_node_self(nodes, leaf);
		for (at = leaf; nodes[at].parent != CALL_ROOT; at = nodes[at].parent)
			weight_add(&tree->node_weights[at], self);
	}
	return at;
}

static void clear_paths(struct row_tree *tree, const struct row *row)
{
	for (uint32_t leaf = row->first_node; leaf != NO_ID; leaf = tree->next_nodes[leaf]) {
		for (uint32_t at = leaf; tree->node_weights[at].samples;
		     at = tree->calls->nodes.items[at].parent)
			tree->node_weights[at] = (struct weight){};
	}
}

static void find_first(struct unfolding *unfolding, const struct row *row, bool children)
{
	struct row_tree *tree = unfolding->tree;
	if (unfolding->direction == TO_THE_ROW) {
		find_next(unfolding, (struct member){.node = weigh_paths(tree, row)});
		return;
	}
	for (uint32_t node = row->first_node; node != NO_ID; node = tree->next_nodes[node])
		find(unfolding, node,
		     children ? unfolding->nodes[node].total
			      : call_node_self(unfolding->nodes, node));
}

void histogram_calls(struct histogram *histogram, const struct row *row,
		     const struct call_query *query, struct call_lines *lines)
{
	struct row_tree *tree = histogram->tree;
	bool children = histogram->options.children;
	if (!tree->step_branches)
		tree->step_branches = mem_alloc(tree->steps.len + 1, sizeof(*tree->step_branches));
	struct unfolding unfolding = {tree, tree->calls->nodes.items, query, histogram->whole,
				      .direction = TO_CALLERS};
	if (query->order == ORDER_CALLER)
		unfolding.direction = children ? TO_CALLEES : TO_THE_ROW;

	lines->len = 0;
	find_first(&unfolding, row, children);
	merge_found(&unfolding, (struct call_line){.parent_period = row->total.period});
	queue_level(&unfolding);
	while (unfolding.pending.len) {
		struct branch branch = unfolding.pending.items[--unfolding.pending.len];
		struct call_line line = branch.line;
		unfolding.members.len = branch.members_end;
		unfolding.found.len = 0;
		find_onward(&unfolding, &unfolding.members.items[branch.first], branch.count);
		struct weight onward = merge_found(
			&unfolding, (struct call_line){.depth = line.depth + 1,
						       .parent_period = line.weight.period});
		queue_level(&unfolding);
		line.ended = (struct weight){line.weight.samples - onward.samples,
					     line.weight.period - onward.period};
		vec_push(lines, line);
	}
	if (unfolding.direction == TO_THE_ROW)
		clear_paths(tree, row);
	vec_free(&unfolding.members);
	vec_free(&unfolding.found);
	vec_free(&unfolding.pending);
	vec_free(&unfolding.level);
}
