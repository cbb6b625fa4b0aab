// The static picture: one event, with the root at the bottom and no script.
#include "report/call_tree.h"
#include "report/flame/flame.h"
#include "report/output.h"

#include <inttypes.h>
#include <math.h>

// In pixels.
#define WIDTH 1200
#define MARGIN 10
#define GRAPH_WIDTH (WIDTH - 2 * MARGIN)
#define HEADING_HEIGHT 58
#define ROW_HEIGHT 17
#define CHARACTER_WIDTH 6.7
#define NARROWEST 0.2

#define LIGHTNESS 0.72
#define LINE_COLUMNS 176

struct box {
	uint32_t node, label;
	struct weight total;
	const char *name;
	uint32_t depth;
	uint64_t start; // As a period from the left.
	uint64_t old_period;
};

struct picture {
	struct flame *flame;
	enum side side; // Whose tree is being built.
	struct call_tree *trees[SIDES];
	struct weight wholes[SIDES];
	VEC(struct box) boxes; // The root, and then by parent.
	struct id_list callees;
	uint32_t rows;
	struct buffer out, text;
};

struct child_key {
	uint32_t parent_box, label;
};

DEFINE_TABLE(box_table, struct child_key, uint32_t)

static uint32_t label_thread(void *context, const struct tally *tally)
{
	struct picture *picture = context;
	return flame_thread_function(picture->flame, picture->side, tally->thread);
}

static uint32_t label_place(void *context, uint32_t place)
{
	struct picture *picture = context;
	return flame_place_function(picture->flame, picture->side, place);
}

static const struct profile_event *event_of(const struct flame *flame, enum side side)
{
	return &flame->profiles[side]->events.items[flame->events.items[0].ids[side]];
}

static void build_tree(struct picture *picture, enum side side)
{
	const struct profile_event *event = event_of(picture->flame, side);
	picture->side = side;
	picture->wholes[side] = event->total;
	picture->trees[side] =
		call_tree_new(picture->flame->profiles[side], &event->tallies,
			      &(struct call_labels){label_thread, label_place, picture});
}

static double pixels(const struct picture *picture, uint64_t period)
{
	return GRAPH_WIDTH * percent_of(period, picture->wholes[SIDE_NEW].period) / 100;
}

static int compare_boxes(const void *left, const void *right)
{
	const struct box *a = left, *b = right;
	return COMPARE(b->total.period, a->total.period) ?: strcmp(a->name, b->name);
}

static void add_children(struct picture *picture, struct box parent)
{
	const struct call_tree *tree = picture->trees[SIDE_NEW];
	size_t first = picture->boxes.len;
	call_tree_callees(tree, parent.node, &picture->callees);
	vec_for(id, &picture->callees) {
		uint32_t label = tree->nodes.items[*id].label;
		struct box box = {*id, label, call_total(tree, *id),
				  picture->flame->functions.items[label].key.name,
				  .depth = parent.depth + 1};
		if (pixels(picture, box.total.period) >= NARROWEST)
			vec_push(&picture->boxes, box);
	}
	qsort(picture->boxes.items + first, picture->boxes.len - first, sizeof(parent),
	      compare_boxes);
	for (size_t i = first; i < picture->boxes.len; i++) {
		picture->boxes.items[i].start = parent.start;
		parent.start += picture->boxes.items[i].total.period;
	}
}

// `children` finds a box by its parent's position and its function.
static void add_old_periods(struct picture *picture, const struct box_table *children)
{
	const struct call_tree *tree = picture->trees[SIDE_OLD];
	uint32_t root = flame_root(picture->flame, tree->nodes.len);
	AUTO_FREE uint32_t *boxes = mem_alloc(tree->nodes.len, sizeof(*boxes));
	picture->boxes.items[0].old_period = picture->wholes[SIDE_OLD].period;
	for (uint32_t id = root + 1; id < tree->nodes.len; id++) {
		const struct path_node *node = &tree->nodes.items[id];
		const struct box_table_entry *found = box_table_find(
			children, (struct child_key){boxes[node->parent], node->label});
		boxes[id] = found ? found->value : NO_ID;
		if (found)
			picture->boxes.items[found->value].old_period = call_total(tree, id).period;
	}
}

