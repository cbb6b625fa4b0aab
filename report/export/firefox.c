// The Firefox Profiler's "processed" format. Unlike the Gecko format it has weights, and the
// profiler upgrades any older version as it loads. Each thread has tables of its own, by column.
#include "report/call_paths.h"
#include "report/export/export.h"
#include "report/export/tracks.h"
#include "report/json.h"

#define PROCESSED_VERSION 47
#define GECKO_VERSION 27
#define LIBRARY_RESOURCE "1"

enum category {
	CATEGORY_OTHER,
	CATEGORY_USER,
	CATEGORY_KERNEL,
	CATEGORY_JIT,
	CATEGORY_OFF_CPU
};

static const struct {
	const char *name, *color;
} categories[] = {
	[CATEGORY_OTHER] = {"Other", "grey"},	  [CATEGORY_USER] = {"User", "yellow"},
	[CATEGORY_KERNEL] = {"Kernel", "orange"}, [CATEGORY_JIT] = {"JIT", "green"},
	[CATEGORY_OFF_CPU] = {"Off-CPU", "blue"},
};

static const enum category kind_categories[CODE_KINDS] = {
	[CODE_ELF] = CATEGORY_USER,	 [CODE_VDSO] = CATEGORY_USER,
	[CODE_KERNEL] = CATEGORY_KERNEL, [CODE_MODULE] = CATEGORY_KERNEL,
	[CODE_JIT] = CATEGORY_JIT,	 [CODE_OFF_CPU] = CATEGORY_OFF_CPU,
};

// The rows of a thread's tables. NO_ID is written as null.
struct function_row {
	uint32_t name, resource, source;
};

struct frame_row {
	uint32_t function, line, category, inlined;
};

struct stack_row {
	uint32_t prefix, frame, category, inlined;
};

DEFINE_SET(text_set, const char *)
DEFINE_TABLE(resource_table, uint32_t, uint32_t) // From a file to its name.
DEFINE_SET(function_set, struct function_row)
DEFINE_SET(frame_set, struct frame_row)
DEFINE_TABLE(id_table, uint32_t, uint32_t)

struct tables {
	struct text_set strings;
	struct resource_table resources;
	struct function_set functions;
	struct frame_set frames;
	struct id_table label_frames;
	VEC(struct stack_row) stacks;
	struct id_list path;
};

// What keeps two places apart.
struct site {
	const char *name, *path;
	uint64_t file;
	uint32_t line, inlined;
};

DEFINE_SET(site_set, struct site)

struct writer {
	const struct profile *profile;
	const struct profile_event *event;
	struct site_set sites;
	const struct call_paths *tree;
	uint32_t *node_stacks; // The row of each node in its thread's table, plus one.
	struct id_table tid_uses;
	double interval_ms;
	struct buffer out;
	FILE *file;
};

static uint32_t label_thread(void *context, const struct tally *tally)
{
	(void)context;
	return tally->thread;
}

static uint32_t label_place(void *context, uint32_t id)
{
	struct writer *writer = context;
	const struct place *place = &writer->profile->places.items[id];
	uint32_t file = frame_function(writer->profile, place->frame)->file;
	return site_set_intern(&writer->sites, (struct site){place->name, place->path, file,
							     place->line, place->inlined});
}

static uint32_t add_frame(const struct writer *writer, struct tables *tables, uint32_t label)
{
	bool added;
	uint32_t *frame = &id_table_add(&tables->label_frames, label, &added)->value;
	if (!added)
		return *frame;
	const struct site *site = &writer->sites.items[label].key;
	const struct profile_file *file = &writer->profile->files.items[site->file];
	uint32_t resource = resource_table_intern(&tables->resources, (uint32_t)site->file);
	tables->resources.items[resource].value = text_set_intern(&tables->strings, file->name);
	uint32_t name = text_set_intern(&tables->strings, site->name);
	uint32_t source = site->path ? text_set_intern(&tables->strings, site->path) : NO_ID;
	struct frame_row row = {function_set_intern(&tables->functions,
						    (struct function_row){name, resource, source}),
				site->line ?: NO_ID, kind_categories[file->kind], site->inlined};
	return *frame = frame_set_intern(&tables->frames, row);
}

