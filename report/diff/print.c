// A diff as text or JSON.
#include "report/diff/diff.h"
#include "report/json.h"

#include <inttypes.h>
#include <math.h>

#define FIGURES_WIDTH 52 // All that comes before the file's column.
#define FILE_TITLE "Shared Object"

static bool is_shown(const struct diff_row *row, const struct diff_style *style)
{
	return (row->significant || !style->significant_only) &&
	       fmax(row->percents[SIDE_OLD], row->percents[SIDE_NEW]) >= style->least_percent;
}

// In at most 8 columns.
static struct short_text format_cost(const struct diff_table *table, uint64_t period)
{
	if (period && table->events[SIDE_NEW]->about.flags & EVENT_NANOSECONDS)
		return format_duration(period);
	struct short_text result;
	const char *prefix = " KMGTPE";
	double value = (double)period;
	for (; value >= 1000; prefix++)
		value /= 1000;
	if (period < 100000)
		snprintf(result.text, sizeof(result.text), "%" PRIu64, period);
	else
		snprintf(result.text, sizeof(result.text), "%.1f%c", value, *prefix);
	return result;
}

static struct short_text format_growth(uint64_t old, uint64_t new)
{
	struct short_text result;
	double factor = (double)new / (double)MAX(old, 1);
	if (!old || !new)
		snprintf(result.text, sizeof(result.text), "%s", new ? "new" : old ? "gone" : "");
	else if (factor >= 10)
		snprintf(result.text, sizeof(result.text), "%.0fx", factor);
	else
		snprintf(result.text, sizeof(result.text), "%+.0f%%", 100 * factor - 100);
	return result;
}

static void add_change(struct buffer *out, const char *text, int width, double change,
		       bool significant, const struct diff_style *style)
{
	bool color = significant && style->color;
	if (color)
		buffer_add_text(out, change > 0 ? "\033[1;31m" : "\033[1;34m");
	buffer_printf(out, "%*s%c%s", width, text, significant ? '*' : ' ', color ? "\033[m" : "");
}

static void add_row(struct buffer *out, const struct diff_table *table, const struct diff_row *row,
		    size_t file_width, const struct diff_style *style)
{
	uint64_t old = row->sums[SIDE_OLD].weight.period, new = row->sums[SIDE_NEW].weight.period;
	char points[16];
	snprintf(points, sizeof(points), "%+.2f", share_change(row));
	buffer_printf(out, "%6.2f%% %6.2f%%", row->percents[SIDE_OLD], row->percents[SIDE_NEW]);
	add_change(out, points, 8, share_change(row), row->significant, style);
	buffer_printf(out, " %9s %8s", format_cost(table, old).text, format_cost(table, new).text);
	add_change(out, format_growth(old, new).text, 7, cost_change(row), row->cost_significant,
		   style);
	buffer_add_char(out, ' ');
	output_repeat(out, ' ',
		      file_width + 2 - output_name(out, matched_file(row->function), file_width));
	buffer_add_text(out, row->function->kernel ? "[k] " : "[.] ");
	size_t used = FIGURES_WIDTH + file_width + 6;
	output_name(out, row->function->name,
		    style->width == ANY_WIDTH ? ANY_WIDTH : MAX(style->width, used + 8) - used);
	buffer_add_char(out, '\n');
}

static size_t measure_files(const struct diff_table *table, const struct diff_style *style)
{
	AUTO_BUFFER scratch = {};
	size_t width = strlen(FILE_TITLE);
	size_t most = style->width == ANY_WIDTH
			      ? ANY_WIDTH
			      : (MAX(style->width, FIGURES_WIDTH) - FIGURES_WIDTH) / 4;
	vec_for(row, &table->rows) {
		scratch.len = 0;
		size_t taken =
			is_shown(row, style)
				? output_name(&scratch, matched_file(row->function), ANY_WIDTH)
				: 0;
		width = MAX(width, taken);
	}
	return MIN(width, MAX(most, 8));
}

