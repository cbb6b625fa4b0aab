#include "report/call_tree.h"

#include "report/intern.h"

DEFINE_SET(identity_set, struct place_identity)

// Where a node of the profile landed, in the last group that used it.
struct landing {
	uint32_t group, node;
};

struct builder {
	const struct profile *profile;
	const struct call_labels *labels;
	struct call_tree *tree;
	struct hash_index index;
	size_t indexed;
	struct identity_set identities;
	uint32_t *place_labels;
	struct id_list path;
	struct landing *landings;
};

// Most nodes have one child, so the first is kept with its parent and out of the index.
static uint32_t add_child(struct builder *builder, uint32_t parent, uint32_t label, uint32_t place)
{
	struct call_node node = {parent, label, place, NO_ID, NO_ID, {}, {}};
	struct call_tree *tree = builder->tree;
	if (tree->nodes.items[parent].first_child == NO_ID) {
		tree->nodes.items[parent].first_child = (uint32_t)tree->nodes.len;
		vec_push(&tree->nodes, node);
	}
	uint32_t first = tree->nodes.items[parent].first_child;
	if (tree->nodes.items[first].label == label)
		return first;
	return vec_intern_some(&tree->nodes, &builder->index, &builder->indexed, &node, label);
}

static uint32_t add_place(struct builder *builder, uint32_t parent, uint32_t place)
{
	const struct call_labels *labels = builder->labels;
	uint32_t *label = &builder->place_labels[place];
	if (*label == NO_ID)
		*label = labels->place
				 ? labels->place(labels->context, place)
				 : identity_set_intern(&builder->identities,
						       place_identity(builder->profile, place));
	return add_child(builder, parent, *label, place);
}

static uint32_t add_frame(struct builder *builder, uint32_t parent, uint32_t frame)
{
	uint32_t inner = frame_inner_place(builder->profile, frame);
	for (uint32_t place = frame_outer_place(builder->profile, frame) + 1; place-- > inner;)
		parent = add_place(builder, parent, place);
	return parent;
}

static uint32_t add_callers(struct builder *builder, uint32_t group, uint32_t callers)
{
	const struct profile_node *nodes = builder->profile->nodes.items;
	struct landing *landings = builder->landings;
	uint32_t at = callers;
	for (; at >= STACK_ENDS && landings[at].group != group; at = nodes[at].parent)
		vec_push(&builder->path, at);

	uint32_t node = at >= STACK_ENDS ? landings[at].node : group;
	if (at < STACK_ENDS && at != STACK_WHOLE)
		node = add_place(builder, node, TRUNCATED_PLACE);
	while (builder->path.len) {
		at = builder->path.items[--builder->path.len];
		node = add_frame(builder, node, nodes[at].frame);
		landings[at] = (struct landing){group, node};
	}
	return node;
}

static void link_nodes(struct call_tree *tree)
{
	for (uint32_t id = (uint32_t)tree->nodes.len - 1; id != CALL_ROOT; id--) {
		struct call_node *node = &tree->nodes.items[id];
		struct call_node *parent = &tree->nodes.items[node->parent];
		weight_add(&node->total, node->self);
		weight_add(&parent->total, node->total);
		if (parent->first_child != id) {
			struct call_node *first = &tree->nodes.items[parent->first_child];
			node->next_sibling = first->next_sibling;
			first->next_sibling = id;
		}
	}
}

struct call_tree *call_tree_new(const struct profile *profile, const struct tallies *tallies,
				const struct call_labels *labels)
{
	struct call_tree *tree = NEW(struct call_tree);
	struct builder builder = {profile, labels, tree,
				  .landings =
					  mem_alloc(profile->nodes.len, sizeof(struct landing))};
	size_t labels_size = profile->places.len * sizeof(*builder.place_labels);
	builder.place_labels = memset(mem_resize(NULL, labels_size, 1), 0xff, labels_size);
	vec_push(&tree->nodes, (struct call_node){NO_ID, 0, NO_ID, NO_ID, NO_ID, {}, {}});
	vec_reserve(&tree->leaves, tallies->len);
	vec_for(tally, tallies) {
		uint32_t label = labels->group ? labels->group(labels->context, tally) : 0;
		uint32_t group = add_child(&builder, CALL_ROOT, label, NO_ID);
		uint32_t leaf = add_frame(&builder, add_callers(&builder, group, tally->callers),
					  tally->frame);
		weight_add(&tree->nodes.items[leaf].self, tally->weight);
		vec_push(&tree->leaves, leaf);
	}
	link_nodes(tree);
	free(builder.index.slots);
	free(builder.landings);
	identity_set_free(&builder.identities);
	free(builder.place_labels);
	vec_free(&builder.path);
	return tree;
}

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->leaves);
	free(tree);
}
