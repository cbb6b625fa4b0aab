// The flame view: callers above what they call, each as wide as its share.
#include "report/browser/state.h"

#include <inttypes.h>
#include <math.h>

// The one group of the tree, which stands for all samples.
#define ALL (CALL_ROOT + 1)

void icicle_forget(struct icicle *icicle)
{
	if (icicle->tree)
		call_tree_free(TAKE(icicle->tree));
	free(TAKE(icicle->identities));
	free(TAKE(icicle->matches));
	vec_free(&icicle->boxes);
}

struct label_facts {
	uint64_t identity;
	bool matches;
};

static void build(struct browser *browser)
{
	struct icicle *icicle = &browser->icicle;
	const struct profile *profile = &browser->scene->profile;
	const char *search = buffer_string(&browser->search);
	icicle->tree = call_tree_new(profile, &profile->events.items[browser->event].tallies,
				     &(struct call_labels){});
	size_t count = icicle->tree->nodes.len;
	icicle->identities = mem_alloc(count, sizeof(*icicle->identities));
	icicle->matches = mem_alloc(count, sizeof(bool));
	icicle->matched_period = 0;
	icicle->focus = icicle->selected = ALL;
	AUTO_FREE bool *counted = mem_alloc(count, sizeof(bool));
	AUTO_FREE struct label_facts *labels = mem_alloc(profile->places.len, sizeof(*labels));
	for (uint32_t id = ALL + 1; id < count; id++) {
		const struct path_node *node = &icicle->tree->nodes.items[id];
		struct label_facts *label = &labels[node->label];
		if (!label->identity)
			*label = (struct label_facts){
				identity_of_place(profile, node->place),
				*search && strcasestr(profile->places.items[node->place].name,
						      search)};
		uint64_t identity = identity_add(icicle->identities[node->parent], label->identity);
		icicle->identities[id] = identity;
		icicle->matches[id] = label->matches;
		counted[id] = counted[node->parent] || label->matches;
		if (counted[id] && !counted[node->parent])
			icicle->matched_period += call_total(icicle->tree, id).period;
		if (identity == icicle->focus_identity)
			icicle->focus = id;
		if (identity == icicle->selected_identity)
			icicle->selected = id;
	}
}

static int compare_heaviest_first(const void *left, const void *right, void *tree)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return COMPARE(call_total(tree, b).period, call_total(tree, a).period) ?: COMPARE(a, b);
}

// The focus and its callers take the whole width. What is narrower than half a cell has no box.
static void lay_out(struct icicle *icicle, size_t width)
{
	const struct call_tree *tree = icicle->tree;
	AUTO_FREE_VEC struct id_list ids = {}, callees = {};
	for (uint32_t id = icicle->focus; id != CALL_ROOT; id = tree->nodes.items[id].parent)
		vec_push(&ids, id);
	icicle->boxes.len = 0;
	for (uint32_t depth = 0; depth < ids.len; depth++)
		vec_push(&icicle->boxes,
			 (struct box){ids.items[ids.len - 1 - depth], depth, 0, width, 0});
	double scale = (double)width / (double)MAX(call_total(tree, icicle->focus).period, 1);
	for (size_t i = icicle->boxes.len - 1; i < icicle->boxes.len; i++) {
		struct box parent = icicle->boxes.items[i];
		ids.len = 0;
		call_tree_callees(tree, parent.node, &callees);
		vec_for(id, &callees) {
			if ((double)call_total(tree, *id).period * scale >= 0.5)
				vec_push(&ids, *id);
		}
		qsort_r(ids.items, ids.len, sizeof(*ids.items), compare_heaviest_first,
			icicle->tree);
		double x = parent.exact_x;
		vec_for(id, &ids) {
			double end = x + (double)call_total(tree, *id).period * scale;
			size_t first = (size_t)lround(x), cells = (size_t)lround(end) - first;
			if (cells)
				vec_push(&icicle->boxes,
					 (struct box){*id, parent.depth + 1, first, cells, x});
			x = end;
		}
	}
}

// NULL if the node is too narrow.
static const struct box *box_of(const struct icicle *icicle, uint32_t node)
{
	vec_for(box, &icicle->boxes) {
		if (box->node == node)
			return box;
	}
	return NULL;
}

// The box of the selected node, or of its nearest caller that has one. NULL without samples.
static const struct box *prepare(struct browser *browser)
{
	struct icicle *icicle = &browser->icicle;
	if (!icicle->tree)
		build(browser);
	if (icicle->tree->nodes.len <= ALL)
		return NULL;
	lay_out(icicle, browser->area.width);
	for (uint32_t id = icicle->selected;; id = icicle->tree->nodes.items[id].parent) {
		const struct box *box = box_of(icicle, id);
		if (box)
			return box;
	}
}

static enum style box_style(const struct browser *browser, uint32_t node)
{
	uint32_t id = browser->icicle.tree->nodes.items[node].place;
	if (browser->icicle.matches[node])
		return STYLE_MATCH;
	if (node == ALL || id == TRUNCATED_PLACE)
		return STYLE_PLAIN;
	const struct place *place = &browser->profile->places.items[id];
	const struct profile_file *file = frame_file(browser->profile, place->frame);
	if (file->kind == CODE_OFF_CPU)
		return STYLE_WAITING;
	if (file->kind == CODE_JIT)
		return STYLE_JIT;
	return file_is_kernel(file) ? STYLE_KERNEL : place->inlined ? STYLE_INLINED : STYLE_USER;
}

