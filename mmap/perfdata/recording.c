#include "mmap/perfdata/recording.h"

#include "base/text.h"
#include "mmap/perfdata/format.h"
#include "mmap/trace/trace.h"

#define MAX_TEXT 4096
#define MAX_FORMAT_SIZE (64 << 10)
#define MAX_IDS (4 << 20)
#define TRACING_MAGIC "\x17\x08\x44tracing"

void recording_free(struct recording *recording)
{
	vec_free(&recording->events);
	vec_free(&recording->tracepoints);
	event_ids_free(&recording->ids);
	path_ids_free(&recording->build_ids);
	string_pool_free(&recording->strings);
}

// The text ends at a NUL, or with the bytes.
static const char *keep_text(struct recording *recording, struct cursor text, size_t most)
{
	uint32_t id = string_pool_intern_n(&recording->strings, (const char *)text.at,
					   MIN(cursor_left(&text), most));
	return string_pool_get(&recording->strings, id);
}

static const char *take_text(struct recording *recording, struct cursor *in)
{
	const char *text = keep_text(recording, cursor_split(in, cursor_u32(in)), MAX_TEXT);
	return *text ? text : NULL;
}

struct error *recording_add_event(struct recording *recording, struct cursor attr,
				  struct cursor ids)
{
	if (cursor_left(&attr) < PERF_ATTR_SIZE_VER0)
		return error_new("an event's description is damaged");
	if (recording->events.len == MAX_TRACE_EVENTS)
		return error_new("it has more than %d events", MAX_TRACE_EVENTS);
	if (recording->ids.len + cursor_left(&ids) / sizeof(uint64_t) > MAX_IDS)
		return error_new("it has more than %d counters", MAX_IDS);
	struct recorded_event event = {.leader = -1};
	memcpy(&event.attr, attr.at, MIN(cursor_left(&attr), sizeof(event.attr)));
	while (cursor_left(&ids) >= sizeof(uint64_t))
		event_ids_add(&recording->ids, cursor_u64(&ids), NULL)->value =
			(uint32_t)recording->events.len;
	vec_push(&recording->events, event);
	return NULL;
}

uint32_t recording_find_event(const struct recording *recording, uint64_t id)
{
	const struct event_ids_entry *entry = event_ids_find(&recording->ids, id);
	return entry ? entry->value : NO_ID;
}

static struct build_id take_build_id(struct cursor *in, bool has_size)
{
	static const uint8_t zeros[MAX_BUILD_ID];
	struct build_id id = {};
	const uint8_t *bytes = cursor_take(in, BUILD_ID_FIELD_SIZE);
	if (!bytes)
		return id;
	id.size = has_size ? MIN(bytes[MAX_BUILD_ID], MAX_BUILD_ID) : MAX_BUILD_ID;
	// Old versions pad a shorter id.
	while (!has_size && id.size && !memcmp(bytes + id.size - 4, zeros, 4))
		id.size -= 4;
	memcpy(id.bytes, bytes, id.size);
	return id;
}

static void add_build_id(struct recording *recording, uint16_t misc, struct cursor body)
{
	cursor_take(&body, sizeof(uint32_t)); // The machine.
	struct build_id id = take_build_id(&body, misc & BUILD_ID_HAS_SIZE);
	const char *path = keep_text(recording, body, MAX_TEXT);
	uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	// perf lists the kernel under the path of its vmlinux, if it found one.
	if (mode == PERF_RECORD_MISC_KERNEL && strstr(basename(path), "vmlinux"))
		path = KERNEL_NAME;
	bool added;
	uint32_t key = string_pool_intern(&recording->strings, path);
	struct build_id *known = &path_ids_add(&recording->build_ids, key, &added)->value;
	*known = added || build_id_equal(known, &id) ? id : (struct build_id){};
}

struct build_id recording_build_id(struct recording *recording, const char *path)
{
	const struct path_ids_entry *entry =
		path_ids_find(&recording->build_ids, string_pool_intern(&recording->strings, path));
	return entry ? entry->value : (struct build_id){};
}

