// Unfolds a row's call graph from the one tree that all rows share. An entry of the graph is a set
// of that tree's nodes, so the work follows what is shown and no row keeps a tree of its own.
#include "report/row_tree.h"

// How many members ahead their nodes are fetched.
#define AHEAD 16
// The next cache line of a run, which a member reaches a few levels on.
#define NODES_AHEAD 6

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
	uint32_t count; // Of its members, which follow those of the branch before.
};

struct unfolder {
	const struct histogram *histogram;
	const struct row_tree *tree;
	const struct call_tree *calls;
	const struct path_node *nodes;
	struct call_query query;
	enum direction direction;
	VEC(struct member) members, found;
	VEC(struct branch) pending, level;
	struct call_lines lines;

	// All zero between rows.
	uint32_t *step_branches;
	struct weight *run_weights;
};

struct unfolder *unfolder_new(const struct histogram *histogram)
{
	struct unfolder *unfolder = NEW(struct unfolder);
	const struct row_tree *tree = histogram->tree;
	*unfolder = (struct unfolder){histogram, tree, tree->calls, tree->calls->nodes.items,
				      .step_branches =
					      mem_alloc(tree->steps.len + 1, sizeof(uint32_t))};
	return unfolder;
}

void unfolder_free(struct unfolder *unfolder)
{
	if (!unfolder)
		return;
	vec_free(&unfolder->members);
	vec_free(&unfolder->found);
	vec_free(&unfolder->pending);
	vec_free(&unfolder->level);
	vec_free(&unfolder->lines);
	free(unfolder->step_branches);
	free(unfolder->run_weights);
	free(unfolder);
}

// Adds the node to the level that is being gathered, which has a branch for each step.
static inline void find(struct unfolder *unfolder, uint32_t node, struct weight weight)
{
	uint32_t step = label_step(unfolder->tree, unfolder->nodes[node].label);
	uint32_t *slot = &unfolder->step_branches[step];
	if (!*slot) {
		vec_push(&unfolder->level,
			 (struct branch){{.place = unfolder->nodes[node].place}, step, 0});
		*slot = (uint32_t)unfolder->level.len;
	}
	struct branch *branch = &unfolder->level.items[*slot - 1];
	weight_add(&branch->line.weight, weight);
	branch->count++;
	*vec_extend(&unfolder->found, 1) = (struct member){node, step, weight};
}

static void find_runs_below(struct unfolder *unfolder, uint32_t node)
{
	const struct call_run *runs = unfolder->calls->runs.items;
	uint32_t run = call_run_of(unfolder->calls, node);
	for_each_run_below(child, unfolder->calls, run) {
		struct weight weight = unfolder->direction == TO_CALLEES
					       ? runs[child].total
					       : unfolder->run_weights[child];
		if (weight.samples)
			find(unfolder, runs[child].first, weight);
	}
}

static inline void find_next(struct unfolder *unfolder, struct member member)
{
	if (unfolder->direction == TO_CALLERS) {
		uint32_t parent = unfolder->nodes[member.node].parent;
		if (unfolder->nodes[parent].parent != CALL_ROOT)
			find(unfolder, parent, member.weight);
	} else if (call_ends_run(unfolder->calls, member.node)) {
		find_runs_below(unfolder, member.node);
	} else {
		find(unfolder, member.node + 1, member.weight);
	}
}

static void find_onward(struct unfolder *unfolder, const struct member *members, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (i + AHEAD < count) {
			__builtin_prefetch(&unfolder->nodes[members[i + AHEAD].node + 1]);
			__builtin_prefetch(&unfolder->calls->starts[members[i + AHEAD].node / 64]);
		}
		__builtin_prefetch(&unfolder->nodes[members[i].node] + NODES_AHEAD);
		find_next(unfolder, members[i]);
	}
}

static int compare_lightest_first(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;
	return COMPARE(a->line.weight.period, b->line.weight.period) ?: COMPARE(b->step, a->step);
}

