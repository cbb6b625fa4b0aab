#include "report/counts.h"

#include "report/counts_figures.h"
#include "report/counts_json.h"
#include "report/output.h"

#include <inttypes.h>
#include <math.h>

#define VALUE_WIDTH 18
#define UNIT_WIDTH 4
#define NAME_WIDTH 32
#define REMARK_WIDTH 20

// A count or a metric, as both the table and the separated fields show it.
struct line {
	const char *part, *unit, *name;
	char *value;
	const char *modifier;
	const struct count *row; // NULL for a metric.
	struct remark remark;
};

struct printer {
	const struct counts_view *view;
	const struct counts *counts;
	struct buffer out;
	VEC(struct line) lines;
	size_t part_width, unit_width, name_width;
};

static char *format_value(double value, int decimals, bool group_digits)
{
	AUTO_FREE char *plain = str_printf("%.*f", decimals, value);
	struct buffer text = {};
	size_t first = *plain == '-', point = strcspn(plain, ".");
	for (size_t i = 0; plain[i]; i++) {
		if (group_digits && i > first && i < point && (point - i) % 3 == 0)
			buffer_add_char(&text, ',');
		buffer_add_char(&text, plain[i]);
	}
	return buffer_string(&text);
}

// At least two, and enough to show three digits of a small value.
static int decimals_for(double value)
{
	int decimals = 2;
	for (value = fabs(value); value > 0 && value < 1 && decimals < 12; value *= 10)
		decimals++;
	return decimals;
}

static struct line count_line(const struct counts *counts, const struct count *row,
			      bool group_digits)
{
	const struct counted_event *event = &counts->events[row->event];
	struct line line = {row->part, event->unit ?: "", event->name, .row = row,
			    .remark = count_remark(counts, row)};
	line.modifier = !event->kernel_denied ? "" : ends_with(event->name, "/") ? "u" : ":u";
	double value = count_value(counts, row);
	int decimals = event->scale == floor(event->scale) ? 0 : decimals_for(value);
	if (event->is_clock && !event->unit && event->scale == 1) {
		value /= NS_PER_MS;
		line.unit = "msec";
		decimals = 2;
	}
	line.value = row->counted
			     ? format_value(value, decimals, group_digits)
			     : str_copy(event->supported ? "<not counted>" : "<not supported>");
	return line;
}

static struct line metric_line(const struct metric_value *metric, bool group_digits)
{
	double value = metric->value;
	return (struct line){
		metric->part, "", metric->name,
		isnan(value) ? str_copy("<no value>")
			     : format_value(value, value == floor(value) ? 0 : decimals_for(value),
					    group_digits),
		.modifier = ""};
}

static void gather_lines(struct printer *printer)
{
	bool group_digits = printer->view->group_digits && !printer->view->separator;
	vec_for(row, &printer->counts->rows)
		vec_push(&printer->lines, count_line(printer->counts, row, group_digits));
	AUTO_FREE_VEC struct metric_values metrics =
		counts_evaluate(printer->counts, printer->view->metrics);
	vec_for(metric, &metrics)
		vec_push(&printer->lines, metric_line(metric, group_digits));
	vec_for(line, &printer->lines) {
		printer->part_width = MAX(printer->part_width, strlen(line->part));
		printer->unit_width = MAX(printer->unit_width, strlen(line->unit));
		printer->name_width =
			MAX(printer->name_width, strlen(line->name) + strlen(line->modifier));
	}
}

static double end_seconds(const struct printer *printer)
{
	return (double)printer->counts->end_ns / NS_PER_S;
}

// Quoted as in CSV if it holds the separator, as names with terms often do.
static void add_field(struct printer *printer, const char *text, const char *suffix)
{
	AUTO_BUFFER field = {};
	text_add_printable(&field, text);
	buffer_add_text(&field, suffix);
	const char *plain = buffer_string(&field), *separator = printer->view->separator;
	const char *quote = strstr(plain, separator) || strchr(plain, '"') ? "\"" : "";
	buffer_add_text(&printer->out, quote);
	for (; *plain; plain++)
		output_repeat(&printer->out, *plain, *plain == '"' ? 2 : 1);
	buffer_printf(&printer->out, "%s%s", quote, separator);
}

static void add_fields(struct printer *printer, const struct line *line)
{
	struct buffer *out = &printer->out;
	const char *separator = printer->view->separator;
	if (printer->view->intervals)
		buffer_printf(out, "%.9f%s", end_seconds(printer), separator);
	if (printer->part_width)
		add_field(printer, line->part, "");
	add_field(printer, line->value, "");
	add_field(printer, line->unit, "");
	add_field(printer, line->name, line->modifier);
	if (printer->view->repeated && line->row)
		buffer_printf(out, "%.2f%%", count_spread_percent(line->row));
	if (printer->view->repeated)
		buffer_add_text(out, separator);
	if (line->row)
		buffer_printf(out, "%.0f%s%.2f", line->row->running_ns, separator,
			      count_running_percent(line->row));
	else
		buffer_add_text(out, separator);
	buffer_add_text(out, separator);
	if (line->remark.words)
		buffer_printf(out, "%.3f", line->remark.value);
	buffer_add_text(out, separator);
	add_field(printer, line->remark.words ?: "", "");
	out->len -= strlen(separator);
	buffer_add_char(out, '\n');
}

