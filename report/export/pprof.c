// pprof's profile.proto under gzip. Repeated fields may come in any order, so samples are written
// first, and then what they turned out to use. Ids in the format are ours plus one.
#include "report/export/export.h"
#include "report/notes.h"
#include "report/output.h"

#include <errno.h>
#include <fcntl.h>
#include <zlib.h>

// Field numbers.
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
	PROFILE_DEFAULT_TYPE,
};
enum {
	TYPE_NAME = 1,
	TYPE_UNIT
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT,
	LABEL_NUMBER
};
enum {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINES,
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYMBOL,
	FUNCTION_SOURCE
};
enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

#define SPILL_SIZE (1 << 16)

struct function_key {
	const char *name, *symbol, *source;
};

DEFINE_SET(function_set, struct function_key)

struct writer {
	const struct profile *profile;
	struct id_list events; // Each has two values in every sample: a count and a period.
	struct string_pool strings;
	struct function_set functions;
	bool *used_frames;
	uint64_t *file_sizes;	      // Up to its last used offset; 0 if none is used.
	struct buffer *thread_labels; // Encoded on first use.
	struct buffer out, message, part, text;
	gzFile gzip;
};

static void put_number(struct buffer *out, unsigned field, uint64_t value)
{
	if (!value)
		return;
	buffer_add_varint(out, field << 3 | WIRE_VARINT);
	buffer_add_varint(out, value);
}

// Empties `content`.
static void put_bytes(struct buffer *out, unsigned field, struct buffer *content)
{
	buffer_add_varint(out, field << 3 | WIRE_BYTES);
	buffer_add_varint(out, content->len);
	buffer_add(out, content->items, content->len);
	content->len = 0;
}

// A failure shows when the stream is closed.
static void spill(struct writer *writer, size_t least)
{
	if (writer->out.len >= least)
		gzfwrite(writer->out.items, 1, TAKE_AS(writer->out.len, 0), writer->gzip);
}

static void finish_message(struct writer *writer, unsigned field)
{
	put_bytes(&writer->out, field, &writer->message);
	spill(writer, SPILL_SIZE);
}

// The format wants valid UTF-8, and its readers print names as they are.
static uint32_t string_id(struct writer *writer, const char *text)
{
	writer->text.len = 0;
	text_add_printable(&writer->text, text ?: "");
	return string_pool_intern(&writer->strings, buffer_string(&writer->text));
}

// Stores of profiles know CPU time by the name "cpu".
static const char *type_name(const struct writer *writer, const struct trace_event *event)
{
	bool is_cpu_time =
		starts_with(event->name, "cpu-clock") || starts_with(event->name, "task-clock");
	return is_cpu_time && writer->events.len == 1 ? "cpu" : event->name;
}

static void put_type(struct writer *writer, unsigned field, const char *name, bool nanoseconds)
{
	put_number(&writer->message, TYPE_NAME, string_id(writer, name));
	put_number(&writer->message, TYPE_UNIT,
		   string_id(writer, nanoseconds ? "nanoseconds" : "count"));
	finish_message(writer, field);
}

static void put_types(struct writer *writer, const struct profile_event *main_event)
{
	vec_for(id, &writer->events) {
		const struct trace_event *event = &writer->profile->events.items[*id].about;
		AUTO_FREE char *samples = str_printf("%s_samples", event->name);
		put_type(writer, PROFILE_SAMPLE_TYPE, writer->events.len > 1 ? samples : "samples",
			 false);
		put_type(writer, PROFILE_SAMPLE_TYPE, type_name(writer, event),
			 event->flags & EVENT_NANOSECONDS);
	}
	const char *name = type_name(writer, &main_event->about);
	put_number(&writer->out, PROFILE_DEFAULT_TYPE, string_id(writer, name));
	put_type(writer, PROFILE_PERIOD_TYPE, name, main_event->about.flags & EVENT_NANOSECONDS);
	struct weight total = main_event->total;
	put_number(&writer->out, PROFILE_PERIOD,
		   main_event->about.period ?: total.period / MAX(total.samples, 1));
}

static void put_label(struct writer *writer, struct buffer *out, const char *key, unsigned field,
		      uint64_t value)
{
	put_number(&writer->part, LABEL_KEY, string_id(writer, key));
	put_number(&writer->part, field, value);
	put_bytes(out, SAMPLE_LABEL, &writer->part);
}