static void lay_out(struct picture *picture)
{
	const struct call_tree *tree = picture->trees[SIDE_NEW];
	CLEANUP(box_table_free) struct box_table children = {};
	uint32_t root = flame_root(picture->flame, tree->nodes.len);
	vec_push(&picture->boxes, (struct box){root, .total = call_total(tree, root), "all"});
	for (uint32_t parent = 0; parent < picture->boxes.len; parent++) {
		size_t child = picture->boxes.len;
		add_children(picture, picture->boxes.items[parent]);
		for (; child < picture->boxes.len; child++) {
			struct child_key key = {parent, picture->boxes.items[child].label};
			box_table_add(&children, key, NULL)->value = (uint32_t)child;
		}
	}
	picture->rows = vec_last(&picture->boxes).depth + 1;
	if (picture->trees[SIDE_OLD])
		add_old_periods(picture, &children);
}

// Not every program that shows an SVG knows hsl().
static unsigned rgb(unsigned hue, double saturation, double lightness)
{
	static const unsigned turns[] = {0, 8, 4};
	unsigned color = 0;
	for (size_t i = 0; i < ARRAY_LEN(turns); i++) {
		double at = fmod(turns[i] + hue / 30.0, 12);
		double swing = saturation * fmin(lightness, 1 - lightness);
		double level = lightness - swing * fmax(-1, fmin(fmin(at - 3, 9 - at), 1));
		color = color << 8 | (unsigned)lround(255 * level);
	}
	return color;
}

static unsigned kind_color(uint64_t kind, const char *name)
{
	const struct flame_color *color = &flame_colors[kind];
	uint32_t hash = 0;
	for (; *name; name++)
		hash = hash * 31 + (uint8_t)*name;
	return rgb(color->hue + hash % color->hues, color->saturation / 100.0, LIGHTNESS);
}

// From -1 for gone to 1 for new.
static unsigned change_color(double change)
{
	return rgb(change > 0 ? FLAME_HUE_MORE : FLAME_HUE_LESS, 0.95 * fmin(1, 2 * fabs(change)),
		   0.86 - 0.24 * fabs(change));
}

static void add_rectangle(struct buffer *out, double x, size_t y, double width, unsigned color)
{
	buffer_printf(
		out,
		"<rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" rx=\"2\" fill=\"#%06x\"/>",
		x, y, width, ROW_HEIGHT - 1, color);
}

// Cut to fit. `y` is the top of its row.
static void add_label(struct picture *picture, double x, size_t y, const char *attributes,
		      const char *text, size_t columns)
{
	picture->text.len = 0;
	output_name(&picture->text, text, columns);
	buffer_printf(&picture->out, "<text x=\"%.1f\" y=\"%zu\"%s>", x, y + 12, attributes);
	markup_add_text(&picture->out, buffer_string(&picture->text));
	buffer_add_text(&picture->out, "</text>");
}

static void add_box(struct picture *picture, const struct box *box)
{
	struct buffer *out = &picture->out;
	const struct weight *wholes = picture->wholes;
	uint64_t kind =
		box->depth ? picture->flame->functions.items[box->label].key.kind : FLAME_THREAD;
	double share = percent_of(box->total.period, wholes[SIDE_NEW].period);
	unsigned color = kind_color(kind, box->name);
	buffer_add_text(out, "<g><title>");
	markup_add_text(out, box->name);
	buffer_printf(out, " (%" PRIu64 " samples, %.2f%%", box->total.samples, share);
	if (picture->trees[SIDE_OLD]) {
		double old = percent_of(box->old_period, wholes[SIDE_OLD].period);
		double faint =
			percent_of(FLAME_FAINT_SAMPLES,
				   MAX(MIN(wholes[SIDE_OLD].samples, wholes[SIDE_NEW].samples), 1));
		color = change_color((share - old) / (fmax(share, old) + faint));
		buffer_printf(out, ", was %.2f%%", old);
	}
	buffer_add_text(out, ")</title>");

	double x = MARGIN + pixels(picture, box->start);
	double width = pixels(picture, box->total.period);
	size_t y = HEADING_HEIGHT + (size_t)(picture->rows - 1 - box->depth) * ROW_HEIGHT;
	add_rectangle(out, x, y, width > 2 ? width - 0.6 : width, color);
	if (width > 6 + 6 * CHARACTER_WIDTH)
		add_label(picture, x + 3, y, "", box->name,
			  (size_t)((width - 6) / CHARACTER_WIDTH));
	buffer_add_text(out, "</g>\n");
}