static void add_column(struct buffer *out, const char *text, const char *suffix, size_t width)
{
	size_t taken = output_name(out, text, ANY_WIDTH) + strlen(suffix);
	buffer_add_text(out, suffix);
	output_repeat(out, ' ', MAX(width, taken) - taken + 1);
}

static void add_table_line(struct printer *printer, const struct line *line)
{
	struct buffer *out = &printer->out;
	if (printer->view->intervals)
		buffer_printf(out, "%16.9f ", end_seconds(printer));
	if (printer->part_width)
		add_column(out, line->part, "", printer->part_width);
	buffer_printf(out, "%*s ", VALUE_WIDTH, line->value);
	add_column(out, line->unit, "", printer->unit_width);
	add_column(out, line->name, line->modifier, printer->name_width);
	if (line->remark.words)
		buffer_printf(out, "# %8.3f %-*s", line->remark.value, REMARK_WIDTH,
			      line->remark.words);
	else
		output_repeat(out, ' ', strlen("# 1234.678 ") + REMARK_WIDTH);
	const struct count *row = line->row;
	if (row && row->counted && printer->counts->runs > 1)
		buffer_printf(out, "  ( +- %5.2f%% )", count_spread_percent(row));
	if (row && row->running_ns < row->enabled_ns)
		buffer_printf(out, "  (%.2f%%)", count_running_percent(row));
	while (vec_last(out) == ' ')
		out->len--;
	buffer_add_char(out, '\n');
}

static void add_notes(struct printer *printer, const char *lead)
{
	bool denied = false, estimated = false, partial = false, starved = false;
	vec_for(row, &printer->counts->rows) {
		const struct counted_event *event = &printer->counts->events[row->event];
		denied |= event->kernel_denied;
		estimated |= count_is_estimate(printer->counts, row);
		partial |= event->some_cpus && row->running_ns < row->enabled_ns;
		starved |= event->supported && !row->counted;
	}
	const char *notes[] = {
		!denied ? NULL
			: "Events marked u were counted in user mode only, where no context switch or migration happens; see `prec doctor`.",
		!estimated
			? NULL
			: "Multiplexed: a count with a percentage was taken for that share of the time, and is scaled up to the whole.",
		!partial
			? NULL
			: "An event that is tied to some CPUs is not scaled: its percentage is the share of the time that it counted.",
		!starved
			? NULL
			: "An event that is <not counted> got no hardware counter: use fewer events, or smaller groups.",
	};
	for (size_t i = 0; i < ARRAY_LEN(notes); i++) {
		if (notes[i])
			buffer_printf(&printer->out, "%s%s\n", lead, notes[i]);
	}
}

static void add_times(struct printer *printer)
{
	const struct counts *counts = printer->counts;
	struct buffer *out = &printer->out;
	buffer_printf(out, "\n%*.9f", VALUE_WIDTH, counts->elapsed_ns / NS_PER_S);
	if (counts->runs > 1)
		buffer_printf(out, " +- %.9f seconds time elapsed  ( +- %5.2f%% )\n\n",
			      counts->elapsed_error_ns / NS_PER_S,
			      100 * counts->elapsed_error_ns / counts->elapsed_ns);
	else
		buffer_add_text(out, " seconds time elapsed\n\n");
	if (counts->user_ns + counts->system_ns > 0)
		buffer_printf(out, "%*.9f seconds user\n%*.9f seconds sys\n\n", VALUE_WIDTH,
			      counts->user_ns / NS_PER_S, VALUE_WIDTH,
			      counts->system_ns / NS_PER_S);
}

static void add_summary(struct printer *printer)
{
	struct buffer *out = &printer->out;
	uint64_t runs = printer->counts->runs;
	buffer_add_text(out, "\n Performance counter stats for '");
	text_add_printable(out, printer->view->target);
	buffer_add_char(out, '\'');
	if (printer->view->repeated)
		buffer_printf(out, " (%" PRIu64 " run%s)", runs, runs == 1 ? "" : "s");
	buffer_add_text(out, ":\n\n");
	vec_for(line, &printer->lines) {
		if (line > printer->lines.items && line[-1].row && !line->row)
			buffer_add_char(out, '\n');
		add_table_line(printer, line);
	}
	add_times(printer);
	add_notes(printer, " ");
	vec_for(cpu, &printer->counts->missed_cpus)
		buffer_printf(
			out, " Incomplete: CPU %d came online, and was not counted from then on.\n",
			*cpu);
}

static void add_interval(struct printer *printer)
{
	if (!printer->view->heading_shown) {
		add_notes(printer, "# ");
		int part_width = (int)printer->part_width;
		buffer_printf(&printer->out, "#%15s %*s %-*s events\n", "time",
			      part_width + !!part_width + VALUE_WIDTH, "counts",
			      (int)printer->unit_width, "unit");
	}
	vec_for(line, &printer->lines)
		add_table_line(printer, line);
}

void counts_print(struct counts_view *view, const struct counts *counts, FILE *file)
{
	struct printer printer = {view, counts, .unit_width = UNIT_WIDTH, .name_width = NAME_WIDTH};
	if (view->json)
		counts_add_json(&printer.out, view, counts);
	else
		gather_lines(&printer);
	if (view->separator) {
		vec_for(line, &printer.lines)
			add_fields(&printer, line);
	} else if (!view->json) {
		(view->intervals ? add_interval : add_summary)(&printer);
	}
	view->heading_shown = true;
	output_flush(&printer.out, file);
	buffer_free(&printer.out);
	vec_for(line, &printer.lines)
		free(line->value);
	vec_free(&printer.lines);
}
