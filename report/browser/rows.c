// The histogram's entries, with call graphs unfolded under its rows, and the keys that act on them.
#include "report/browser/state.h"

// A branch is left out below this share of its row.
#define LEAST_BRANCH 0.001

const char *rows_direction(const struct report_options *options)
{
	if (options->graph.order == ORDER_CALLEE)
		return "callers";
	return options->children ? "callees" : "paths";
}

static bool has_stacks(const struct browser *browser)
{
	return browser_histogram(browser)->event->about.flags & EVENT_STACKS &&
	       !(sort_order_needs(&browser->options.order) & NEED_BRANCHES);
}

static bool rows_are_functions(const struct sort_order *order)
{
	return sort_order_has(order, SORT_SYM) || sort_order_has(order, SORT_SRCLINE) ||
	       sort_order_has(order, SORT_INLINE) || sort_order_has(order, SORT_SYM_FROM);
}

static bool rows_are_in_one_file(const struct sort_order *order)
{
	return rows_are_functions(order) || sort_order_has(order, SORT_DSO) ||
	       sort_order_has(order, SORT_DSO_FROM);
}

static bool is_open(const struct row_list *listing, uint64_t identity)
{
	const struct identities_entry *found = identities_find(&listing->open, identity);
	return found && found->value;
}

static void set_open(struct row_list *listing, uint64_t identity, bool open)
{
	identities_add(&listing->open, identity, NULL)->value = open;
}

// A line of a call graph whose children are being listed.
struct level {
	uint64_t identity;
	uint32_t indent;
	bool shown, unfolding;
};

// A lone child goes on under its parent, so only where a graph forks is there an indent and a fold.
// All that lies under the entry `unfold` is opened.
static void add_calls(struct browser *browser, struct entry head, uint64_t unfold)
{
	struct row_list *listing = &browser->listing;
	const struct profile *profile = &browser->scene->profile;
	struct histogram *histogram = browser_histogram(browser);
	AUTO(unfolder) *unfolder = unfolder_new(histogram);
	double least = LEAST_BRANCH * percent_of(head.weight.period, histogram->whole);
	struct call_lines calls =
		*unfold_calls(unfolder, head.row,
			      (struct call_query){browser->options.graph.order, least, false});

	AUTO_FREE_VEC VEC(struct level) levels = {};
	vec_push(&levels, (struct level){head.identity, 1, true, head.identity == unfold});
	for (size_t i = 0; i < calls.len; i++) {
		const struct call_line *call = &calls.items[i];
		levels.len = call->depth + (size_t)1;
		struct level level = vec_last(&levels);
		if (!level.shown) {
			vec_push(&levels, level);
			continue;
		}
		bool forks = !call->last || (i && call[-1].depth >= call->depth);
		bool goes_on = i + 1 < calls.len && call[1].depth > call->depth;
		uint32_t line = browser->options.graph.by_line
					? profile->places.items[call->place].line
					: 0;
		level.identity = identity_add(level.identity,
					      identity_of_place(profile, call->place) + line);
		level.unfolding |= level.identity == unfold;
		if (level.unfolding && forks)
			set_open(listing, level.identity, true);
		level.shown = !forks || is_open(listing, level.identity);
		bool repeats_row = !i && !forks && goes_on && !line &&
				   rows_are_functions(&browser->options.order) &&
				   profile->places.items[call->place].name ==
					   profile->places.items[head.place].name;
		if (!repeats_row)
			vec_push(&listing->entries,
				 (struct entry){head.row, level.identity, call->weight, call->place,
						level.indent, forks && goes_on, level.shown});
		level.indent += forks;
		vec_push(&levels, level);
	}
}

// Gives 0 if the search or the zoom hides the row.
static uint64_t identify_row(struct browser *browser, const struct row *row)
{
	const struct sort_order *order = &browser->options.order;
	if (browser->zoom.file && rows_are_in_one_file(order) &&
	    strcmp(place_identity(browser->profile, row->place).file, browser->zoom.file) != 0)
		return 0;
	uint64_t identity = 1;
	const char *search = buffer_string(&browser->search);
	bool found = !*search;
	for (size_t i = 0; i < order->count; i++) {
		struct cell cell =
			grouping_cell(browser->scene->report->grouping, row->key, order->keys[i]);
		identity = cell.is_number ? identity_add(identity, (uint64_t)cell.number)
					  : identity_add_text(identity + (uint8_t)cell.mode,
							      cell.text ?: "");
		found = found || (cell.text && strcasestr(cell.text, search)) ||
			(cell.is_number && strtoll(search, NULL, 10) == cell.number &&
			 !search[strspn(search, "0123456789")]);
	}
	return found ? identity : 0;
}

