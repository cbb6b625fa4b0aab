#include "report/call_paths.h"

#include "base/parallel.h"
#include "base/tree.h"

// Nearly every step down the tree misses the CPU's cache, so it is prepared in two stages, each
// this many tallies or nodes ahead of the next.
#define AHEAD 12
#define POPULATED_NODES ((size_t)32768)

DEFINE_SET(identity_set, struct place_identity)

// Where a node of the profile landed, in the last group that used it.
struct landing {
	uint32_t group, node;
};

// What a step to a frame needs, in an eighth of a cache line.
struct frame_step {
	uint32_t label; // Of its outermost place; NO_ID until it is used.
	uint32_t place; // That place if it is the only one, else NO_ID.
};

struct builder {
	const struct profile *profile;
	const struct call_labels *labels;
	struct call_paths *paths;
	struct tree_index index;
	struct identity_set identities;
	uint32_t *place_labels;
	struct frame_step *steps; // By frame.
	struct id_list path;
	struct landing *landings;
	const struct tallies *tallies;
	// Where the nodes began. If they move, some pages are backed in vain.
	struct path_node *room;
};

static inline uint32_t add_child(struct builder *builder, uint32_t parent, uint32_t label,
				 uint32_t place)
{
	struct call_paths *paths = builder->paths;
	uint32_t child = tree_child(&builder->index, &paths->nodes, parent, label);
	if (child == paths->nodes.len)
		*vec_extend(&paths->nodes, 1) = (struct path_node){parent, label, place};
	return child;
}

static uint32_t label_place(struct builder *builder, uint32_t place)
{
	const struct call_labels *labels = builder->labels;
	return builder->place_labels[place] =
		       labels->place ? labels->place(labels->context, place)
				     : identity_set_intern(&builder->identities,
							   place_identity(builder->profile, place));
}

static inline uint32_t add_place(struct builder *builder, uint32_t parent, uint32_t place)
{
	uint32_t label = builder->place_labels[place];
	return add_child(builder, parent, label == NO_ID ? label_place(builder, place) : label,
			 place);
}

static uint32_t add_places(struct builder *builder, uint32_t parent, uint32_t frame)
{
	uint32_t inner = frame_inner_place(builder->profile, frame);
	uint32_t outer = frame_outer_place(builder->profile, frame);
	for (uint32_t place = outer + 1; place-- > inner;)
		parent = add_place(builder, parent, place);
	builder->steps[frame] =
		(struct frame_step){builder->place_labels[outer], inner == outer ? outer : NO_ID};
	return parent;
}

static inline uint32_t add_frame(struct builder *builder, uint32_t parent, uint32_t frame)
{
	struct frame_step step = builder->steps[frame];
	return step.place == NO_ID ? add_places(builder, parent, frame)
				   : add_child(builder, parent, step.label, step.place);
}

PREFETCHER void prefetch_start(const struct builder *builder, uint32_t callers, uint32_t frame)
{
	__builtin_prefetch(&builder->landings[callers]);
	__builtin_prefetch(&builder->steps[frame]);
}

PREFETCHER void prefetch_step(const struct builder *builder, uint32_t callers, uint32_t frame)
{
	uint32_t parent = builder->landings[callers].node, label = builder->steps[frame].label;
	if (label == NO_ID)
		__builtin_prefetch(&builder->profile->frames.items[frame]);
	else if (parent != CALL_ROOT)
		tree_prefetch(&builder->index, &builder->paths->nodes, parent, label);
}

// Tallies reach the profile's nodes in about the order of their ids.
PREFETCHER void prefetch_nodes_after(const struct builder *builder, uint32_t id)
{
	if (id + 2 * AHEAD >= builder->profile->nodes.len)
		return;
	const struct profile_node *near = &builder->profile->nodes.items[id + AHEAD],
				  *far = near + AHEAD;
	prefetch_start(builder, far->parent, far->frame);
	prefetch_step(builder, near->parent, near->frame);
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
		prefetch_nodes_after(builder, at);
		node = add_frame(builder, node, nodes[at].frame);
		landings[at] = (struct landing){group, node};
	}
	return node;
}

static void add_tallies(struct builder *builder)
{
	const struct tallies *tallies = builder->tallies;
	const struct call_labels *labels = builder->labels;
	struct call_paths *paths = builder->paths;
	vec_for(tally, tallies) {
		if (paths->leaves.len + 2 * AHEAD < tallies->len) {
			const struct tally *near = tally + AHEAD, *far = near + AHEAD;
			prefetch_start(builder, far->callers, far->frame);
			prefetch_step(builder, near->callers, near->frame);
		}
		uint32_t label = labels->group ? labels->group(labels->context, tally) : 0;
		uint32_t group = add_child(builder, CALL_ROOT, label, NO_ID);
		vec_push(&paths->leaves,
			 add_frame(builder, add_callers(builder, group, tally->callers),
				   tally->frame));
	}
}

// Fresh pages would else take a third of the builder's time. It uses both arrays from their starts.
static void populate_ahead(const struct builder *builder)
{
	size_t count = builder->profile->nodes.len;
	for (size_t at = 0; at < count; at += POPULATED_NODES) {
		size_t more = MIN(count - at, POPULATED_NODES);
		mem_populate(builder->landings + at, more * sizeof(*builder->landings));
		mem_populate(builder->room + at, more * sizeof(*builder->room));
	}
}

static void build_or_populate(void *builder, size_t piece)
{
	if (piece)
		populate_ahead(builder);
	else
		add_tallies(builder);
}

struct call_paths *call_paths_new(const struct profile *profile, const struct tallies *tallies,
				  const struct call_labels *labels)
{
	struct call_paths *paths = NEW(struct call_paths);
	bool helped = profile->nodes.len > 4 * POPULATED_NODES && parallel_width() > 1;
	struct builder builder = {
		profile,
		labels,
		paths,
		.place_labels = mem_filled(profile->places.len, sizeof(uint32_t), 0xff),
		.steps = mem_filled(profile->frames.len, sizeof(struct frame_step), 0xff),
		.landings = helped ? mem_alloc(profile->nodes.len, sizeof(struct landing))
				   : mem_filled(profile->nodes.len, sizeof(struct landing), 0),
		.tallies = tallies,
	};
	vec_reserve(&paths->nodes, profile->nodes.len + tallies->len);
	vec_push(&paths->nodes, (struct path_node){NO_ID, 0, NO_ID});
	vec_reserve(&paths->leaves, tallies->len);
	builder.room = paths->nodes.items;
	parallel_for(helped ? 2 : 1, build_or_populate, &builder);
	tree_index_free(&builder.index);
	free(builder.landings);
	free(builder.steps);
	identity_set_free(&builder.identities);
	free(builder.place_labels);
	vec_free(&builder.path);
	return paths;
}

void call_paths_free(struct call_paths *paths)
{
	vec_free(&paths->nodes);
	vec_free(&paths->leaves);
	free(paths);
}