// Adds the rows that a stack still lacks, outermost first.
static uint32_t add_stack(struct writer *writer, struct tables *tables, uint32_t node)
{
	const struct path_node *nodes = writer->tree->nodes.items;
	for (; !writer->node_stacks[node] && nodes[node].place != NO_ID; node = nodes[node].parent)
		vec_push(&tables->path, node);
	while (tables->path.len) {
		uint32_t prefix = writer->node_stacks[node] - 1;
		node = tables->path.items[--tables->path.len];
		uint32_t frame = add_frame(writer, tables, nodes[node].label);
		const struct frame_row *row = &tables->frames.items[frame].key;
		vec_push(&tables->stacks,
			 (struct stack_row){prefix, frame, row->category, row->inlined});
		writer->node_stacks[node] = (uint32_t)tables->stacks.len;
	}
	return writer->node_stacks[node] - 1;
}

static void put_id(struct writer *writer, uint32_t id)
{
	if (id == NO_ID)
		json_put_string(&writer->out, NULL, NULL);
	else
		json_put_count(&writer->out, NULL, id);
	json_spill(&writer->out, writer->file);
}

#define put_column(writer, key, table, member)        \
	({                                            \
		json_open(&(writer)->out, key, '[');  \
		vec_for(row_, table)                  \
			put_id(writer, row_->member); \
		json_close(&(writer)->out, ']');      \
	})

// `value` is JSON.
static void put_constant(struct writer *writer, const char *key, size_t length, const char *value)
{
	json_open(&writer->out, key, '[');
	for (size_t i = 0; i < length; i++) {
		buffer_add_text(&writer->out, i ? "," : "");
		buffer_add_text(&writer->out, value);
	}
	json_close(&writer->out, ']');
}

static void open_table(struct writer *writer, const char *key, size_t length)
{
	json_open(&writer->out, key, '{');
	json_put_count(&writer->out, "length", length);
}

static void put_frames(struct writer *writer, const struct tables *tables)
{
	open_table(writer, "stackTable", tables->stacks.len);
	put_column(writer, "prefix", &tables->stacks, prefix);
	put_column(writer, "frame", &tables->stacks, frame);
	put_column(writer, "category", &tables->stacks, category);
	put_column(writer, "subcategory", &tables->stacks, inlined);
	json_close(&writer->out, '}');

	size_t length = tables->frames.len;
	open_table(writer, "frameTable", length);
	put_column(writer, "func", &tables->frames, key.function);
	put_column(writer, "line", &tables->frames, key.line);
	put_column(writer, "category", &tables->frames, key.category);
	put_column(writer, "subcategory", &tables->frames, key.inlined);
	put_constant(writer, "address", length, "-1");
	put_constant(writer, "inlineDepth", length, "0");
	put_constant(writer, "innerWindowID", length, "0");
	put_constant(writer, "nativeSymbol", length, "null");
	put_constant(writer, "implementation", length, "null");
	put_constant(writer, "column", length, "null");
	json_close(&writer->out, '}');
}

static void put_functions(struct writer *writer, const struct tables *tables)
{
	struct buffer *out = &writer->out;
	size_t length = tables->functions.len;
	open_table(writer, "funcTable", length);
	put_column(writer, "name", &tables->functions, key.name);
	put_column(writer, "resource", &tables->functions, key.resource);
	put_column(writer, "fileName", &tables->functions, key.source);
	put_constant(writer, "isJS", length, "false");
	put_constant(writer, "relevantForJS", length, "false");
	put_constant(writer, "lineNumber", length, "null");
	put_constant(writer, "columnNumber", length, "null");
	json_close(out, '}');

	open_table(writer, "resourceTable", tables->resources.len);
	put_column(writer, "lib", &tables->resources, key);
	put_column(writer, "name", &tables->resources, value);
	put_constant(writer, "host", tables->resources.len, "null");
	put_constant(writer, "type", tables->resources.len, LIBRARY_RESOURCE);
	json_close(out, '}');

	json_open(out, "stringArray", '[');
	vec_for(text, &tables->strings) {
		json_put_string(out, NULL, text->key);
		json_spill(out, writer->file);
	}
	json_close(out, ']');
}

