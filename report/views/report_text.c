// The report's tables, laid out as perf's are.
#include "base/parallel.h"
#include "report/in_order.h"
#include "report/notes.h"
#include "report/views/report.h"

#include <inttypes.h>
#include <math.h>

#define COLUMN_GAP 2
#define LEAST_WIDTH 12
// In a pipe names are whole, and a longer one than this pushes the rest of its own line aside.
#define MOST_PADDED 80
#define PIECE_ROWS 1024
#define INLINED " (inlined)"

enum column_kind {
	COLUMN_TOTAL,
	COLUMN_SELF,
	COLUMN_SAMPLES,
	COLUMN_PERIOD,
	COLUMN_METRIC,
	COLUMN_KEY,
};

struct column {
	enum column_kind kind;
	uint32_t id; // An event, a metric or a sort key.
	const char *title;
	size_t width;
};

struct table {
	struct report *report;
	const struct report_options *options;
	FILE *file;
	struct buffer out, cell;
	struct unfolder *unfolder;
	struct id_list events;		   // A leader and its followers.
	const struct histogram *histogram; // The leader's.
	VEC(struct column) columns;
};

// Rows are printed in pieces, on several threads.
struct row_printing {
	const struct row **rows;
	struct id_list piece_ends;
	// Copies with buffers of their own, each in its own cache lines.
	struct {
		_Alignas(CACHE_LINE) struct table table;
	} workers[MOST_THREADS];
};

static void add_comment(void *context, const char *line)
{
	buffer_add_text(context, "# ");
	text_add_printable(context, line);
	buffer_add_char(context, '\n');
}

static void add_event_columns(struct table *table, enum column_kind kind, const char *title)
{
	vec_for(event, &table->events)
		vec_push(&table->columns, (struct column){kind, *event, title, 0});
}

static void choose_columns(struct table *table)
{
	const struct profile *profile = table->report->profile;
	const struct sort_order *order = &table->options->order;
	table->columns.len = 0;
	if (table->options->children)
		add_event_columns(table, COLUMN_TOTAL, "Children");
	add_event_columns(table, COLUMN_SELF, table->options->children ? "Self" : "Overhead");
	// Followers are read at the leader's samples, so one count serves them all.
	if (order->show_samples)
		vec_push(&table->columns,
			 (struct column){COLUMN_SAMPLES, table->events.items[0], "Samples", 12});
	if (order->show_period)
		add_event_columns(table, COLUMN_PERIOD, "Period");
	for (uint32_t id = 0; id < profile->metrics.len; id++) {
		const struct profile_metric *metric = &profile->metrics.items[id];
		bool shown = false;
		vec_for(event, &table->events)
			shown |= metric_reads_event(metric, *event);
		if (shown)
			vec_push(&table->columns,
				 (struct column){COLUMN_METRIC, id, metric->name, 0});
	}
	for (size_t i = 0; i < order->count; i++)
		vec_push(&table->columns, (struct column){COLUMN_KEY, order->keys[i],
							  sort_key_title(order->keys[i]), 0});
}

void report_add_metric(struct buffer *out, double value)
{
	if (!isfinite(value))
		buffer_add_char(out, '-');
	else if (value != 0 && fabs(value) < 0.1)
		buffer_printf(out, "%.2g", value);
	else
		output_fixed(out, value, 2);
}

// The row's weight in a column's event, which for a follower is that of its row of the same key.
static struct weight column_weight(struct table *table, const struct column *column,
				   const struct row *row, double *percent)
{
	const struct histogram *histogram = report_histogram(table->report, column->id);
	if (column->id != table->events.items[0])
		row = histogram_find(histogram, row->key);
	struct weight weight = {};
	if (row)
		weight = column->kind == COLUMN_TOTAL ? row->total : row->self;
	*percent = percent_of(weight.period, histogram->whole);
	return weight;
}

