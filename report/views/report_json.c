#include "report/json.h"
#include "report/views/report.h"

struct json_report {
	struct report *report;
	FILE *file;
	struct buffer out;
	struct unfolder *unfolder; // For the event at hand.
	struct id_list metrics;	   // Those of the event at hand.
};

static void put_weight(struct buffer *out, struct weight weight, uint64_t whole)
{
	json_put_count(out, "samples", weight.samples);
	json_put_count(out, "period", weight.period);
	json_put_percent(out, "percent", percent_of(weight.period, whole));
}

static void put_metrics(struct json_report *json, const struct row *row)
{
	if (!json->metrics.len)
		return;
	json_open(&json->out, "metrics", '{');
	vec_for(id, &json->metrics) {
		const struct profile_metric *metric = &json->report->profile->metrics.items[*id];
		json_put_key(&json->out, metric->name);
		json_put_real(&json->out, NULL, report_metric(json->report, metric, row));
	}
	json_close(&json->out, '}');
}

// A flat list with depths, as parsers refuse nesting as deep as a stack.
static void put_calls(struct json_report *json, struct histogram *histogram, const struct row *row)
{
	const struct profile *profile = json->report->profile;
	struct buffer *out = &json->out;
	struct call_lines lines = {};
	if (report_shows_graph(json->report, histogram, row)) {
		json->unfolder = json->unfolder ?: unfolder_new(histogram);
		lines = *report_calls(json->report, json->unfolder, row);
	}
	json_open(out, "calls", '[');
	vec_for(line, &lines) {
		const struct place *place = &profile->places.items[line->place];
		json_open(out, NULL, '{');
		json_put_count(out, "depth", line->depth);
		json_put_string(out, "sym", place->name);
		json_put_string(out, "dso", frame_file(profile, place->frame)->name);
		json_put_bool(out, "inlined", place->inlined);
		if (json->report->options->graph.by_line && place->path) {
			json_put_string(out, "file", place->path);
			json_put_count(out, "line", place->line);
		}
		put_weight(out, line->weight, histogram->whole);
		json_close(out, '}');
		json_spill(out, json->file);
	}
	json_close(out, ']');
}

static void put_row(struct json_report *json, struct histogram *histogram, const struct row *row)
{
	const struct report_options *options = json->report->options;
	struct buffer *out = &json->out;
	json_break_line(out);
	json_open(out, NULL, '{');
	for (size_t i = 0; i < options->order.count; i++) {
		enum sort_key key = options->order.keys[i];
		struct cell cell = grouping_cell(histogram->grouping, row->key, key);
		if (cell.is_number)
			json_put_int(out, sort_key_name(key), cell.number);
		else
			json_put_string(out, sort_key_name(key), cell.text);
	}
	put_weight(out, row->self, histogram->whole);
	if (options->children) {
		json_put_count(out, "total_samples", row->total.samples);
		json_put_count(out, "total_period", row->total.period);
		json_put_percent(out, "total_percent",
				 percent_of(row->total.period, histogram->whole));
		json_put_bool(out, "inlined", row->inlined);
	}
	put_metrics(json, row);
	if (options->graph.style)
		put_calls(json, histogram, row);
	json_close(out, '}');
	json_spill(out, json->file);
}

static void put_event(struct json_report *json, uint32_t id)
{
	const struct profile *profile = json->report->profile;
	struct histogram *histogram = report_histogram(json->report, id);
	const struct trace_event *about = &histogram->event->about;
	json->metrics.len = 0;
	for (uint32_t i = 0; i < profile->metrics.len; i++) {
		if (metric_reads_event(&profile->metrics.items[i], id))
			vec_push(&json->metrics, i);
	}
	struct buffer *out = &json->out;
	json_break_line(out);
	json_open(out, NULL, '{');
	json_put_string(out, "name", about->name);
	json_put_string(out, "requested", about->requested);
	if (about->leader >= 0)
		json_put_string(out, "leader", profile->events.items[about->leader].about.name);
	json_put_count(out, "samples", histogram->sum.samples);
	json_put_count(out, "period", histogram->sum.period);
	if (histogram->whole != histogram->sum.period)
		json_put_count(out, "unfiltered_period", histogram->whole);
	put_metrics(json, NULL);
	json_open(out, "rows", '[');
	for (size_t i = 0; i < histogram->rows.len; i++) {
		if (report_shows_row(json->report, histogram, histogram->ranked[i]))
			put_row(json, histogram, histogram->ranked[i]);
	}
	unfolder_free(TAKE(json->unfolder));
	json_close(out, ']');
	json_close(out, '}');
}

void report_print_json(struct report *report, FILE *file)
{
	const struct profile *profile = report->profile;
	struct json_report json = {.report = report, .file = file};
	struct buffer *out = &json.out;
	json_open(out, NULL, '{');
	json_put_bool(out, "complete", profile_is_complete(profile));
	json_put_count(out, "lost", profile_losses(profile).samples);
	json_put_count(out, "truncated", profile_truncated(profile));
	json_open(out, "events", '[');
	for (uint32_t id = 0; id < profile->events.len; id++) {
		const struct profile_event *event = &profile->events.items[id];
		if (event->selected && (event->total.samples || !report->options->skip_empty))
			put_event(&json, id);
	}
	buffer_add_text(out, "]}\n");
	output_flush(out, file);
	buffer_free(out);
	vec_free(&json.metrics);
}
