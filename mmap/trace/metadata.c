#include "mmap/trace/metadata.h"

void add_string(struct buffer *out, const char *text, size_t most)
{
	buffer_add(out, text, strnlen(text, most));
	buffer_add_char(out, '\0');
}

const char *take_string(struct cursor *in, size_t most)
{
	size_t before = cursor_left(in);
	const char *text = cursor_string(in);
	if (before - cursor_left(in) > most + 1)
		cursor_fail(in);
	return in->failed ? "" : text;
}

static void add_whole_string(struct buffer *out, const char *text)
{
	add_string(out, text, strlen(text));
}

static void add_command(struct buffer *out, const char *text)
{
	size_t length = strnlen(text, MAX_TRACE_COMMAND);
	buffer_add(out, text, length);
	add_whole_string(out, text[length] ? "..." : "");
}

static void add_numbers(struct buffer *out, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		buffer_add_varint(out, numbers[i]);
}

#define ADD_NUMBERS(out, ...) \
	add_numbers(out, (uint64_t[]){__VA_ARGS__}, ARRAY_LEN(((uint64_t[]){__VA_ARGS__})))

// Moves the fields to `out`, behind their size.
static void add_structure(struct buffer *out, struct buffer *fields)
{
	buffer_add_varint(out, fields->len);
	buffer_add(out, fields->items, fields->len);
	fields->len = 0;
}

static struct cursor take_structure(struct cursor *in)
{
	return cursor_split(in, cursor_varint(in));
}

void info_encode(const struct trace_info *info, uint64_t ring_size, struct buffer *out)
{
	AUTO_BUFFER fields = {};
	ADD_NUMBERS(out, ring_size, info->start_ns, info->start_real_ns, info->cpu_count);
	add_command(out, info->command);
	add_command(out, info->target);
	const char *texts[] = {info->version, info->host, info->kernel, info->arch,
			       info->cpu_model};
	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		add_whole_string(out, texts[i]);

	buffer_add_varint(out, info->event_count);
	for (size_t i = 0; i < info->event_count; i++) {
		const struct trace_event *event = &info->events[i];
		add_whole_string(&fields, event->name);
		add_whole_string(&fields, event->requested);
		ADD_NUMBERS(&fields, event->type, event->config, event->period, event->frequency,
			    event->most_shown, (uint64_t)(event->leader + 1), event->flags);
		add_structure(out, &fields);
	}
	buffer_add_varint(out, info->metric_count);
	for (size_t i = 0; i < info->metric_count; i++) {
		add_whole_string(&fields, info->metrics[i].name);
		add_whole_string(&fields, info->metrics[i].program);
		add_structure(out, &fields);
	}
}

static bool take_events(struct cursor *in, struct stored_info *stored)
{
	uint64_t count = cursor_varint(in);
	if (count > MAX_TRACE_EVENTS)
		return false;
	while (stored->events.len < count) {
		struct cursor fields = take_structure(in);
		struct trace_event *event = vec_extend(&stored->events, 1);
		event->name = cursor_string(&fields);
		event->requested = cursor_string(&fields);
		event->type = (uint32_t)cursor_varint(&fields);
		event->config = cursor_varint(&fields);
		event->period = cursor_varint(&fields);
		event->frequency = cursor_varint(&fields);
		event->most_shown = cursor_varint(&fields);
		uint64_t leader = cursor_varint(&fields);
		event->flags = (uint32_t)cursor_varint(&fields);
		if (fields.failed || leader > count)
			return false;
		event->leader = (int32_t)leader - 1;
	}
	stored->info.events = stored->events.items;
	stored->info.event_count = count;
	return true;
}

static bool take_metrics(struct cursor *in, struct stored_info *stored)
{
	uint64_t count = cursor_varint(in);
	if (count > MAX_TRACE_METRICS)
		return false;
	while (stored->metrics.len < count) {
		struct cursor fields = take_structure(in);
		struct trace_metric *metric = vec_extend(&stored->metrics, 1);
		metric->name = cursor_string(&fields);
		metric->program = cursor_string(&fields);
		if (fields.failed)
			return false;
	}
	stored->info.metrics = stored->metrics.items;
	stored->info.metric_count = count;
	return true;
}