static size_t format_key(struct table *table, enum sort_key key, const struct row *row, size_t most)
{
	bool by_source = sort_order_needs(&table->options->order) & NEED_LINES;
	bool marked = row->inlined && key == (by_source ? SORT_INLINE : SORT_SYM);
	size_t mark = marked ? strlen(INLINED) : 0;
	struct cell cell = grouping_cell(table->report->grouping, row->key, key);
	size_t width = cell_print(&table->cell, cell, most - MIN(most, mark));
	buffer_add(&table->cell, INLINED, mark);
	return width + mark;
}

// Leaves the text in table->cell and gives its width. `share` is 0 unless it is a percentage.
static size_t format_cell(struct table *table, const struct column *column, const struct row *row,
			  size_t most, double *share)
{
	struct buffer *cell = &table->cell;
	cell->len = 0;
	*share = 0;
	if (column->kind == COLUMN_KEY)
		return format_key(table, column->id, row, most);
	if (column->kind == COLUMN_METRIC) {
		const struct profile_metric *metric =
			&table->report->profile->metrics.items[column->id];
		report_add_metric(cell, report_metric(table->report, metric, row));
		return cell->len;
	}
	double percent;
	struct weight weight = column_weight(table, column, row, &percent);
	if (column->kind == COLUMN_SAMPLES || column->kind == COLUMN_PERIOD)
		output_number(cell,
			      column->kind == COLUMN_SAMPLES ? weight.samples : weight.period);
	else
		output_percent(cell, *share = percent);
	return cell->len;
}

// In a group each event's column carries its name.
static size_t format_title(struct table *table, const struct column *column, size_t most)
{
	table->cell.len = 0;
	if (table->events.len == 1 || column->kind == COLUMN_SAMPLES ||
	    column->kind >= COLUMN_METRIC)
		return output_name(&table->cell, column->title, most);
	const char *event = table->report->profile->events.items[column->id].about.name;
	bool plain = column->kind == COLUMN_SELF && !table->options->children;
	AUTO_FREE char *title = plain ? str_copy(event) : str_printf("%s:%s", column->title, event);
	return output_name(&table->cell, title, most);
}

static void fit_terminal(struct table *table)
{
	size_t total = 0;
	vec_for(column, &table->columns) {
		column->width = MIN(column->width, MAX(table->options->width, LEAST_WIDTH));
		total += COLUMN_GAP + column->width;
	}
	// The function's name matters most, so it counts as half as wide as it is.
	for (; total > table->options->width; total--) {
		struct column *widest = NULL;
		size_t most = 0;
		vec_for(column, &table->columns) {
			size_t claim =
				column->width / (column == &vec_last(&table->columns) ? 2 : 1);
			if (column->kind == COLUMN_KEY && column->width > LEAST_WIDTH &&
			    claim > most) {
				widest = column;
				most = claim;
			}
		}
		if (!widest)
			return;
		widest->width--;
	}
}

static void measure_columns(struct table *table)
{
	bool fitted = table->options->width != ANY_WIDTH;
	vec_for(column, &table->columns)
		column->width = MAX(MAX(column->width, format_title(table, column, ANY_WIDTH)),
				    column->kind <= COLUMN_SELF ? 8 : 0);
	vec_for(row, &table->histogram->rows) {
		if (!report_shows_row(table->report, table->histogram, row))
			continue;
		vec_for(column, &table->columns) {
			if (column->kind <= COLUMN_SELF ||
			    (!fitted && column->width >= MOST_PADDED && column->kind == COLUMN_KEY))
				continue;
			size_t width = format_cell(table, column, row, ANY_WIDTH, &(double){0});
			column->width =
				MAX(column->width, fitted ? width : MIN(width, MOST_PADDED));
		}
	}
	if (fitted)
		fit_terminal(table);
}

static size_t room_in(const struct table *table, const struct column *column)
{
	return table->options->width == ANY_WIDTH || table->options->separator ? ANY_WIDTH
									       : column->width;
}

