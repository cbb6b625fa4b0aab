// The histogram, with call graphs unfolded under its rows.
#include "report/browser/state.h"

#include <inttypes.h>
#include <math.h>

// A branch is left out below this share of its row.
#define LEAST_BRANCH 0.001
// Columns are as wide as this many of the first rows need.
#define MEASURED_ROWS 200
#define GAP 2
#define SHARE_WIDTH 8
#define NUMBER_WIDTH 10
#define PERIOD_WIDTH 15
#define BAR_WIDTH 10
#define LEAST_WIDTH_FOR_BARS 60
#define INLINED " (inlined)"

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
	AUTO_FREE_VEC struct call_lines calls = {};
	double least = LEAST_BRANCH * percent_of(head.weight.period, histogram->whole);
	histogram_calls(histogram, head.row,
			&(struct call_query){browser->options.graph.order, least, false}, &calls);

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

static size_t format_key(struct browser *browser, struct buffer *out, const struct row *row,
			 size_t column, size_t most)
{
	const struct sort_order *order = &browser->options.order;
	enum sort_key key = order->keys[column];
	bool by_source = sort_order_needs(order) & NEED_LINES;
	size_t mark =
		row->inlined && key == (by_source ? SORT_INLINE : SORT_SYM) ? strlen(INLINED) : 0;
	out->len = 0;
	size_t width =
		cell_print(out, grouping_cell(browser->scene->report->grouping, row->key, key),
			   most - MIN(most, mark));
	buffer_add(out, INLINED, mark);
	return width + mark;
}