static void add_heading(struct buffer *out, const struct diff *diff, const struct diff_table *table,
			size_t file_width)
{
	for (enum side side = SIDE_OLD; side < SIDES; side++) {
		const struct profile_event *event = table->events[side];
		buffer_printf(out, "# %s: %" PRIu64 " samples of '",
			      side == SIDE_OLD ? "Old" : "New", event->total.samples);
		text_add_printable(out, event->about.name);
		buffer_printf(out, "', %s, in ", format_cost(table, event->total.period).text);
		text_add_printable(out, diff->matching->profiles[side]->traces.items[0].name);
		if (side == SIDE_NEW && event->total.period &&
		    table->events[SIDE_OLD]->total.period)
			buffer_printf(out, " (%s)",
				      format_growth(table->events[SIDE_OLD]->total.period,
						    event->total.period)
					      .text);
		buffer_add_char(out, '\n');
	}
	size_t significant = 0;
	vec_for(row, &table->rows)
		significant += row->significant;
	buffer_printf(out,
		      "# %zu of %zu shares changed by more than noise; * marks such a change\n",
		      significant, table->rows.len);
	buffer_printf(out, "#\n#%6s %7s %7s  %9s %8s %6s  %-*s  Symbol\n#\n", "Old", "New",
		      "Change", "Old cost", "New cost", "Change", (int)file_width,
		      file_width < strlen(FILE_TITLE) ? "Object" : FILE_TITLE);
}

void diff_print_text(const struct diff *diff, const struct diff_style *style, FILE *file)
{
	AUTO_BUFFER out = {};
	vec_for(table, &diff->tables) {
		size_t file_width = measure_files(table, style);
		if (table != diff->tables.items)
			buffer_add_char(&out, '\n');
		add_heading(&out, diff, table, file_width);
		vec_for(row, &table->rows) {
			if (is_shown(row, style))
				add_row(&out, table, row, file_width, style);
			output_spill(&out, file);
		}
	}
	output_flush(&out, file);
}

static void put_weights(struct buffer *out, struct weight old, struct weight new)
{
	json_put_count(out, "old_samples", old.samples);
	json_put_count(out, "new_samples", new.samples);
	json_put_count(out, "old_period", old.period);
	json_put_count(out, "new_period", new.period);
}

static void put_row(struct buffer *out, const struct diff_row *row)
{
	json_break_line(out);
	json_open(out, NULL, '{');
	json_put_string(out, "dso", matched_file(row->function));
	json_put_string(out, "old_dso", row->function->files[SIDE_OLD]);
	json_put_string(out, "sym", row->function->name);
	put_weights(out, row->sums[SIDE_OLD].weight, row->sums[SIDE_NEW].weight);
	json_put_percent(out, "old_percent", row->percents[SIDE_OLD]);
	json_put_percent(out, "new_percent", row->percents[SIDE_NEW]);
	json_put_bool(out, "significant", row->significant);
	json_put_bool(out, "cost_significant", row->cost_significant);
	json_close(out, '}');
}

void diff_print_json(const struct diff *diff, const struct diff_style *style, FILE *file)
{
	const struct profile *old = diff->matching->profiles[SIDE_OLD];
	const struct profile *new = diff->matching->profiles[SIDE_NEW];
	AUTO_BUFFER out = {};
	json_open(&out, NULL, '{');
	json_put_bool(&out, "complete", profile_is_complete(old) && profile_is_complete(new));
	json_put_count(&out, "lost", profile_losses(old).samples + profile_losses(new).samples);
	json_put_count(&out, "truncated", profile_truncated(old) + profile_truncated(new));
	json_open(&out, "events", '[');
	vec_for(table, &diff->tables) {
		const struct profile_event *event = table->events[SIDE_NEW];
		json_break_line(&out);
		json_open(&out, NULL, '{');
		json_put_string(&out, "name", event->about.name);
		json_put_string(&out, "requested", event->about.requested);
		json_put_count(&out, "samples", event->total.samples);
		json_put_count(&out, "period", event->total.period);
		put_weights(&out, table->events[SIDE_OLD]->total, event->total);
		json_open(&out, "rows", '[');
		vec_for(row, &table->rows) {
			if (is_shown(row, style))
				put_row(&out, row);
			json_spill(&out, file);
		}
		buffer_add_text(&out, "]}");
	}
	buffer_add_text(&out, "]}\n");
	output_flush(&out, file);
}