// Moves table->cell into its column.
static void place_cell(struct table *table, const struct column *column, size_t width, double share)
{
	struct buffer *out = &table->out;
	const char *separator = table->options->separator;
	bool first = column == table->columns.items;
	if (separator) {
		buffer_add_text(out, first ? "" : separator);
		output_replace(&table->cell, 0, (char[]){*separator, '\0'}, '.');
		buffer_add(out, table->cell.items, table->cell.len);
		return;
	}
	size_t padding = column->width - MIN(column->width, width);
	bool left = column->kind == COLUMN_KEY;
	output_repeat(out, ' ', (first ? 0 : COLUMN_GAP) + (left ? 0 : padding));
	bool colored = table->options->color && share >= 0.5;
	if (colored)
		buffer_add_text(out, share >= 5 ? "\033[31m" : "\033[32m");
	buffer_add(out, table->cell.items, table->cell.len);
	if (colored)
		buffer_add_text(out, "\033[m");
	if (left && column != &vec_last(&table->columns))
		output_repeat(out, ' ', padding);
}

static void add_titles(struct table *table)
{
	struct buffer *out = &table->out;
	buffer_add_text(out, "#\n# ");
	vec_for(column, &table->columns)
		place_cell(table, column, format_title(table, column, room_in(table, column)), 0);
	buffer_add_char(out, '\n');
	if (table->options->separator)
		return;
	vec_for(column, &table->columns) {
		buffer_add_text(out, column == table->columns.items ? "# " : "  ");
		output_repeat(out, '.', column->width);
	}
	buffer_add_text(out, "\n#\n");
}

static void add_rough_count(struct buffer *out, uint64_t count)
{
	const char *unit = " KMG";
	for (; count > 1000 && unit[1]; unit++)
		count /= 1000;
	buffer_printf(out, "%" PRIu64 "%c", count, *unit);
}

static void add_heading(struct table *table, const struct histogram *histogram)
{
	const struct profile *profile = table->report->profile;
	struct buffer *out = &table->out;
	buffer_add_text(out, "# Samples: ");
	add_rough_count(out, histogram->sum.samples);
	buffer_add_text(out, table->events.len > 1 ? " of events '" : " of event '");
	vec_for(event, &table->events) {
		buffer_add_text(out, event == table->events.items ? "" : ", ");
		text_add_printable(out, profile->events.items[*event].about.name);
	}
	buffer_add_text(out, "'\n# Event count (approx.): ");
	vec_for(event, &table->events) {
		buffer_add_text(out, event == table->events.items ? "" : ", ");
		output_number(out, report_histogram(table->report, *event)->sum.period);
	}
	buffer_add_char(out, '\n');
	if (histogram->whole != histogram->sum.period)
		buffer_printf(out, "# The filters keep %.2f%% of the event%s\n",
			      percent_of(histogram->sum.period, histogram->whole),
			      histogram->sum.period ? "; --percentage relative makes that 100%"
						    : "");
	vec_for(column, &table->columns) {
		if (column->kind != COLUMN_METRIC)
			continue;
		buffer_add_text(out, "# Metric ");
		text_add_printable(out, column->title);
		buffer_add_text(out, ": ");
		report_add_metric(out, report_metric(table->report,
						     &profile->metrics.items[column->id], NULL));
		buffer_add_char(out, '\n');
	}
}

static void add_row(struct table *table, const struct row *row)
{
	buffer_add_text(&table->out, table->options->separator ? "" : "  ");
	vec_for(column, &table->columns) {
		double share;
		size_t width = format_cell(table, column, row, room_in(table, column), &share);
		place_cell(table, column, width, share);
	}
	buffer_add_char(&table->out, '\n');
	if (report_shows_graph(table->report, table->histogram, row)) {
		table->unfolder = table->unfolder ?: unfolder_new(table->histogram);
		report_add_graph(table->report, table->histogram,
				 report_calls(table->report, table->unfolder, row), &table->out,
				 table->file);
	}
	output_spill(&table->out, table->file);
}