static void read_build_ids(struct recording *recording, struct cursor *in)
{
	while (cursor_left(in)) {
		cursor_take(in, sizeof(uint32_t));
		uint16_t misc = cursor_u16(in), size = cursor_u16(in);
		add_build_id(recording, misc,
			     cursor_split(in, size - sizeof(struct perf_event_header)));
	}
}

const struct tracepoint_format *recording_tracepoint(const struct recording *recording, uint64_t id)
{
	vec_for(format, &recording->tracepoints) {
		if (format->id == id)
			return format;
	}
	return NULL;
}

// A format starts with the lines "name: NAME" and "ID: NUMBER".
static void add_format(struct recording *recording, const char *system, struct cursor content)
{
	if (cursor_left(&content) > MAX_FORMAT_SIZE ||
	    recording->tracepoints.len >= (size_t)2 * MAX_TRACE_EVENTS)
		return;
	const char *text = keep_text(recording, content, MAX_FORMAT_SIZE);
	const char *id = strchr(text, '\n');
	if (!starts_with(text, "name: ") || !id || !starts_with(id, "\nID: "))
		return;
	const char *start = text + strlen("name: ");
	AUTO_FREE char *name = str_printf("%s:%.*s", system, (int)(id - start), start);
	struct tracepoint_format format = {strtoull(id + strlen("\nID: "), NULL, 10), system,
					   string_pool_keep(&recording->strings, name), text};
	// Ahead of a bare name, which is for old files that have no more.
	struct tracepoint_format *known = (void *)recording_tracepoint(recording, format.id);
	*(known ?: vec_extend(&recording->tracepoints, 1)) = format;
}

static void read_formats(struct recording *recording, const char *system, struct cursor *in)
{
	system = keep_text(recording, cursor_over(system, strlen(system)), NAME_MAX);
	for (uint32_t left = cursor_u32(in); left && !in->failed; left--)
		add_format(recording, system, cursor_split(in, cursor_u64(in)));
}

static void read_tracing_data(struct recording *recording, struct cursor *in)
{
	if (!starts_with(cursor_string(in), TRACING_MAGIC))
		cursor_fail(in);
	cursor_take(in, 6); // The byte order, and the sizes of a long and a page.
	// The layouts of ftrace's pages and events.
	for (int i = 0; i < 2; i++) {
		cursor_string(in);
		cursor_take(in, cursor_u64(in));
	}
	read_formats(recording, "ftrace", in);
	for (uint32_t left = cursor_u32(in); left && !in->failed; left--)
		read_formats(recording, cursor_string(in), in);
}

static void read_event_names(struct recording *recording, struct cursor *in)
{
	uint32_t count = cursor_u32(in), attr_size = cursor_u32(in);
	for (uint32_t i = 0; i < count && !in->failed; i++) {
		cursor_take(in, attr_size);
		uint64_t id_count = cursor_u32(in);
		const char *name = take_text(recording, in);
		struct cursor ids = cursor_split(in, id_count * sizeof(uint64_t));
		uint32_t event = id_count ? recording_find_event(recording, cursor_u64(&ids)) : i;
		if (event < recording->events.len && !in->failed)
			recording->events.items[event].name = name;
	}
}

static void read_groups(struct recording *recording, struct cursor *in)
{
	size_t next = 0;
	for (uint32_t left = cursor_u32(in); left && !in->failed; left--) {
		cursor_take(in, cursor_u32(in)); // Its name.
		size_t leader = cursor_u32(in), end = leader + cursor_u32(in);
		if (leader < next || end > recording->events.len)
			return;
		for (next = leader; next < end; next++)
			recording->events.items[next].leader = (int32_t)leader;
	}
}

static void read_command(struct recording *recording, struct cursor *in)
{
	AUTO_BUFFER line = {};
	for (uint32_t left = cursor_u32(in); left && !in->failed && line.len < MAX_TEXT; left--)
		buffer_printf(&line, "%s%s", line.len ? " " : "", take_text(recording, in) ?: "''");
	recording->command = string_pool_keep(&recording->strings, buffer_string(&line));
}

bool feature_is_wanted(uint64_t feature)
{
	return feature <= FEATURE_EVENT_NAMES || feature == FEATURE_GROUPS ||
	       feature == FEATURE_SAMPLE_TIMES || feature == FEATURE_CLOCK;
}

