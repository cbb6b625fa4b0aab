// A row's call graph as text.
#include "report/views/report.h"

#define MARGIN "            "
#define LEAST_NAME_WIDTH 32
#define INLINED " (inlined)"

struct graph {
	const struct report_options *options;
	const struct profile *profile;
	uint64_t whole;
	struct buffer *out;
	FILE *file;
};

static void add_value(const struct graph *graph, struct weight weight, uint64_t whole)
{
	if (graph->options->graph.value == VALUE_PERCENT)
		output_percent(graph->out, percent_of(weight.period, whole));
	else
		output_number(graph->out, graph->options->graph.value == VALUE_COUNT
						  ? weight.samples
						  : weight.period);
}

// `column` is where it starts on the line, or ANY_WIDTH if it is to stay whole.
static void add_place(const struct graph *graph, uint32_t id, size_t column)
{
	const struct place *place = &graph->profile->places.items[id];
	size_t width = graph->options->width;
	if (column == ANY_WIDTH)
		width = ANY_WIDTH;
	else if (width != ANY_WIDTH)
		width -= MIN(width, column + (place->inlined ? strlen(INLINED) : 0));
	output_name(graph->out, place->name, MAX(width, LEAST_NAME_WIDTH));
	if (graph->options->graph.by_line && place->path) {
		buffer_add_char(graph->out, ' ');
		text_add_printable(graph->out, graph->options->full_paths ? place->path
									  : basename(place->path));
		buffer_printf(graph->out, ":%u", place->line);
	}
	if (place->inlined)
		buffer_add_text(graph->out, INLINED);
}

static void add_tree(const struct graph *graph, const struct call_lines *lines)
{
	const struct graph_options *options = &graph->options->graph;
	struct buffer *out = graph->out;
	AUTO_BUFFER margin = {};
	AUTO_FREE_VEC VEC(size_t) margin_ends = {}; // For each depth.
	buffer_add_text(&margin, MARGIN);
	vec_push(&margin_ends, margin.len);
	for (size_t i = 0; i < MIN(lines->len, options->most_entries ?: SIZE_MAX); i++) {
		const struct call_line *line = &lines->items[i];
		margin.len = margin_ends.items[line->depth];
		margin_ends.len = line->depth + (size_t)1;
		// A call that takes all of its parent continues the column.
		bool forks = !line->last || line->weight.period != line->parent_period;
		if (forks || !line->depth) {
			buffer_add(out, margin.items, margin.len);
			buffer_add_text(out, "|\n");
		}
		size_t start = out->len;
		buffer_add(out, margin.items, margin.len);
		if (forks) {
			buffer_add_text(out, line->last ? " --" : "|--");
			add_value(graph, line->weight,
				  options->style == GRAPH_FRACTAL ? line->parent_period
								  : graph->whole);
			buffer_add_text(out, "--");
		} else if (!line->depth) {
			buffer_add_text(out, "---");
		}
		size_t column = out->len - start;
		add_place(graph, line->place, column);
		buffer_add_char(out, '\n');
		output_spill(out, graph->file);

		if (!line->last)
			buffer_add_char(&margin, '|');
		output_repeat(&margin, ' ', column - margin.len);
		vec_push(&margin_ends, margin.len);
	}
}

static int compare_heaviest_end(const void *left, const void *right, void *context)
{
	const struct call_line *lines = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return COMPARE(lines[b].ended.period, lines[a].ended.period) ?: COMPARE(a, b);
}

static void add_chain(const struct graph *graph, const struct call_lines *lines,
		      struct id_list *path)
{
	struct buffer *out = graph->out;
	bool flat = graph->options->graph.style == GRAPH_FLAT;
	buffer_add_text(out, flat ? MARGIN : "");
	add_value(graph, lines->items[path->items[0]].ended, graph->whole);
	for (size_t i = path->len; i--;) {
		buffer_add_text(out, flat ? "\n" MARGIN "    " : i + 1 == path->len ? " " : ";");
		size_t start = out->len;
		add_place(graph, lines->items[path->items[i]].place,
			  flat ? strlen(MARGIN) + 4 : ANY_WIDTH);
		if (!flat)
			output_replace(out, start, ";", ':');
	}
	buffer_add_text(out, flat ? "\n\n" : "\n");
	output_spill(out, graph->file);
}

static void add_chains(const struct graph *graph, const struct call_lines *lines)
{
	const struct graph_options *options = &graph->options->graph;
	AUTO_FREE uint32_t *parents = mem_alloc(lines->len, sizeof(*parents));
	AUTO_FREE_VEC struct id_list path = {}, ends = {};
	for (uint32_t i = 0; i < lines->len; i++) {
		const struct call_line *line = &lines->items[i];
		path.len = MIN(path.len, line->depth);
		parents[i] = path.len ? vec_last(&path) : NO_ID;
		vec_push(&path, i);
		if (line->ended.samples &&
		    percent_of(line->ended.period, graph->whole) >= options->least_percent)
			vec_push(&ends, i);
	}
	if (ends.len)
		qsort_r(ends.items, ends.len, sizeof(*ends.items), compare_heaviest_end,
			lines->items);
	for (size_t i = 0; i < MIN(ends.len, options->most_entries ?: SIZE_MAX); i++) {
		path.len = 0;
		for (uint32_t at = ends.items[i]; at != NO_ID; at = parents[at])
			vec_push(&path, at);
		add_chain(graph, lines, &path);
	}
}

void report_add_graph(const struct report *report, const struct histogram *histogram,
		      const struct call_lines *lines, struct buffer *out, FILE *file)
{
	struct graph graph = {report->options, report->profile, histogram->whole, out, file};
	enum graph_style style = report->options->graph.style;
	if (!lines->len)
		return;
	if (style == GRAPH_FLAT || style == GRAPH_FOLDED) {
		add_chains(&graph, lines);
		return;
	}
	add_tree(&graph, lines);
	buffer_add_char(out, '\n');
}