static void add_labels(struct writer *writer, uint32_t id)
{
	struct buffer *labels = &writer->thread_labels[id];
	if (!labels->len) {
		const struct profile_thread *thread = &writer->profile->threads.items[id];
		put_label(writer, labels, "comm", LABEL_TEXT, string_id(writer, thread->comm));
		put_label(writer, labels, "pid", LABEL_NUMBER, thread->pid);
		put_label(writer, labels, "tid", LABEL_NUMBER, thread->tid);
	}
	buffer_add(&writer->message, labels->items, labels->len);
}

static inline void add_location(struct writer *writer, uint32_t frame)
{
	writer->used_frames[frame] = true;
	buffer_add_varint(&writer->part, frame + UINT64_C(1));
}

static void put_sample(struct writer *writer, size_t position, const struct tally *tally)
{
	const struct profile_node *nodes = writer->profile->nodes.items;
	add_location(writer, tally->frame);
	uint32_t node = tally->callers;
	for (; node >= STACK_ENDS; node = nodes[node].parent)
		add_location(writer, nodes[node].frame);
	if (node != STACK_WHOLE)
		add_location(writer, TRUNCATED_FRAME);
	put_bytes(&writer->message, SAMPLE_LOCATIONS, &writer->part);

	output_repeat(&writer->part, 0, 2 * position);
	buffer_add_varint(&writer->part, tally->weight.samples);
	buffer_add_varint(&writer->part, tally->weight.period);
	output_repeat(&writer->part, 0, 2 * (writer->events.len - position - 1));
	put_bytes(&writer->message, SAMPLE_VALUES, &writer->part);
	add_labels(writer, tally->thread);
	finish_message(writer, PROFILE_SAMPLE);
}

static void put_location(struct writer *writer, uint32_t frame)
{
	const struct profile *profile = writer->profile;
	const struct profile_function *function = frame_function(profile, frame);
	uint64_t offset = profile->frames.items[frame].offset;
	writer->file_sizes[function->file] = MAX(writer->file_sizes[function->file], offset + 1);
	put_number(&writer->message, LOCATION_ID, frame + UINT64_C(1));
	put_number(&writer->message, LOCATION_MAPPING, function->file + UINT64_C(1));
	put_number(&writer->message, LOCATION_ADDRESS, offset);
	for (uint32_t id = frame_inner_place(profile, frame);
	     id <= frame_outer_place(profile, frame); id++) {
		const struct place *place = &profile->places.items[id];
		// pprof would shorten a name that is the same as its symbol.
		bool mangled = !place->inlined && function->symbol != place->name;
		struct function_key key = {place->name, mangled ? function->symbol : NULL,
					   place->path};
		put_number(&writer->part, LINE_FUNCTION,
			   function_set_intern(&writer->functions, key) + UINT64_C(1));
		put_number(&writer->part, LINE_NUMBER, place->line);
		put_bytes(&writer->message, LOCATION_LINE, &writer->part);
	}
	finish_message(writer, PROFILE_LOCATION);
}

// Each file is mapped from its start at address 0, so that addresses are offsets.
static void put_mapping(struct writer *writer, size_t id)
{
	const struct profile_file *file = &writer->profile->files.items[id];
	struct buffer *message = &writer->message;
	put_number(message, MAPPING_ID, id + 1);
	put_number(message, MAPPING_LIMIT, writer->file_sizes[id]);
	put_number(message, MAPPING_FILE, string_id(writer, file->path));
	put_number(message, MAPPING_BUILD_ID,
		   string_id(writer, build_id_format(&file->identity.build_id).text));
	// This keeps pprof from taking names out of whatever is now at the path.
	put_number(message, MAPPING_HAS_FUNCTIONS, true);
	put_number(message, MAPPING_HAS_FILES, file->has_lines);
	put_number(message, MAPPING_HAS_LINES, file->has_lines);
	put_number(message, MAPPING_HAS_INLINES, file->has_lines && writer->profile->inlines);
	finish_message(writer, PROFILE_MAPPING);
}