bool info_decode(const struct buffer *content, struct stored_info *stored)
{
	if (!content->len)
		return false;
	stored->content = mem_copy(content->items, content->len);
	struct cursor in = cursor_over(stored->content, content->len);
	struct trace_info *info = &stored->info;
	stored->ring_size = cursor_varint(&in);
	info->start_ns = cursor_varint(&in);
	info->start_real_ns = cursor_varint(&in);
	info->cpu_count = (uint32_t)cursor_varint(&in);
	const char **texts[] = {&info->command, &info->target, &info->version,	&info->host,
				&info->kernel,	&info->arch,   &info->cpu_model};
	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		*texts[i] = cursor_string(&in);
	if (take_events(&in, stored) && take_metrics(&in, stored) && !in.failed)
		return true;
	stored_info_free(stored);
	return false;
}

void stored_info_free(struct stored_info *stored)
{
	free(stored->content);
	free(stored->events.items);
	free(stored->metrics.items);
	*stored = (struct stored_info){};
}

void ending_encode(const struct trace_ending *ending, size_t event_count, struct buffer *out)
{
	AUTO_BUFFER fields = {};
	ADD_NUMBERS(out, ending->end_ns, ending->user_ns, ending->system_ns, ending->tasks_ended,
		    ending->input_cut);
	for (size_t i = 0; i < event_count; i++) {
		ADD_NUMBERS(&fields, ending->totals[i].counted, ending->totals[i].sampled);
		add_structure(out, &fields);
	}
}

bool ending_decode(struct cursor in, size_t event_count, struct trace_ending *ending,
		   struct event_totals *totals)
{
	ending->end_ns = cursor_varint(&in);
	ending->user_ns = cursor_varint(&in);
	ending->system_ns = cursor_varint(&in);
	ending->tasks_ended = cursor_varint(&in);
	ending->input_cut = cursor_varint(&in) & 1;
	ending->totals = totals;
	for (size_t i = 0; i < event_count; i++) {
		struct cursor fields = take_structure(&in);
		totals[i].counted = cursor_varint(&fields);
		totals[i].sampled = cursor_varint(&fields);
		if (fields.failed)
			return false;
	}
	return !in.failed;
}

void file_encode(const struct code_file *file, struct buffer *out)
{
	const struct file_identity *identity = &file->identity;
	AUTO_BUFFER fields = {};
	add_string(&fields, file->path, MAX_TRACE_PATH);
	ADD_NUMBERS(&fields, file->kind, identity->size, identity->inode, identity->modified_ns,
		    identity->build_id.size);
	buffer_add(&fields, identity->build_id.bytes, identity->build_id.size);
	add_structure(out, &fields);
}

struct trace_file file_decode(struct cursor *in)
{
	struct cursor fields = take_structure(in);
	struct trace_file file;
	memset(&file, 0, sizeof(file)); // Padding too: identities get compared as bytes.
	file.path = take_string(&fields, MAX_TRACE_PATH);
	uint64_t kind = cursor_varint(&fields);
	file.kind = kind < CODE_KINDS ? (enum code_kind)kind : CODE_UNKNOWN;
	file.identity.size = cursor_varint(&fields);
	file.identity.inode = cursor_varint(&fields);
	file.identity.modified_ns = cursor_varint(&fields);
	struct cursor id = take_structure(&fields);
	if (id.failed || fields.failed || cursor_left(&id) > MAX_BUILD_ID) {
		cursor_fail(in);
		return file;
	}
	file.identity.build_id.size = (uint8_t)cursor_left(&id);
	memcpy(file.identity.build_id.bytes, id.at, cursor_left(&id));
	return file;
}