static void put_milliseconds(struct writer *writer, double milliseconds)
{
	json_put_percent(&writer->out, NULL, milliseconds); // Six decimals keep the nanoseconds.
	json_spill(&writer->out, writer->file);
}

static void put_samples(struct writer *writer, struct tables *tables, const struct track *track)
{
	struct buffer *out = &writer->out;
	const struct profile_sample *first = writer->profile->samples.items;
	uint32_t flags = writer->event->about.flags;
	open_table(writer, "samples", track->samples.len);
	json_open(out, "stack", '[');
	vec_for(sample, &track->samples)
		put_id(writer,
		       add_stack(writer, tables, writer->tree->leaves.items[(*sample)->tally]));
	json_close(out, ']');
	json_open(out, "time", '[');
	vec_for(sample, &track->samples)
		put_milliseconds(writer, flags & EVENT_UNTIMED
						 ? (double)(*sample - first) * writer->interval_ms
						 : (double)((*sample)->time_ns - first->time_ns) /
							   NS_PER_MS);
	json_close(out, ']');
	json_put_string(out, "weightType", flags & EVENT_NANOSECONDS ? "tracing-ms" : "samples");
	json_open(out, "weight", '[');
	vec_for(sample, &track->samples) {
		if (flags & EVENT_NANOSECONDS)
			put_milliseconds(writer, (double)(*sample)->period / NS_PER_MS);
		else
			json_put_count(out, NULL, (*sample)->period);
	}
	json_close(out, ']');
	json_close(out, '}');
}

static void put_identity(struct writer *writer, const struct profile_thread *thread)
{
	struct buffer *out = &writer->out;
	// A thread that was renamed has a track for each name, and tracks need distinct ids.
	uint32_t uses = id_table_add(&writer->tid_uses, thread->tid, NULL)->value++;
	AUTO_FREE char *pid = str_printf("%d", (int32_t)thread->pid);
	AUTO_FREE char *tid = uses ? str_printf("%d.%u", (int32_t)thread->tid, uses)
				   : str_printf("%d", (int32_t)thread->tid);
	json_put_string(out, "name", thread->comm);
	json_put_string(out, "pid", pid);
	json_put_string(out, "tid", tid);
	bool is_main = thread->pid == thread->tid && !uses;
	json_put_bool(out, "isMainThread", is_main);
	if (is_main)
		json_put_string(out, "processName", thread->comm);
}

static void put_thread(struct writer *writer, const struct track *track)
{
	struct tables tables = {};
	json_open(&writer->out, NULL, '{');
	put_identity(writer, &writer->profile->threads.items[track->thread]);
	put_samples(writer, &tables, track);
	put_frames(writer, &tables);
	put_functions(writer, &tables);
	buffer_add_text(&writer->out,
			",\"processType\":\"default\",\"processStartupTime\":0"
			",\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null"
			",\"pausedRanges\":[],\"markers\":{\"length\":0,\"data\":[],\"name\":[]"
			",\"startTime\":[],\"endTime\":[],\"phase\":[],\"category\":[]}"
			",\"nativeSymbols\":{\"length\":0,\"libIndex\":[],\"address\":[]"
			",\"name\":[],\"functionSize\":[]}}");
	text_set_free(&tables.strings);
	resource_table_free(&tables.resources);
	function_set_free(&tables.functions);
	frame_set_free(&tables.frames);
	id_table_free(&tables.label_frames);
	vec_free(&tables.stacks);
	vec_free(&tables.path);
}