static void print_piece(void *context, size_t worker, size_t piece, FILE *file)
{
	struct row_printing *printing = context;
	struct table *table = &printing->workers[worker].table;
	const uint32_t *ends = printing->piece_ends.items;
	table->file = file;
	for (size_t i = piece ? ends[piece - 1] : 0; i < ends[piece]; i++)
		add_row(table, printing->rows[i]);
	output_flush(&table->out, file);
}

// A row with a graph ends its piece.
static void choose_pieces(const struct table *table, struct row_printing *printing)
{
	const struct histogram *histogram = table->histogram;
	uint64_t most = table->options->most_rows ?: UINT64_MAX;
	uint32_t count = 0;
	for (size_t i = 0; count < most && i < histogram->rows.len; i++) {
		const struct row *row = histogram->ranked[i];
		if (!report_shows_row(table->report, histogram, row))
			continue;
		printing->rows[count++] = row;
		if (count % PIECE_ROWS == 0 || report_shows_graph(table->report, histogram, row))
			vec_push(&printing->piece_ends, count);
	}
	vec_push(&printing->piece_ends, count);
}

static void print_rows(struct table *table)
{
	AUTO_FREE const struct row **rows = mem_alloc(table->histogram->rows.len, sizeof(*rows));
	struct row_printing printing = {.rows = rows};
	choose_pieces(table, &printing);
	output_flush(&table->out, table->file);
	for (size_t i = 0; i < MOST_THREADS; i++) {
		struct table *copy = &printing.workers[i].table;
		*copy = *table;
		copy->out = copy->cell = (struct buffer){};
	}
	print_in_order(table->file, printing.piece_ends.len, print_piece, &printing);
	for (size_t i = 0; i < MOST_THREADS; i++) {
		struct table *copy = &printing.workers[i].table;
		buffer_free(&copy->out);
		buffer_free(&copy->cell);
		unfolder_free(copy->unfolder);
	}
	vec_free(&printing.piece_ends);
}

static void add_table(struct table *table)
{
	// Once threads print, every histogram has to be there. Measuring builds those of metrics.
	vec_for(event, &table->events)
		report_histogram(table->report, *event);
	table->histogram = report_histogram(table->report, table->events.items[0]);
	choose_columns(table);
	measure_columns(table);
	if (!table->options->quiet) {
		add_heading(table, table->histogram);
		if (table->histogram->rows.len)
			add_titles(table);
	}
	print_rows(table);
	buffer_add_char(&table->out, '\n');
}

// Lists the event and its followers, unless it has no table of its own.
static bool choose_events(struct table *table, uint32_t id)
{
	const struct profile *profile = table->report->profile;
	const struct profile_event *event = &profile->events.items[id];
	bool grouped = !table->options->no_groups;
	if (!event->selected || (grouped && profile_event_follows(profile, event)) ||
	    (table->options->skip_empty && !event->total.samples))
		return false;
	table->events.len = 0;
	vec_push(&table->events, id);
	for (uint32_t other = id + 1; grouped && other < profile->events.len; other++) {
		event = &profile->events.items[other];
		if (event->selected && event->about.leader == (int32_t)id &&
		    profile_event_follows(profile, event))
			vec_push(&table->events, other);
	}
	return true;
}

void report_print_text(struct report *report, FILE *file)
{
	const struct profile *profile = report->profile;
	const struct report_options *options = report->options;
	struct table table = {.report = report, .options = options, .file = file};
	struct notices comments = {add_comment, &table.out};
	if (!options->quiet) {
		buffer_printf(&table.out, "# Total Lost Samples: %" PRIu64 "\n",
			      profile_losses(profile).samples);
		profile_say_notes(profile, &comments);
		report_say_missing_stacks(report, &comments);
		buffer_add_text(&table.out, "#\n");
	}
	for (uint32_t id = 0; id < profile->events.len; id++) {
		if (choose_events(&table, id))
			add_table(&table);
	}
	if (!options->quiet)
		profile_say_hints(profile, report_needs(options) & NEED_LINES, &comments);
	output_flush(&table.out, file);
	buffer_free(&table.out);
	buffer_free(&table.cell);
	vec_free(&table.events);
	vec_free(&table.columns);
}