// Queues the branches that are heavy enough, so that the heaviest comes off first, and its members
// with it. Gives the weight of all.
static struct weight queue_level(struct unfolder *unfolder, uint32_t depth, uint64_t parent_period)
{
	uint32_t *slots = unfolder->step_branches;
	uint64_t whole = unfolder->query.of_parent ? parent_period : unfolder->histogram->whole;
	size_t base = unfolder->pending.len;
	struct weight sum = {};
	vec_for(branch, &unfolder->level) {
		slots[branch->step] = 0;
		weight_add(&sum, branch->line.weight);
		branch->line.depth = depth;
		branch->line.parent_period = parent_period;
		if (percent_of(branch->line.weight.period, whole) >= unfolder->query.least_percent)
			vec_push(&unfolder->pending, *branch);
	}
	size_t count = unfolder->pending.len - base, found = TAKE_AS(unfolder->found.len, 0);
	unfolder->level.len = 0;
	if (!count)
		return sum;
	struct branch *queued = &unfolder->pending.items[base];
	qsort(queued, count, sizeof(*queued), compare_lightest_first);
	queued->line.last = true;
	// For now a slot is one more than the place of its branch's next member.
	for (size_t i = 0; i < count; i++) {
		slots[queued[i].step] = (uint32_t)unfolder->members.len + 1;
		vec_extend(&unfolder->members, queued[i].count);
	}
	for (const struct member *member = unfolder->found.items; found--; member++) {
		if (slots[member->step])
			unfolder->members.items[slots[member->step]++ - 1] = *member;
	}
	for (size_t i = 0; i < count; i++)
		slots[queued[i].step] = 0;
	return sum;
}

// Adds the row's samples to each run on their way, and gives their group.
static struct member weigh_paths(struct unfolder *unfolder, const struct row *row)
{
	const struct call_tree *calls = unfolder->calls;
	if (!unfolder->run_weights)
		unfolder->run_weights = mem_alloc(calls->runs.len, sizeof(struct weight));
	uint32_t outermost = CALL_ROOT;
	for (uint32_t leaf = row->first_node; leaf != NO_ID;
	     leaf = unfolder->tree->next_nodes[leaf]) {
		struct weight self = call_self(calls, leaf);
		for (uint32_t at = call_run_of(calls, leaf); at != CALL_ROOT;
		     at = calls->runs.items[at].parent)
			weight_add(&unfolder->run_weights[outermost = at], self);
	}
	return (struct member){calls->runs.items[outermost].first,
			       .weight = unfolder->run_weights[outermost]};
}

static void clear_paths(struct unfolder *unfolder, const struct row *row)
{
	const struct call_tree *calls = unfolder->calls;
	for (uint32_t leaf = row->first_node; leaf != NO_ID;
	     leaf = unfolder->tree->next_nodes[leaf]) {
		for (uint32_t at = call_run_of(calls, leaf); unfolder->run_weights[at].samples;
		     at = calls->runs.items[at].parent)
			unfolder->run_weights[at] = (struct weight){};
	}
}

static void find_first(struct unfolder *unfolder, const struct row *row)
{
	if (unfolder->direction == TO_THE_ROW) {
		find_next(unfolder, weigh_paths(unfolder, row));
		return;
	}
	for (uint32_t node = row->first_node; node != NO_ID;
	     node = unfolder->tree->next_nodes[node])
		find(unfolder, node,
		     unfolder->histogram->options.children ? call_total(unfolder->calls, node)
							   : call_self(unfolder->calls, node));
}

const struct call_lines *unfold_calls(struct unfolder *unfolder, const struct row *row,
				      struct call_query query)
{
	unfolder->query = query;
	unfolder->direction = TO_CALLERS;
	if (query.order == ORDER_CALLER)
		unfolder->direction =
			unfolder->histogram->options.children ? TO_CALLEES : TO_THE_ROW;
	unfolder->lines.len = 0;
	find_first(unfolder, row);
	queue_level(unfolder, 0, row->total.period);
	while (unfolder->pending.len) {
		struct branch branch = unfolder->pending.items[--unfolder->pending.len];
		struct call_line line = branch.line;
		unfolder->members.len -= branch.count;
		find_onward(unfolder, &unfolder->members.items[unfolder->members.len],
			    branch.count);
		struct weight onward = queue_level(unfolder, line.depth + 1, line.weight.period);
		line.ended = (struct weight){line.weight.samples - onward.samples,
					     line.weight.period - onward.period};
		vec_push(&unfolder->lines, line);
	}
	if (unfolder->direction == TO_THE_ROW)
		clear_paths(unfolder, row);
	return &unfolder->lines;
}
