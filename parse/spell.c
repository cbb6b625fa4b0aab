#include "parse/spell.h"

#include "base/buffer.h"
#include "parse/builtin_terms.h"

#include <linux/hw_breakpoint.h>

static bool is_breakpoint(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_BREAKPOINT && attr->bp_type;
}

// Ends in the slash or comma that terms follow.
static void add_head(struct buffer *out, const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr.fields;
	// On a hybrid machine, whose core PMUs list their CPUs, rNNN would mean all of them.
	bool needs_pmu =
		attr->type == PERF_TYPE_RAW ? event->cpus.len : attr->type >= PERF_TYPE_MAX;
	if (event->pmu && needs_pmu) {
		buffer_printf(out, "%s/r%llx,", event->pmu, attr->config);
		return;
	}
	if (attr->type == PERF_TYPE_RAW)
		buffer_printf(out, "r%llx", attr->config);
	else if (is_breakpoint(attr))
		buffer_printf(out, "mem:0x%llx/%llu:%s%s%s", attr->bp_addr, attr->bp_len,
			      attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
			      attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
			      attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
	else
		buffer_printf(out, "%u:0x%llx", attr->type, attr->config);
	buffer_add_char(out, '/');
}

static void add_word(struct buffer *out, const char *term, unsigned long long value)
{
	if (value)
		buffer_printf(out, "%s=0x%llx,", term, value);
}

static void add_number(struct buffer *out, bool given, const char *term, unsigned long long value)
{
	if (given)
		buffer_printf(out, "%s=%llu,", term, value);
}

// Each term ends in a comma.
static void add_terms(struct buffer *out, const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr.fields;
	if (is_breakpoint(attr)) {
		add_word(out, "config", attr->config);
	} else {
		add_word(out, "config1", attr->config1);
		add_word(out, "config2", attr->config2);
	}
	add_word(out, "config3", event->attr.words[CONFIG3_WORD]);
	add_number(out, event->rate_chosen, attr->freq ? "freq" : "period", attr->sample_period);
	if (event->call_graph)
		buffer_printf(out, "call-graph=%s,", call_graph_name(event->call_graph));
	add_number(out, event->stack_size, "stack-size", event->stack_size);
	add_number(out, attr->sample_max_stack, "max-stack", attr->sample_max_stack);
	add_number(out, event->inherit, "inherit", event->inherit == CHOICE_YES);
	add_number(out, attr->write_backward, "overwrite", 1);
	add_number(out, event->time, "time", event->time == CHOICE_YES);
	add_number(out, event->percore, "percore", 1);
	if (event->branches_chosen) {
		AUTO_FREE char *filter = branch_filter_text(attr->branch_sample_type);
		buffer_printf(out, "branch_type='%s',", filter);
	}
	add_number(out, event->most_shown, "nr", event->most_shown);
	add_number(out, event->cpu != ANY_CPU, "cpu", (unsigned)event->cpu);
	add_number(out, attr->aux_output, "aux-output", 1);
	add_number(out, attr->aux_sample_size, "aux-sample-size", attr->aux_sample_size);
	if (event->metric_id)
		buffer_printf(out, "metric-id='%s',", event->metric_id);
	if (event->labelled)
		buffer_printf(out, "name='%s',", event->name);
}

static void add_modifiers(struct buffer *out, const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr.fields;
	const struct {
		char letter;
		bool given;
	} letters[] = {
		{'u', event->levels_chosen && !attr->exclude_user},
		{'k', event->levels_chosen && !attr->exclude_kernel},
		{'h', event->levels_chosen && !attr->exclude_hv},
		{'G', event->guest_chosen && !attr->exclude_guest},
		{'H', event->guest_chosen && !attr->exclude_host},
		{'p', attr->precise_ip >= 1},
		{'p', attr->precise_ip >= 2},
		{'p', attr->precise_ip == 3},
		{'P', event->most_precise},
		{'I', attr->exclude_idle},
		{'D', attr->pinned},
		{'e', attr->exclusive},
		{'S', event->sample_read},
		{'W', event->weak_group},
	};
	for (size_t i = 0; i < ARRAY_LEN(letters); i++) {
		if (letters[i].given)
			buffer_add_char(out, letters[i].letter);
	}
}

char *event_spell(const struct event *event)
{
	struct buffer out = {};
	add_head(&out, event);
	add_terms(&out, event);
	vec_last(&out) = vec_last(&out) == ',' ? '/' : ':';
	add_modifiers(&out, event);
	out.len -= vec_last(&out) == ':';
	return buffer_string(&out);
}