// The first mapping counts as the program.
static void put_mappings(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	AUTO_FREE uint64_t *periods = mem_alloc(profile->files.len, sizeof(*periods));
	vec_for(tally, &profile->events.items[writer->events.items[0]].tallies)
		periods[frame_function(profile, tally->frame)->file] += tally->weight.period;
	size_t program = NO_ID;
	for (size_t id = 0; id < profile->files.len; id++) {
		const struct profile_file *file = &profile->files.items[id];
		if (writer->file_sizes[id] && file->kind == CODE_ELF &&
		    !strstr(file->name, ".so") &&
		    (program == NO_ID || periods[id] > periods[program]))
			program = id;
	}
	if (program != NO_ID)
		put_mapping(writer, program);
	for (size_t id = 0; id < profile->files.len; id++) {
		if (writer->file_sizes[id] && id != program)
			put_mapping(writer, id);
	}
}

static void put_code(struct writer *writer)
{
	for (uint32_t frame = 0; frame < writer->profile->frames.len; frame++) {
		if (writer->used_frames[frame])
			put_location(writer, frame);
	}
	for (size_t id = 0; id < writer->functions.len; id++) {
		const struct function_key *key = &writer->functions.items[id].key;
		put_number(&writer->message, FUNCTION_ID, id + 1);
		put_number(&writer->message, FUNCTION_NAME, string_id(writer, key->name));
		put_number(&writer->message, FUNCTION_SYMBOL, string_id(writer, key->symbol));
		put_number(&writer->message, FUNCTION_SOURCE, string_id(writer, key->source));
		finish_message(writer, PROFILE_FUNCTION);
	}
	put_mappings(writer);
}

static void put_comment(void *context, const char *line)
{
	struct writer *writer = context;
	put_number(&writer->out, PROFILE_COMMENT, string_id(writer, line));
}

static void put_profile(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	string_id(writer, ""); // The format wants it first.
	put_types(writer, &profile->events.items[writer->events.items[0]]);
	for (size_t i = 0; i < writer->events.len; i++) {
		vec_for(tally, &profile->events.items[writer->events.items[i]].tallies)
			put_sample(writer, i, tally);
	}
	put_code(writer);
	uint64_t start_ns = export_real_start_ns(profile);
	put_number(&writer->out, PROFILE_TIME, start_ns);
	if (start_ns)
		put_number(&writer->out, PROFILE_DURATION,
			   vec_last(&profile->samples).time_ns - profile->samples.items[0].time_ns);
	profile_say_notes(profile, &(struct notices){put_comment, writer});
	vec_for(text, &writer->strings.strings) {
		buffer_add_text(&writer->message, *text);
		finish_message(writer, PROFILE_STRING);
	}
	spill(writer, 1);
}

static void writer_free(struct writer *writer)
{
	for (size_t i = 0; i < writer->profile->threads.len; i++)
		buffer_free(&writer->thread_labels[i]);
	free(writer->thread_labels);
	free(writer->used_frames);
	free(writer->file_sizes);
	vec_free(&writer->events);
	string_pool_free(&writer->strings);
	function_set_free(&writer->functions);
	buffer_free(&writer->out);
	buffer_free(&writer->message);
	buffer_free(&writer->part);
	buffer_free(&writer->text);
}

static struct error *write_pprof(const struct profile *profile, FILE *file,
				 const struct notices *notices)
{
	(void)notices;
	uint32_t main_event = profile_main_event(profile);
	if (main_event == NO_ID)
		return NULL;
	int fd = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return error_os(errno, "cannot write the profile");
	CLEANUP(writer_free)
	struct writer writer = {
		.profile = profile,
		.used_frames = mem_alloc(profile->frames.len, sizeof(bool)),
		.file_sizes = mem_alloc(profile->files.len, sizeof(uint64_t)),
		.thread_labels = mem_alloc(profile->threads.len, sizeof(struct buffer)),
		.gzip = mem_check(gzdopen(fd, "w1")),
	};
	vec_push(&writer.events, main_event);
	for (uint32_t id = main_event + 1; id < profile->events.len; id++) {
		if (profile->events.items[id].selected && profile->events.items[id].total.samples)
			vec_push(&writer.events, id);
	}
	put_profile(&writer);
	int status;
	gzerror(writer.gzip, &status);
	if (gzclose(writer.gzip) != Z_OK || status != Z_OK)
		return error_os(errno, "cannot write the profile");
	return NULL;
}

const struct export_format export_pprof = {
	.name = "pprof",
	.summary = "for go tool pprof, Pyroscope and Parca",
	.needs = NEED_STACKS | NEED_LINES | NEED_SAMPLES,
	.binary = true,
	.write = write_pprof,
};