static void build_entries(struct browser *browser, uint64_t unfold)
{
	struct row_list *listing = &browser->listing;
	const struct histogram *histogram = browser_histogram(browser);
	bool foldable = has_stacks(browser);
	listing->entries.len = listing->row_count = listing->period = 0;
	for (size_t i = 0; i < histogram->rows.len; i++) {
		const struct row *row = histogram->ranked[i];
		struct entry entry = {row, identify_row(browser, row), row->total, row->place,
				      .foldable = foldable};
		if (!entry.identity || !report_shows_row(browser->scene->report, histogram, row))
			continue;
		listing->period += row->self.period;
		listing->row_count++;
		entry.open =
			foldable && histogram->options.calls && is_open(listing, entry.identity);
		vec_push(&listing->entries, entry);
		if (entry.open)
			add_calls(browser, entry, unfold);
	}
	rows_measure(browser);
	listing->position.at = 0;
	for (size_t i = 0; i < listing->entries.len; i++) {
		if (listing->entries.items[i].identity == listing->selected)
			listing->position.at = i;
	}
}

void rows_build(struct browser *browser)
{
	build_entries(browser, 0);
}

void rows_free(struct row_list *listing)
{
	vec_free(&listing->entries);
	identities_free(&listing->open);
}

static void fold(struct browser *browser, struct entry entry, bool open, bool deep)
{
	if (!browser->options.graph.style || !has_stacks(browser)) {
		struct report_options options = browser->options;
		options.graph.style = GRAPH_TREE;
		if (!browser_need_stacks(browser, options))
			return;
	}
	set_open(&browser->listing, entry.identity, open);
	build_entries(browser, deep ? entry.identity : 0);
}

// Folds the entry if it is open, or else the one that it lies under.
static bool fold_outward(struct browser *browser)
{
	struct row_list *listing = &browser->listing;
	const struct entry *selected = &listing->entries.items[listing->position.at];
	const struct entry *entry = selected;
	if (!entry->foldable || !entry->open) {
		if (!entry->indent)
			return false;
		while (entry->indent >= selected->indent)
			entry--;
	}
	listing->selected = entry->identity;
	fold(browser, *entry, false, false);
	return true;
}

static bool entry_key(struct browser *browser, struct entry entry, int key)
{
	const struct sort_order *order = &browser->options.order;
	switch (key) {
	case PRESS_ENTER:
	case PRESS_RIGHT:
	case '+':
		browser->listing.selected = entry.identity;
		if (entry.foldable || !entry.indent || key == '+')
			fold(browser, entry, key != PRESS_ENTER || !entry.open, key == '+');
		return true;
	case PRESS_LEFT:
		return fold_outward(browser);
	case 'a':
		if (entry.indent || rows_are_functions(order))
			browser_annotate(browser, entry.place);
		else
			browser_say(browser, "this row is no function; sort by sym first");
		return true;
	case 'v':
		browser_show_names(browser, entry.indent ? NULL : entry.row, entry.place);
		return true;
	case 't':
		browser->listing.selected = entry.identity;
		browser_zoom_thread(browser, entry.row);
		return true;
	case 'd':
		browser->listing.selected = entry.identity;
		if (entry.indent || rows_are_in_one_file(order))
			browser_zoom_file(browser, entry.place);
		else
			browser_say(browser,
				    "this row is in no one file; sort by dso or sym first");
		return true;
	default:
		return false;
	}
}

bool rows_key(struct browser *browser, int key)
{
	struct row_list *listing = &browser->listing;
	if (!listing->entries.len)
		return false;
	if (!position_move(&listing->position, key, listing->entries.len,
			   MAX(browser->area.height, 2) - 1))
		return entry_key(browser, listing->entries.items[listing->position.at], key);
	listing->selected = listing->entries.items[listing->position.at].identity;
	return true;
}