static void put_meta(struct writer *writer)
{
	struct buffer *out = &writer->out;
	const struct trace_info *info = writer->profile->traces.items[0].info;
	AUTO_FREE char *title = str_printf("%s: %s", writer->event->about.name, info->target);
	AUTO_FREE char *system = str_printf("Linux %s", info->kernel);
	json_open(out, "meta", '{');
	json_put_count(out, "preprocessedProfileVersion", PROCESSED_VERSION);
	json_put_count(out, "version", GECKO_VERSION);
	json_put_string(out, "product", title);
	json_put_string(out, "arguments", info->command);
	json_put_string(out, "oscpu", system);
	json_put_real(out, "interval", writer->interval_ms);
	json_put_count(out, "startTime", export_real_start_ns(writer->profile) / NS_PER_MS);
	json_put_count(out, "logicalCPUs", info->cpu_count);
	json_put_string(out, "CPUName", info->cpu_model);
	// Being symbolicated keeps the profiler from asking a server for names.
	buffer_add_text(out, ",\"symbolicated\":true,\"symbolicationNotSupported\":true"
			     ",\"processType\":0,\"stackwalk\":1,\"markerSchema\":[]"
			     ",\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true");
	json_open(out, "categories", '[');
	for (size_t i = 0; i < ARRAY_LEN(categories); i++) {
		json_open(out, NULL, '{');
		json_put_string(out, "name", categories[i].name);
		json_put_string(out, "color", categories[i].color);
		buffer_add_text(out, ",\"subcategories\":[\"Other\",\"Inlined\"]}");
	}
	json_close(out, ']');
	json_close(out, '}');
}

static void put_libraries(struct writer *writer)
{
	struct buffer *out = &writer->out;
	json_open(out, "libs", '[');
	vec_for(file, &writer->profile->files) {
		json_open(out, NULL, '{');
		json_put_string(out, "name", file->name);
		json_put_string(out, "path", file->path);
		json_put_string(out, "debugName", file->name);
		json_put_string(out, "debugPath", file->path);
		json_put_string(out, "codeId", build_id_format(&file->identity.build_id).text);
		json_put_string(out, "breakpadId", "");
		json_put_string(out, "arch", writer->profile->traces.items[0].info->arch);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static double interval_ms(const struct trace_event *event)
{
	if (event->frequency)
		return 1000.0 / (double)event->frequency;
	return event->flags & EVENT_NANOSECONDS && event->period ? (double)event->period / NS_PER_MS
								 : 1;
}

static struct error *write_firefox(const struct profile *profile, FILE *file,
				   const struct notices *notices)
{
	uint32_t id = export_choose_event(profile, notices);
	if (id == NO_ID)
		return NULL;
	const struct profile_event *event = &profile->events.items[id];
	struct writer writer = {profile, event, .interval_ms = interval_ms(&event->about),
				.file = file};
	AUTO(call_paths) *tree =
		call_paths_new(profile, &event->tallies,
			       &(struct call_labels){label_thread, label_place, &writer});
	writer.tree = tree;
	writer.node_stacks = mem_alloc(tree->nodes.len, sizeof(*writer.node_stacks));
	CLEANUP(tracks_free) struct tracks tracks = tracks_of_event(profile, id);

	struct buffer *out = &writer.out;
	json_open(out, NULL, '{');
	put_meta(&writer);
	put_libraries(&writer);
	json_open(out, "threads", '[');
	vec_for(track, &tracks)
		put_thread(&writer, track);
	buffer_add_text(out, "]}\n");
	output_flush(out, file);

	site_set_free(&writer.sites);
	free(writer.node_stacks);
	id_table_free(&writer.tid_uses);
	buffer_free(out);
	return NULL;
}

const struct export_format export_firefox = {
	.name = "firefox",
	.summary = "JSON for the Firefox Profiler: a track for each thread",
	.needs = NEED_STACKS | NEED_SAMPLES,
	.write = write_firefox,
};