static double add_key(struct picture *picture, double x, size_t y, const char *name, unsigned color)
{
	add_rectangle(&picture->out, x, y, ROW_HEIGHT - 1, color);
	add_label(picture, x + 21, y, "", name, ANY_WIDTH);
	return x + 38 + CHARACTER_WIDTH * (double)strlen(name);
}

static void add_legend(struct picture *picture, size_t y)
{
	double x = MARGIN;
	if (picture->trees[SIDE_OLD]) {
		x = add_key(picture, x, y, "smaller share", change_color(-0.8));
		x = add_key(picture, x, y, "the same", change_color(0));
		add_key(picture, x, y, "larger share", change_color(0.8));
		return;
	}
	for (size_t kind = 0; kind < FLAME_KINDS; kind++)
		x = add_key(picture, x, y, flame_colors[kind].name,
			    kind_color(kind, flame_colors[kind].name));
}

static void add_heading(struct picture *picture, size_t height)
{
	const struct flame *flame = picture->flame;
	buffer_printf(
		&picture->out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" viewBox=\"0 0 %d %zu\""
		" font-family=\"DejaVu Sans Mono,Menlo,monospace\" font-size=\"11\" fill=\"#1c1917\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		WIDTH, height, WIDTH, height);
	add_label(picture, MARGIN, 12, " font-size=\"16\" font-weight=\"bold\"", flame->title,
		  LINE_COLUMNS * 2 / 3);
	AUTO_BUFFER summary = {};
	buffer_printf(&summary, "%" PRIu64 " samples of %s", picture->wholes[SIDE_NEW].samples,
		      event_of(flame, SIDE_NEW)->about.name);
	if (flame->matching)
		buffer_printf(&summary, ", compared with %" PRIu64 " in %s",
			      picture->wholes[SIDE_OLD].samples,
			      basename(flame->profiles[SIDE_OLD]->traces.items[0].name));
	add_label(picture, MARGIN, 31, " fill=\"#6b6560\"", buffer_string(&summary), LINE_COLUMNS);
}

void flame_write_svg(struct flame *flame, FILE *file)
{
	struct picture picture = {.flame = flame};
	build_tree(&picture, SIDE_NEW);
	if (flame->matching)
		build_tree(&picture, SIDE_OLD);
	lay_out(&picture);

	size_t y = HEADING_HEIGHT + (size_t)picture.rows * ROW_HEIGHT + MARGIN;
	add_heading(&picture, y + (flame->notes.strings.len + 1) * ROW_HEIGHT + (size_t)2 * MARGIN);
	vec_for(box, &picture.boxes) {
		add_box(&picture, box);
		output_spill(&picture.out, file);
	}
	add_legend(&picture, y);
	y += MARGIN;
	vec_for(note, &flame->notes.strings)
		add_label(&picture, MARGIN, y += ROW_HEIGHT, " fill=\"#8a4b00\"", *note,
			  LINE_COLUMNS);
	buffer_add_text(&picture.out, "\n</svg>\n");
	output_flush(&picture.out, file);

	call_tree_free(picture.trees[SIDE_NEW]);
	if (flame->matching)
		call_tree_free(picture.trees[SIDE_OLD]);
	vec_free(&picture.boxes);
	vec_free(&picture.callees);
	buffer_free(&picture.out);
	buffer_free(&picture.text);
}