bool recording_add_feature(struct recording *recording, uint64_t feature, struct cursor content)
{
	const char **texts[] = {
		[FEATURE_HOST] = &recording->host,	     [FEATURE_KERNEL] = &recording->kernel,
		[FEATURE_VERSION] = &recording->version,     [FEATURE_ARCH] = &recording->arch,
		[FEATURE_CPU_MODEL] = &recording->cpu_model,
	};
	if (!cursor_left(&content))
		return true;
	switch (feature) {
	case FEATURE_TRACING_DATA:
		read_tracing_data(recording, &content);
		break;
	case FEATURE_BUILD_IDS:
		read_build_ids(recording, &content);
		break;
	case FEATURE_CPU_COUNT:
		cursor_take(&content, sizeof(uint32_t)); // Those that are possible.
		recording->cpu_count = cursor_u32(&content);
		break;
	case FEATURE_COMMAND:
		read_command(recording, &content);
		break;
	case FEATURE_EVENT_NAMES:
		read_event_names(recording, &content);
		break;
	case FEATURE_GROUPS:
		read_groups(recording, &content);
		break;
	case FEATURE_SAMPLE_TIMES:
		recording->first_ns = cursor_u64(&content);
		recording->last_ns = cursor_u64(&content);
		break;
	case FEATURE_CLOCK:
		cursor_u64(&content); // The version and the clock.
		recording->clock_real_ns = cursor_u64(&content);
		recording->clock_ns = cursor_u64(&content);
		break;
	default:
		if (feature < ARRAY_LEN(texts) && texts[feature])
			*texts[feature] = take_text(recording, &content);
	}
	return !content.failed;
}

static struct error *add_attr_record(struct recording *recording, struct cursor body)
{
	struct cursor type_and_size = body;
	uint64_t size = cursor_u64(&type_and_size) >> 32;
	struct cursor attr = cursor_split(&body, size ?: PERF_ATTR_SIZE_VER0);
	return recording_add_event(recording, attr, body);
}

static void add_event_type(struct recording *recording, struct cursor body)
{
	uint64_t id = cursor_u64(&body);
	if (recording->tracepoints.len < MAX_TRACE_EVENTS)
		vec_push(&recording->tracepoints,
			 (struct tracepoint_format){id, "", keep_text(recording, body, MAX_TEXT),
						    ""});
}

static void update_event(struct recording *recording, struct cursor body)
{
	uint64_t kind = cursor_u64(&body);
	uint32_t event = recording_find_event(recording, cursor_u64(&body));
	if (kind == EVENT_UPDATE_NAME && event != NO_ID && cursor_left(&body) && *body.at)
		recording->events.items[event].name = keep_text(recording, body, MAX_TEXT);
}

static void count_rings(struct recording *recording, struct cursor body)
{
	for (uint64_t left = cursor_u64(&body); left && !body.failed; left--) {
		cursor_u64(&body); // The counter.
		uint64_t ring = cursor_u64(&body);
		cursor_take(&body, 2 * sizeof(uint64_t)); // Its CPU and thread.
		if (!body.failed && ring < MAX_IDS)
			recording->ring_count = MAX(recording->ring_count, (uint32_t)ring + 1);
	}
}

struct error *recording_add_record(struct recording *recording,
				   const struct perf_event_header *record, bool started)
{
	struct cursor body = record_body(record);
	if (record->type == TOOL_BUILD_ID)
		add_build_id(recording, record->misc, body);
	if (started)
		return NULL;
	if (record->type == TOOL_ATTR)
		return add_attr_record(recording, body);
	if (record->type == TOOL_EVENT_TYPE) {
		add_event_type(recording, body);
	} else if (record->type == TOOL_EVENT_UPDATE) {
		update_event(recording, body);
	} else if (record->type == TOOL_ID_INDEX) {
		count_rings(recording, body);
	} else if (record->type == TOOL_FEATURE) {
		uint64_t feature = cursor_u64(&body);
		recording_add_feature(recording, feature, body);
	}
	return NULL;
}
