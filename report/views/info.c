#include "report/views/info.h"

#include "report/json.h"
#include "report/notes.h"

#include <inttypes.h>
#include <stdarg.h>

struct listing {
	struct buffer out;
	const char *margin;
};

static const struct {
	enum event_flag flag;
	const char *key, *words;
} features[] = {
	{EVENT_STACKS, "stacks", "with stacks"},
	{EVENT_BRANCHES, "branches", "with branches"},
	{EVENT_USER_ONLY, "user_only", "user mode only"},
	{EVENT_FOLLOWER, "follower", "read at its leader's samples"},
};

static uint64_t duration_ns(const struct profile_trace *trace)
{
	const struct trace_state *state = trace->state;
	uint64_t end = state->ending ? state->ending->end_ns : state->last_ns;
	return end - MIN(end, trace->info->start_ns);
}

static uint64_t file_size(const struct profile_trace *trace)
{
	return trace->is_converted ? trace->original_size : trace->state->file_size;
}

static struct short_text format_date(uint64_t real_ns)
{
	struct short_text result = {};
	struct tm parts;
	if (real_ns && localtime_r(&(time_t){(time_t)(real_ns / NS_PER_S)}, &parts))
		strftime(result.text, sizeof(result.text), "%F %T %z", &parts);
	return result;
}

// A value that is empty gets no line.
static PRINTF_LIKE(3) void add_line(struct listing *listing, const char *label, const char *format,
				    ...)
{
	AUTO_FREE char *value = NULL;
	va_list arguments;
	va_start(arguments, format);
	if (vasprintf(&value, format, arguments) < 0)
		value = mem_check(NULL);
	va_end(arguments);
	if (!*value)
		return;
	buffer_printf(&listing->out, "%s%-10s", listing->margin, label);
	text_add_printable(&listing->out, value);
	buffer_add_char(&listing->out, '\n');
}

static void add_event(struct listing *listing, const struct profile_trace *trace, size_t position,
		      const struct profile_event *merged)
{
	const struct trace_event *event = &trace->info->events[position];
	AUTO_BUFFER text = {};
	buffer_printf(&text, "%s: %" PRIu64 " samples", event->name, merged->total.samples);
	if (event->frequency)
		buffer_printf(&text, " at %" PRIu64 " Hz", event->frequency);
	else if (event->period)
		buffer_printf(&text, ", period %" PRIu64, event->period);
	for (size_t i = 0; i < ARRAY_LEN(features); i++) {
		if (event->flags & features[i].flag)
			buffer_printf(&text, ", %s", features[i].words);
	}
	if (strcmp(event->name, event->requested) != 0)
		buffer_printf(&text, ", requested as %s", event->requested);
	add_line(listing, "Event:", "%s", buffer_string(&text));
}

static void add_trace(struct listing *listing, const struct profile *profile,
		      const struct profile_trace *trace)
{
	const struct trace_info *info = trace->info;
	const struct trace_state *state = trace->state;
	add_line(listing, "File:", "%s, %s, %s", trace->name,
		 file_size(trace) ? format_size(file_size(trace)).text : "size unknown",
		 trace_is_complete(trace) ? "complete" : "incomplete");
	if (state->ring_size)
		add_line(listing, "Ring:", "%s%s", format_size(state->ring_size).text,
			 state->wrapped ? ", wrapped" : "");
	add_line(listing, "Command:", "%s", info->command);
	add_line(listing, "Target:", "%s", info->target);
	add_line(listing, "Version:", "%s", info->version);
	add_line(listing, "Host:", "%s", info->host);
	add_line(listing, "Kernel:", "%s %s", info->kernel, info->arch);
	add_line(listing, "CPUs:", "%u%s%s", info->cpu_count, *info->cpu_model ? " x " : "",
		 info->cpu_model);
	add_line(listing, "Started:", "%s", format_date(info->start_real_ns).text);
	add_line(listing, "Duration:", "%s", format_duration(duration_ns(trace)).text);
	if (state->last_ns)
		add_line(listing, "Span:", "%s to %s", format_clock(state->first_ns).text,
			 format_clock(state->last_ns).text);
	if (state->ending && (state->ending->user_ns || state->ending->system_ns))
		add_line(listing, "CPU time:", "%s user, %s system",
			 format_duration(state->ending->user_ns).text,
			 format_duration(state->ending->system_ns).text);
	for (size_t i = 0; i < info->event_count; i++) {
		const struct profile_event *event = &profile->events.items[trace->events[i]];
		if (event->selected)
			add_event(listing, trace, i, event);
	}
	for (size_t i = 0; i < info->metric_count; i++)
		add_line(listing, "Metric:", "%s", info->metrics[i].name);
	add_line(listing, "Lost:", "%" PRIu64 " samples, %" PRIu64 " process records",
		 trace->losses.samples, trace->losses.process_records);
}