static void build_entries(struct browser *browser, uint64_t unfold)
{
	struct row_list *listing = &browser->listing;
	const struct histogram *histogram = browser_histogram(browser);
	const struct sort_order *order = &browser->options.order;
	bool foldable = has_stacks(browser);
	AUTO_BUFFER text = {};
	listing->entries.len = listing->row_count = listing->period = 0;
	for (size_t key = 0; key < order->count; key++)
		listing->key_widths[key] = strlen(sort_key_title(order->keys[key]));
	for (size_t i = 0; i < histogram->rows.len; i++) {
		const struct row *row = histogram->ranked[i];
		struct entry entry = {row, identify_row(browser, row), row->total, row->place,
				      .foldable = foldable};
		if (!entry.identity || !report_shows_row(browser->scene->report, histogram, row))
			continue;
		listing->period += row->self.period;
		for (size_t key = 0; listing->row_count < MEASURED_ROWS && key < order->count;
		     key++) {
			size_t width = format_key(browser, &text, row, key, ANY_WIDTH);
			listing->key_widths[key] = MAX(listing->key_widths[key], width);
		}
		listing->row_count++;
		entry.open =
			foldable && histogram->options.calls && is_open(listing, entry.identity);
		vec_push(&listing->entries, entry);
		if (entry.open)
			add_calls(browser, entry, unfold);
	}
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

// Draws a line from the left. Without an entry it is that of the titles.
struct pen {
	struct browser *browser;
	const struct entry *entry;
	size_t x, y;
	bool selected;
	struct buffer text;
};

static void put(struct pen *pen, size_t width, enum style style, const char *text)
{
	screen_put(pen->y, pen->x, width,
		   !pen->entry	   ? STYLE_BOLD
		   : pen->selected ? STYLE_BAR
				   : style,
		   text);
	pen->x += width;
}

// Puts pen->text, or the title, to the right of a column.
static void put_figure(struct pen *pen, const char *title, size_t width, enum style style)
{
	if (!pen->entry) {
		pen->text.len = 0;
		output_name(&pen->text, title, width);
	}
	const char *text = buffer_string(&pen->text);
	size_t taken = MIN(width, output_width(text, pen->text.len));
	pen->x += width - taken;
	put(pen, taken, style, text);
	pen->x++;
	pen->text.len = 0;
}

static void put_share(struct pen *pen, const char *title, uint64_t period)
{
	double percent = percent_of(period, browser_histogram(pen->browser)->whole);
	output_percent(&pen->text, percent);
	put_figure(pen, title, SHARE_WIDTH, share_style(percent));
}

static void put_bar(struct pen *pen, uint64_t period)
{
	static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
	const struct histogram *histogram = browser_histogram(pen->browser);
	long length = lround(percent_of(period, histogram->sum.period) / 100 * BAR_WIDTH * 8);
	for (; length > 0; length -= 8)
		buffer_add_text(&pen->text, eighths[MIN(length, 8)]);
	// In reverse a bar would read from the wrong side.
	screen_put(pen->y, pen->x, BAR_WIDTH, share_style(percent_of(period, histogram->whole)),
		   buffer_string(&pen->text));
	pen->x += BAR_WIDTH + 1;
	pen->text.len = 0;
}

static void put_figures(struct pen *pen)
{
	struct browser *browser = pen->browser;
	const struct report_options *options = &browser->options;
	struct weight weight = pen->entry ? pen->entry->weight : (struct weight){};
	const struct row *row = pen->entry && !pen->entry->indent ? pen->entry->row : NULL;
	put_share(pen, options->children ? "Children" : "Overhead", weight.period);
	if (options->children && pen->entry && !row)
		pen->x += SHARE_WIDTH + 1;
	else if (options->children)
		put_share(pen, "Self", row ? row->self.period : 0);
	// As in the text, a row's counts are of its own samples.
	struct weight counted = row ? row->self : weight;
	if (options->order.show_samples) {
		output_number(&pen->text, counted.samples);
		put_figure(pen, "Samples", NUMBER_WIDTH, STYLE_PLAIN);
	}
	if (options->order.show_period) {
		output_number(&pen->text, counted.period);
		put_figure(pen, "Period", PERIOD_WIDTH, STYLE_PLAIN);
	}
	vec_for(metric, &browser->profile->metrics) {
		if (!metric_reads_event(metric, browser->event))
			continue;
		if (row)
			report_add_metric(&pen->text,
					  report_metric(browser->scene->report, metric, row));
		put_figure(pen, metric->name, NUMBER_WIDTH, STYLE_PLAIN);
	}
	if (browser->area.width >= LEAST_WIDTH_FOR_BARS)
		put_bar(pen, weight.period);
}

static size_t room_left(const struct pen *pen)
{
	return pen->browser->area.width - MIN(pen->browser->area.width, pen->x);
}

static void put_fold(struct pen *pen)
{
	const struct entry *entry = pen->entry;
	put(pen, 2, STYLE_PLAIN, !entry || !entry->foldable ? "" : entry->open ? "-" : "+");
}

// The last key is most often the function, so the others leave it half of the room.
static void put_keys(struct pen *pen)
{
	struct browser *browser = pen->browser;
	const struct sort_order *order = &browser->options.order;
	const size_t *widths = browser->listing.key_widths;
	put_fold(pen);
	size_t last = order->count - 1;
	size_t spare = room_left(pen) - MIN(widths[last], room_left(pen) / 2);
	for (size_t i = 0; i <= last; i++) {
		size_t width = room_left(pen);
		if (i < last) {
			size_t later = 0, fair = spare / (last - i);
			for (size_t j = i + 1; j < last; j++)
				later += MIN(widths[j] + GAP, fair);
			width = MIN(widths[i] + GAP, spare - later);
			spare -= width;
			width -= MIN(width, GAP);
		}
		if (pen->entry)
			format_key(browser, &pen->text, pen->entry->row, i, width);
		put(pen, width, STYLE_PLAIN,
		    pen->entry ? buffer_string(&pen->text) : sort_key_title(order->keys[i]));
		pen->x += GAP;
	}
}

static void put_call(struct pen *pen)
{
	const struct profile *profile = pen->browser->profile;
	const struct place *place = &profile->places.items[pen->entry->place];
	pen->x += MIN(GAP * (size_t)pen->entry->indent, room_left(pen) / 2);
	put_fold(pen);
	size_t width = output_name(&pen->text, place->name, room_left(pen));
	put(pen, width, STYLE_PLAIN, buffer_string(&pen->text));
	if (pen->entry->place == TRUNCATED_PLACE)
		return;
	pen->text.len = 0;
	buffer_add_text(&pen->text, place->inlined ? INLINED "  " : "  ");
	bool by_line = pen->browser->options.graph.by_line && place->path;
	text_add_printable(&pen->text, by_line ? basename(place->path)
					       : frame_file(profile, place->frame)->name);
	if (by_line)
		buffer_printf(&pen->text, ":%" PRIu32, place->line);
	put(pen, room_left(pen), STYLE_FAINT, buffer_string(&pen->text));
}

static void draw_line(struct browser *browser, size_t y, const struct entry *entry, bool selected)
{
	struct pen pen = {browser, entry, 0, y, selected, {}};
	if (selected)
		screen_put(y, 0, ANY_WIDTH, STYLE_BAR, ">");
	pen.x++;
	put_figures(&pen);
	if (entry && entry->indent)
		put_call(&pen);
	else
		put_keys(&pen);
	buffer_free(&pen.text);
}

void rows_draw(struct browser *browser)
{
	struct row_list *listing = &browser->listing;
	struct area area = browser->area;
	if (area.height > 1) {
		draw_line(browser, area.top++, NULL, false);
		area.height--;
	}
	position_reveal(&listing->position, listing->entries.len, area.height);
	for (size_t y = 0; y < area.height && listing->position.first + y < listing->entries.len;
	     y++) {
		size_t at = listing->position.first + y;
		draw_line(browser, area.top + y, &listing->entries.items[at],
			  at == listing->position.at);
	}
	if (!listing->entries.len)
		screen_put(area.top, GAP, ANY_WIDTH, STYLE_PLAIN,
			   browser_histogram(browser)->rows.len ? "No row matches."
								: "No samples.");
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
