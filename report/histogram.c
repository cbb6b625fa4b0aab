#include "report/intern.h"
#include "report/row_tree.h"

// How many tallies or runs ahead their frames and rows are fetched.
#define AHEAD 16

static uint32_t add_row(struct histogram *histogram, uint32_t context, uint32_t place,
			uint32_t thread)
{
	struct row row = {
		.key = {context, grouping_site(histogram->grouping, place)},
		.place = place,
		.thread = thread,
		.inlined = true,
		.first_node = NO_ID,
	};
	if (row.key.site >= histogram->site_rows.len)
		vec_pad_ids(&histogram->site_rows, row.key.site + (size_t)1);
	uint32_t *last = &histogram->site_rows.items[row.key.site];
	const struct row *rows = vec_reserve(&histogram->rows, 1);
	if (*last == NO_ID || rows[*last].key.context != context)
		*last = vec_intern(&histogram->rows, &histogram->index, &row, key);
	histogram->rows.items[*last].inlined &=
		grouping_profile(histogram->grouping)->places.items[place].inlined;
	return *last;
}

const struct row *histogram_find(const struct histogram *histogram, struct row_key key)
{
	struct row wanted = {.key = key};
	uint32_t found = vec_find(&histogram->rows, &histogram->index, &wanted, key);
	return found == NO_ID ? NULL : &histogram->rows.items[found];
}

static uint32_t label_group(void *context, const struct tally *tally)
{
	struct histogram *histogram = context;
	return grouping_context(histogram->grouping, tally);
}

static uint32_t add_step(struct histogram *histogram, uint32_t place)
{
	const struct profile *profile = grouping_profile(histogram->grouping);
	struct step step = {.function = place_identity(profile, place)};
	if (histogram->options.calls_by_line) {
		step.path = profile->places.items[place].path;
		step.line = profile->places.items[place].line;
	}
	return step_set_intern(&histogram->tree->steps, step);
}

static uint32_t find_step(struct histogram *histogram, uint32_t place)
{
	const struct profile *profile = grouping_profile(histogram->grouping);
	uint32_t function = place_own_function(profile, &profile->places.items[place]);
	if (function == NO_ID || histogram->options.calls_by_line)
		return add_step(histogram, place);
	uint32_t *shared = &histogram->tree->function_steps.items[function];
	return *shared = *shared == NO_ID ? add_step(histogram, place) : *shared;
}

static uint32_t label_place(void *context, uint32_t place)
{
	struct histogram *histogram = context;
	struct node_label label = {grouping_site(histogram->grouping, place),
				   find_step(histogram, place)};
	// Most steps have one site. Its label is the step's id, which saves a table and a lookup.
	struct row_tree *tree = histogram->tree;
	if (label.step == tree->step_sites.len)
		vec_push(&tree->step_sites, label.site);
	if (tree->step_sites.items[label.step] == label.site)
		return label.step;
	return OTHER_SITES + node_label_set_intern(&tree->labels, label);
}

static void build_tree(struct histogram *histogram, const struct tallies *tallies)
{
	struct row_tree *tree = histogram->tree = NEW(struct row_tree);
	vec_pad_ids(&tree->function_steps, grouping_profile(histogram->grouping)->functions.len);
	tree->calls = call_tree_new(grouping_profile(histogram->grouping), tallies,
				    &(struct call_labels){label_group, label_place, histogram});
	tree->next_nodes = mem_alloc(tree->calls->nodes.len, sizeof(*tree->next_nodes));
}

// No node lists the root, so a zero means that the node is in no list yet.
static void list_node(struct histogram *histogram, struct row *row, uint32_t node)
{
	if (!histogram->tree->next_nodes[node]) {
		histogram->tree->next_nodes[node] = row->first_node;
		row->first_node = node;
	}
}

static void add_selves(struct histogram *histogram, const struct tallies *tallies)
{
	struct grouping *grouping = histogram->grouping;
	const struct place *places = grouping_profile(grouping)->places.items;
	const struct profile_frame *frames = grouping_profile(grouping)->frames.items;
	bool children = histogram->options.children;
	for (size_t i = 0; i < tallies->len; i++) {
		const struct tally *tally = &tallies->items[i];
		if (i + AHEAD < tallies->len)
			__builtin_prefetch(&frames[tally[AHEAD].frame].first_place);
		weight_add(&histogram->sum, tally->weight);
		uint32_t place = grouping_self_place(grouping, tally->frame);
		if (children && !places[place].passes)
			continue;
		uint32_t id =
			add_row(histogram, grouping_context(grouping, tally), place, tally->thread);
		struct row *row = &histogram->rows.items[id];
		weight_add(&row->self, tally->weight);
		if (children)
			continue;
		row->total = row->self;
		if (histogram->tree)
			list_node(histogram, row, histogram->tree->calls->leaves.items[i]);
	}
}

// For each context, a thread of it.
static struct id_list context_threads(struct histogram *histogram, const struct tallies *tallies)
{
	struct id_list threads = {};
	vec_reserve(&threads, 1);
	vec_for(tally, tallies) {
		uint32_t context = grouping_context(histogram->grouping, tally);
		if (context >= threads.len)
			vec_pad_ids(&threads, context + (size_t)1);
		threads.items[context] = tally->thread;
	}
	return threads;
}

// A place's row, in the last group that had it.
struct place_row {
	uint32_t group, row; // NO_ID if it gets none.
};