void info_print_text(const struct profile *profile, const char *margin, FILE *file)
{
	struct listing listing = {.margin = margin};
	vec_for(trace, &profile->traces)
		add_trace(&listing, profile, trace);
	output_flush(&listing.out, file);
	buffer_free(&listing.out);
}

static void put_event(struct buffer *out, const struct profile_trace *trace, size_t position,
		      const struct profile_event *merged)
{
	const struct trace_event *event = &trace->info->events[position];
	json_open(out, NULL, '{');
	json_put_string(out, "name", event->name);
	json_put_string(out, "requested", event->requested);
	json_put_count(out, "type", event->type);
	json_put_count(out, "config", event->config);
	json_put_count(out, "sample_period", event->period);
	json_put_count(out, "sample_freq", event->frequency);
	json_put_count(out, "samples", merged->total.samples);
	json_put_count(out, "period", merged->total.period);
	if (trace->state->ending)
		json_put_count(out, "counted", trace->state->ending->totals[position].counted);
	for (size_t i = 0; i < ARRAY_LEN(features); i++)
		json_put_bool(out, features[i].key, event->flags & features[i].flag);
	json_close(out, '}');
}

static void put_recording(struct buffer *out, const struct profile_trace *trace)
{
	const struct trace_info *info = trace->info;
	const struct trace_state *state = trace->state;
	json_put_string(out, "command", info->command);
	json_put_string(out, "target", info->target);
	json_put_string(out, "version", info->version);
	json_put_string(out, "host", info->host);
	json_put_string(out, "kernel", info->kernel);
	json_put_string(out, "arch", info->arch);
	json_put_string(out, "cpu_model", info->cpu_model);
	json_put_count(out, "cpus", info->cpu_count);
	json_put_count(out, "start_ns", info->start_ns);
	json_put_count(out, "start_real_ns", info->start_real_ns);
	json_put_count(out, "duration_ns", duration_ns(trace));
	json_put_count(out, "first_ns", state->first_ns);
	json_put_count(out, "last_ns", state->last_ns);
	if (state->ending) {
		json_put_count(out, "user_ns", state->ending->user_ns);
		json_put_count(out, "system_ns", state->ending->system_ns);
	}
}

void info_print_json(const struct profile *profile, FILE *file)
{
	const struct profile_trace *trace = profile->traces.items;
	const struct trace_state *state = trace->state;
	AUTO_BUFFER out = {};
	json_open(&out, NULL, '{');
	json_put_string(&out, "file", trace->name);
	json_put_bool(&out, "complete", trace_is_complete(trace));
	json_put_count(&out, "size", file_size(trace));
	json_put_count(&out, "ring_size", state->ring_size);
	json_put_bool(&out, "wrapped", state->wrapped);
	json_put_count(&out, "segments", state->segments);
	json_put_count(&out, "blocks", state->blocks);
	json_put_count(&out, "damaged_segments", state->damaged_segments);
	json_put_count(&out, "skipped_bytes", state->skipped_bytes);
	put_recording(&out, trace);
	json_put_count(&out, "samples", profile_sample_count(profile));
	json_put_count(&out, "lost", trace->losses.samples);
	json_put_count(&out, "lost_process_records", trace->losses.process_records);
	json_put_count(&out, "throttles", trace->losses.throttles);
	json_put_count(&out, "throttled_ns", trace->losses.throttled_ns);
	json_put_count(&out, "truncated", profile_truncated(profile));
	json_open(&out, "events", '[');
	for (size_t i = 0; i < trace->info->event_count; i++) {
		const struct profile_event *event = &profile->events.items[trace->events[i]];
		if (event->selected)
			put_event(&out, trace, i, event);
	}
	buffer_add_text(&out, "]}\n");
	output_flush(&out, file);
}
