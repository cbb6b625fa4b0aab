#include "report/views/report.h"

#define DEFAULT_LEAST_CALL_PERCENT 0.5

struct error *parse_percent(const char *text, double *ret)
{
	char *end;
	*ret = strtod(text, &end);
	if (end == text || (*end && strcmp(end, "%") != 0) || !(*ret >= 0 && *ret <= 100))
		return error_new("'%s' is not a percentage from 0 to 100", text);
	return NULL;
}

struct error *parse_percentage_base(const char *text, bool *relative)
{
	*relative = !strcmp(text, "relative");
	if (!*relative && strcmp(text, "absolute") != 0)
		return error_new("'%s' is neither relative nor absolute", text);
	return NULL;
}

struct error *parse_color_choice(const char *text, bool *color)
{
	if (!strcmp(text, "always") || !strcmp(text, "never"))
		*color = !strcmp(text, "always");
	else if (strcmp(text, "auto") != 0)
		return error_new("'%s' is neither always nor never", text);
	return NULL;
}

static struct error *take_graph_word(struct graph_options *options, const char *word)
{
	enum {
		STYLE,
		ORDER,
		KEY,
		VALUE
	};
	static const struct {
		const char *word;
		unsigned kind, value;
	} words[] = {
		{"graph", STYLE, GRAPH_TREE},
		{"fractal", STYLE, GRAPH_FRACTAL},
		{"flat", STYLE, GRAPH_FLAT},
		{"folded", STYLE, GRAPH_FOLDED},
		{"none", STYLE, GRAPH_NONE},
		{"caller", ORDER, ORDER_CALLER},
		{"callee", ORDER, ORDER_CALLEE},
		{"function", KEY, false},
		{"srcline", KEY, true},
		{"address", KEY, true},
		{"percent", VALUE, VALUE_PERCENT},
		{"period", VALUE, VALUE_PERIOD},
		{"count", VALUE, VALUE_COUNT},
	};
	struct suggestion suggestion = {.word = word};
	for (size_t i = 0; i < ARRAY_LEN(words); i++) {
		suggestion_consider(&suggestion, words[i].word);
		if (strcmp(word, words[i].word) != 0)
			continue;
		if (words[i].kind == STYLE)
			options->style = words[i].value;
		else if (words[i].kind == KEY)
			options->by_line = words[i].value;
		else if (words[i].kind == VALUE)
			options->value = words[i].value;
		else
			options->order = words[i].value;
		options->order_chosen |= words[i].kind == ORDER;
		return NULL;
	}
	struct error *error = error_new("'%s' says nothing about a call graph", word);
	if (suggestion.best)
		return error_hint(error, "did you mean '%s'?", suggestion.best);
	return error_hint(error, "write it like -g caller or -g graph,0.5,callee,function,percent");
}

struct error *graph_options_parse(struct graph_options *options, const char *text)
{
	options->style = GRAPH_TREE;
	options->least_percent = DEFAULT_LEAST_CALL_PERCENT;
	AUTO_FREE char *copy = str_copy(text ?: "");
	size_t numbers = 0;
	for (char *rest = copy, *word; (word = strsep(&rest, ", "));) {
		if (!*word)
			continue;
		if (!strchr("0123456789.", *word))
			TRY(take_graph_word(options, word));
		else if (numbers++)
			TRY(parse_number(word, 0, UINT32_MAX, &options->most_entries));
		else
			TRY(parse_percent(word, &options->least_percent));
	}
	return NULL;
}

struct error *report_options_finish(struct report_options *options)
{
	if (!options->order.count)
		TRY(sort_order_parse(&options->order,
				     options->branches ? DEFAULT_BRANCH_SORT : DEFAULT_SORT));
	options->children |= TAKE_AS(options->order.show_children, false);
	if (!options->graph.order_chosen)
		options->graph.order = options->children ? ORDER_CALLER : ORDER_CALLEE;
	unsigned needs = sort_order_needs(&options->order);
	if (options->branches && !(needs & NEED_BRANCHES))
		return error_hint(error_new("-b needs a sort key about branches"),
				  "try --sort sym_from,sym_to");
	if (needs & NEED_BRANCHES &&
	    (needs & NEED_TEXT || options->children || options->graph.style))
		return error_new(
			"keys about branches do not go with --children, -g or the key trace");
	return NULL;
}

unsigned report_needs(const struct report_options *options)
{
	unsigned needs = sort_order_needs(&options->order);
	if (options->children)
		needs |= NEED_STACKS | NEED_MATCHING_CALLERS;
	if (options->graph.style)
		needs |= NEED_STACKS | (options->graph.by_line ? NEED_LINES : 0);
	return needs;
}

struct error *report_new(const struct profile *profile, const struct report_options *options,
			 struct report **ret)
{
	unsigned needs = sort_order_needs(&options->order);
	if (needs & NEED_BRANCHES && !profile_has_flag(profile, EVENT_BRANCHES))
		return error_hint(error_new("the trace has no branches to sort by"),
				  "record with -b, on a CPU that keeps them");
	if (needs & NEED_TEXT && !profile_has_flag(profile, EVENT_TEXT))
		return error_hint(error_new("the trace has no tracepoint fields to sort by"),
				  "record a tracepoint, as in -e sched:sched_switch");
	struct report *report = *ret = NEW(struct report);
	*report = (struct report){profile, options,
				  grouping_new(profile, &options->order, options->full_paths),
				  mem_alloc(profile->events.len + 1, sizeof(*report->histograms))};
	return NULL;
}

void report_free(struct report *report)
{
	for (size_t i = 0; i < report->profile->events.len; i++) {
		if (report->histograms[i])
			histogram_free(report->histograms[i]);
	}
	free(report->histograms);
	grouping_free(report->grouping);
	free(report);
}

void report_say_missing_stacks(const struct report *report, const struct notices *to)
{
	if (!(report_needs(report->options) & NEED_STACKS))
		return;
	if (!profile_has_flag(report->profile, EVENT_STACKS)) {
		notice(to, "the trace has no stacks; record with -g to see callers");
		return;
	}
	vec_for(event, &report->profile->events) {
		if (event->selected && event->total.samples && !(event->about.flags & EVENT_STACKS))
			notice(to, "'%s' has no stacks, so it shows no callers", event->about.name);
	}
}

struct histogram *report_histogram(struct report *report, uint32_t event)
{
	const struct report_options *options = report->options;
	if (!report->histograms[event])
		report->histograms[event] =
			histogram_new(report->grouping, event,
				      &(struct histogram_options){
					      .children = options->children,
					      .calls = options->graph.style != GRAPH_NONE,
					      .calls_by_line = options->graph.by_line,
					      .relative = options->relative,
				      });
	return report->histograms[event];
}

bool report_shows_row(const struct report *report, const struct histogram *histogram,
		      const struct row *row)
{
	return percent_of(row->total.period, histogram->whole) >= report->options->least_percent;
}

// A row below the threshold has none, whatever its branches' shares of it.
bool report_shows_graph(const struct report *report, const struct histogram *histogram,
			const struct row *row)
{
	const struct graph_options *graph = &report->options->graph;
	return graph->style &&
	       percent_of(row->total.period, histogram->whole) >= graph->least_percent;
}

const struct call_lines *report_calls(const struct report *report, struct unfolder *unfolder,
				      const struct row *row)
{
	const struct graph_options *graph = &report->options->graph;
	return unfold_calls(unfolder, row,
			    (struct call_query){graph->order, graph->least_percent,
						graph->style == GRAPH_FRACTAL});
}