struct totaller {
	struct histogram *histogram;
	struct id_list threads; // By context.
	struct place_row *place_rows;
	struct id_list open_until; // By row, the end of its last run that counted.
};

static uint32_t find_row(struct totaller *totaller, uint32_t context, uint32_t place)
{
	struct histogram *histogram = totaller->histogram;
	if (place == TRUNCATED_PLACE ||
	    !grouping_profile(histogram->grouping)->places.items[place].passes)
		return NO_ID;
	uint32_t row = add_row(histogram, context, place, totaller->threads.items[context]);
	while (totaller->open_until.len <= row)
		vec_push(&totaller->open_until, 0);
	return row;
}

// A row takes a run's total unless it is already open further out, so recursion counts once.
static void add_run_total(struct totaller *totaller, uint32_t group, uint32_t id)
{
	struct histogram *histogram = totaller->histogram;
	const struct path_node *nodes = histogram->tree->calls->nodes.items;
	const struct call_run *run = &histogram->tree->calls->runs.items[id];
	for (uint32_t node = run->first + (run->first == group); node <= run->last; node++) {
		struct place_row *known = &totaller->place_rows[nodes[node].place];
		if (known->group != group)
			*known = (struct place_row){
				group, find_row(totaller, nodes[group].label, nodes[node].place)};
		if (known->row == NO_ID || totaller->open_until.items[known->row] > id)
			continue;
		totaller->open_until.items[known->row] = run->end;
		struct row *row = &histogram->rows.items[known->row];
		weight_add(&row->total, run->total);
		histogram->tree->next_nodes[node] = TAKE_AS(row->first_node, node);
	}
}

static void add_group_totals(struct totaller *totaller, uint32_t group_run)
{
	const struct call_tree *calls = totaller->histogram->tree->calls;
	const struct call_run *runs = calls->runs.items;
	for (uint32_t id = group_run; id < runs[group_run].end; id++) {
		if (id + AHEAD < calls->runs.len) {
			__builtin_prefetch(&calls->nodes.items[runs[id + AHEAD].first]);
			__builtin_prefetch(&calls->nodes.items[runs[id + AHEAD].last]);
		}
		add_run_total(totaller, runs[group_run].first, id);
	}
}

static void add_totals(struct histogram *histogram, const struct tallies *tallies)
{
	size_t place_count = grouping_profile(histogram->grouping)->places.len;
	struct totaller totaller = {histogram,
				    context_threads(histogram, tallies),
				    mem_filled(place_count, sizeof(struct place_row), 0),
				    {}};
	vec_reserve(&totaller.open_until, place_count);
	for_each_run_below(group, histogram->tree->calls, CALL_ROOT)
		add_group_totals(&totaller, group);
	vec_free(&totaller.threads);
	free(totaller.place_rows);
	vec_free(&totaller.open_until);
}

static int compare_by_period(const void *left, const void *right)
{
	const struct row *a = *(const struct row *const *)left,
			 *b = *(const struct row *const *)right;
	if (a->total.period != b->total.period)
		return COMPARE(b->total.period, a->total.period);
	// Among equal totals a caller comes before what it calls, which holds the samples.
	return COMPARE(a->self.period, b->self.period)
		       ?: COMPARE(b->total.samples, a->total.samples) ?: COMPARE(a, b);
}

static int compare_by_samples(const void *left, const void *right)
{
	const struct row *a = *(const struct row *const *)left,
			 *b = *(const struct row *const *)right;
	return COMPARE(b->total.samples, a->total.samples) ?: compare_by_period(left, right);
}

struct histogram *histogram_new(struct grouping *grouping, uint32_t event_id,
				const struct histogram_options *options)
{
	const struct profile_event *event = &grouping_profile(grouping)->events.items[event_id];
	const struct sort_order *order = grouping_order(grouping);
	bool branches = sort_order_needs(order) & NEED_BRANCHES;
	const struct tallies *tallies = branches ? &event->branches : &event->tallies;

	struct histogram *histogram = NEW(struct histogram);
	*histogram = (struct histogram){.grouping = grouping, .event = event, .options = *options};
	if (options->children || options->calls)
		build_tree(histogram, tallies);
	add_selves(histogram, tallies);
	if (options->children)
		add_totals(histogram, tallies);
	histogram->whole =
		options->relative || branches ? histogram->sum.period : event->unfiltered.period;

	histogram->ranked = mem_alloc(histogram->rows.len + 1, sizeof(*histogram->ranked));
	for (size_t i = 0; i < histogram->rows.len; i++)
		histogram->ranked[i] = &histogram->rows.items[i];
	qsort(histogram->ranked, histogram->rows.len, sizeof(*histogram->ranked),
	      order->by_samples ? compare_by_samples : compare_by_period);
	return histogram;
}

void histogram_free(struct histogram *histogram)
{
	struct row_tree *tree = histogram->tree;
	if (tree) {
		call_tree_free(tree->calls);
		step_set_free(&tree->steps);
		vec_free(&tree->function_steps);
		vec_free(&tree->step_sites);
		node_label_set_free(&tree->labels);
		free(tree->next_nodes);
		free(tree);
	}
	vec_free(&histogram->rows);
	free(histogram->ranked);
	free(histogram->index.slots);
	vec_free(&histogram->site_rows);
	free(histogram);
}
