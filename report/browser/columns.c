// Draws the histogram.
#include "report/browser/state.h"

#include <inttypes.h>
#include <math.h>

// Columns are as wide as this many of the first rows need.
#define MEASURED_ROWS 200
#define GAP 2
#define SHARE_WIDTH 8
#define NUMBER_WIDTH 10
#define PERIOD_WIDTH 15
#define BAR_WIDTH 10
#define LEAST_WIDTH_FOR_BARS 60
#define INLINED " (inlined)"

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

static bool key_varies(const struct histogram *histogram, enum sort_key key)
{
	const struct row *rows = histogram->rows.items;
	for (size_t i = 1; i < histogram->rows.len; i++) {
		struct cell a = grouping_cell(histogram->grouping, rows[0].key, key);
		struct cell b = grouping_cell(histogram->grouping, rows[i].key, key);
		if (a.number != b.number || strcmp(a.text ?: "", b.text ?: "") != 0)
			return true;
	}
	return false;
}

void rows_measure(struct browser *browser)
{
	struct row_list *listing = &browser->listing;
	const struct sort_order *order = &browser->options.order;
	AUTO_BUFFER text = {};
	for (size_t key = 0; key < order->count; key++) {
		size_t width = strlen(sort_key_title(order->keys[key])), left = MEASURED_ROWS;
		for (size_t i = 0; left && i < listing->entries.len; i++) {
			const struct entry *entry = &listing->entries.items[i];
			if (entry->indent)
				continue;
			size_t needed = format_key(browser, &text, entry->row, key, ANY_WIDTH);
			width = MAX(width, needed);
			left--;
		}
		listing->key_widths[key] = width;
		listing->key_varies[key] = key_varies(browser_histogram(browser), order->keys[key]);
	}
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
		buffer_add_text(&pen->text, screen_is_utf8() ? eighths[MIN(length, 8)]
					    : length >= 4    ? "#"
							     : "");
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

// Where the keys do not all fit, one that is the same in every row gives way, unless it is the
// last.
static size_t choose_columns(const struct pen *pen, size_t *columns)
{
	const struct row_list *listing = &pen->browser->listing;
	size_t keys = pen->browser->options.order.count, needed = 0, count = 0;
	for (size_t key = 0; key < keys; key++)
		needed += listing->key_widths[key] + GAP;
	for (size_t key = 0; key < keys; key++) {
		if (key + 1 == keys || listing->key_varies[key] || needed <= room_left(pen) + GAP)
			columns[count++] = key;
		else
			needed -= listing->key_widths[key] + GAP;
	}
	return count;
}

// The last key is most often the function, so the others leave it half of the room.
static void put_keys(struct pen *pen)
{
	struct browser *browser = pen->browser;
	const enum sort_key *keys = browser->options.order.keys;
	const size_t *widths = browser->listing.key_widths;
	put_fold(pen);
	size_t columns[SORT_KEYS] = {}, count = choose_columns(pen, columns);
	size_t spare = room_left(pen) - MIN(widths[columns[MAX(count, 1) - 1]], room_left(pen) / 2);
	for (size_t i = 0; i < count; i++) {
		size_t width = room_left(pen), last = count - 1;
		if (i < last) {
			size_t later = 0, fair = spare / (last - i);
			for (size_t j = i + 1; j < last; j++)
				later += MIN(widths[columns[j]] + GAP, fair);
			width = MIN(widths[columns[i]] + GAP, spare - later);
			spare -= width;
			width -= MIN(width, GAP);
		}
		if (pen->entry)
			format_key(browser, &pen->text, pen->entry->row, columns[i], width);
		put(pen, width, STYLE_PLAIN,
		    pen->entry ? buffer_string(&pen->text) : sort_key_title(keys[columns[i]]));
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