static const char *node_name(const struct browser *browser, uint32_t node)
{
	uint32_t place = browser->icicle.tree->nodes.items[node].place;
	return node == ALL ? "all" : browser->profile->places.items[place].name;
}

static void describe(struct browser *browser, uint32_t id, size_t y)
{
	const struct call_tree *tree = browser->icicle.tree;
	const struct path_node *node = &tree->nodes.items[id];
	uint64_t whole = browser_histogram(browser)->whole;
	AUTO_BUFFER text = {};
	buffer_printf(&text, "%.2f%% (self %.2f%%)  ",
		      percent_of(call_total(tree, id).period, whole),
		      percent_of(call_self(tree, id).period, whole));
	output_name(&text, node_name(browser, id),
		    browser->area.width - MIN(browser->area.width, text.len));
	if (id != ALL && node->place != TRUNCATED_PLACE) {
		struct place_identity names = place_identity(browser->profile, node->place);
		buffer_add_text(&text, names.inlined ? " (inlined)  " : "  ");
		text_add_printable(&text, names.file);
	}
	screen_put(y, 0, ANY_WIDTH, STYLE_BOLD, buffer_string(&text));
}

void icicle_draw(struct browser *browser)
{
	struct icicle *icicle = &browser->icicle;
	struct area area = browser->area;
	const struct box *selected = prepare(browser);
	if (!selected) {
		screen_put(area.top, 2, ANY_WIDTH, STYLE_PLAIN, "No samples.");
		return;
	}
	if (area.height > 1)
		describe(browser, selected->node, area.top + --area.height);
	icicle->depth.at = selected->depth;
	position_reveal(&icicle->depth, vec_last(&icicle->boxes).depth + (size_t)1, area.height);
	AUTO_BUFFER text = {};
	vec_for(box, &icicle->boxes) {
		if (box->depth < icicle->depth.first ||
		    box->depth >= icicle->depth.first + area.height)
			continue;
		text.len = 0;
		buffer_add_char(&text, box == selected ? '>' : '|');
		// In a narrow box, the start of a name says more than dots do.
		output_name(&text, node_name(browser, box->node),
			    box->width > 20 ? box->width - 1 : ANY_WIDTH);
		screen_put(area.top + box->depth - icicle->depth.first, box->x, box->width,
			   box == selected ? STYLE_BAR : box_style(browser, box->node),
			   buffer_string(&text));
	}
}

// The node that an arrow leads to.
static uint32_t neighbour(const struct icicle *icicle, const struct box *box, int key)
{
	const struct path_node *nodes = icicle->tree->nodes.items;
	if (key == PRESS_UP)
		return box->node == ALL ? ALL : nodes[box->node].parent;
	if (key == PRESS_LEFT)
		return box->depth && box[-1].depth == box->depth ? box[-1].node : box->node;
	for (const struct box *next = box + 1; next <= &vec_last(&icicle->boxes); next++) {
		if (key == PRESS_RIGHT ? next->depth == box->depth
				       : nodes[next->node].parent == box->node)
			return next->node;
	}
	return box->node;
}

static uint32_t leap(const struct icicle *icicle, const struct box *box, int key, size_t steps)
{
	for (uint32_t next; steps-- && (next = neighbour(icicle, box, key)) != box->node;)
		box = box_of(icicle, next);
	return box->node;
}

static void choose(struct icicle *icicle, uint32_t focus, uint32_t selected)
{
	icicle->focus_identity = icicle->identities[icicle->focus = focus];
	icicle->selected_identity = icicle->identities[icicle->selected = selected];
}

bool icicle_key(struct browser *browser, int key)
{
	struct icicle *icicle = &browser->icicle;
	const struct box *box = prepare(browser);
	if (!box)
		return false;
	uint32_t place = icicle->tree->nodes.items[box->node].place;
	switch (key) {
	case PRESS_UP:
	case PRESS_DOWN:
	case PRESS_LEFT:
	case PRESS_RIGHT:
		choose(icicle, icicle->focus, neighbour(icicle, box, key));
		return true;
	case PRESS_PAGE_UP:
	case PRESS_PAGE_DOWN:
	case PRESS_END:
		choose(icicle, icicle->focus,
		       leap(icicle, box, key == PRESS_PAGE_UP ? PRESS_UP : PRESS_DOWN,
			    key == PRESS_END ? SIZE_MAX : browser->area.height));
		return true;
	case PRESS_HOME:
		choose(icicle, ALL, ALL);
		return true;
	case PRESS_ENTER:
		choose(icicle, box->node, box->node);
		return true;
	case PRESS_ESCAPE:
		if (icicle->focus == ALL)
			return false;
		choose(icicle, ALL, box->node);
		return true;
	case 'a':
	case 'd':
	case 'v':
		if (box->node == ALL)
			browser_say(browser, "select a function first, with the arrows");
		else if (key == 'a')
			browser_annotate(browser, place);
		else if (key == 'v')
			browser_show_names(browser, NULL, place);
		else
			browser_zoom_file(browser, place);
		return true;
	default:
		return false;
	}
}
