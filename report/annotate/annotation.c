#include "base/clock.h"
#include "report/annotate/code.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/stat.h>

DEFINE_SET(path_set, const char *)
DEFINE_SET(line_set, uint64_t)
DEFINE_TABLE(code_table, uint32_t, struct machine_code *)

struct hits {
	struct hit *items;
	size_t len, capacity;
};

struct builder {
	struct annotation *annotation;
	const struct profile *profile;
	const struct annotation_subject *subject;
	const struct annotation_options *options;
	struct code_table codes;
	struct path_set paths; // Ids are those of the sources,
	struct line_set lines; // and of the lines.
	uint64_t built_ns;     // Of the binary at hand.
	uint64_t lineless;     // Samples in code that debug info leaves out.
};

void annotation_note(struct annotation *annotation, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	size_t known = annotation->strings.strings.len;
	const char *note =
		string_pool_keep(&annotation->strings, mem_check(length < 0 ? NULL : text));
	if (annotation->strings.strings.len > known)
		vec_push(&annotation->notes, note);
}

static int compare_hits(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;
	return COMPARE(a->function, b->function) ?: COMPARE(a->offset, b->offset);
}

static int compare_runs(const void *left, const void *right)
{
	const struct hit_run *a = left, *b = right;
	return COMPARE(b->weight.period, a->weight.period) ?: COMPARE(a->items, b->items);
}

static struct hits find_hits(const struct builder *builder, const struct profile_event *event)
{
	const struct profile *profile = builder->profile;
	AUTO_FREE struct weight *weights = mem_alloc(profile->frames.len, sizeof(*weights));
	vec_for(tally, &event->tallies)
		weight_add(&weights[tally->frame], tally->weight);
	struct hits hits = {};
	for (uint32_t id = 0; id < profile->frames.len; id++) {
		const struct profile_frame *frame = &profile->frames.items[id];
		uint32_t depth =
			weights[id].samples ? subject_depth(profile, builder->subject, id) : 0;
		if (depth)
			vec_push(&hits,
				 (struct hit){frame->function, depth, frame->offset, weights[id]});
	}
	vec_sort(&hits, compare_hits);
	// JIT code that was named late may have two frames for one address.
	size_t kept = 0;
	vec_for(hit, &hits) {
		if (kept && !compare_hits(&hits.items[kept - 1], hit))
			weight_add(&hits.items[kept - 1].weight, hit->weight);
		else
			hits.items[kept++] = *hit;
	}
	hits.len = kept;
	return hits;
}

static uint32_t add_line(struct builder *builder, const struct source_place *place)
{
	struct annotation *annotation = builder->annotation;
	const char *path = string_pool_keep(&annotation->strings, place->path);
	uint32_t source = path_set_intern(&builder->paths, path);
	if (source == annotation->sources.len)
		vec_push(&annotation->sources,
			 (struct annotated_source){.path = path, .built_ns = builder->built_ns});
	uint32_t id = line_set_intern(&builder->lines, (uint64_t)source << 32 | place->line);
	if (id == annotation->lines.len)
		vec_push(&annotation->lines,
			 (struct annotated_line){.source = source, .number = place->line});
	return id;
}

static bool has_line(const struct source_place *places, size_t count,
		     const struct source_place *one)
{
	for (size_t i = 0; i < count; i++) {
		if (places[i].line == one->line && places[i].path &&
		    !strcmp(places[i].path, one->path))
			return true;
	}
	return false;
}

// The samples are the innermost line's own, and count once in the total of each call around it.
// `depth` is 0 for an instruction that may lie outside the subject.
static void place_instruction(struct builder *builder, struct source_file *binary,
			      struct annotated_instruction *instruction, uint32_t depth)
{
	struct annotation *annotation = builder->annotation;
	const struct source_place *places;
	size_t count = source_file_places(binary, instruction->offset, &places);
	count = MIN(count, MAX(depth, 1));
	for (size_t i = count; i--;) {
		bool own = depth && i == count - 1;
		if (!places[i].path || (i && !own && !instruction->weight.samples))
			continue;
		uint32_t id = add_line(builder, &places[i]);
		struct annotated_line *line = &annotation->lines.items[id];
		line->own |= own;
		annotation->sources.items[line->source].shown |= own || instruction->weight.samples;
		if (!has_line(places, i, &places[i]))
			weight_add(&line->total, instruction->weight);
		if (!i) {
			instruction->line = id;
			weight_add(&line->self, instruction->weight);
		}
	}
	if (instruction->line == NO_ID && source_file_has_lines(binary))
		builder->lineless += instruction->weight.samples;
}

// What is at the path now may be a later build than the one that was found by its build id.
static uint64_t built_ns(const struct profile *profile, const struct profile_file *file)
{
	uint64_t recorded_ns = 0;
	vec_for(trace, &profile->traces)
		recorded_ns = MAX(recorded_ns, trace->info->start_real_ns);
	struct stat status;
	return MIN(recorded_ns ?: UINT64_MAX,
		   stat(file->path, &status) ? UINT64_MAX : timespec_ns(status.st_mtim));
}

static void add_body(struct builder *builder, struct hit_run hits)
{
	struct annotation *annotation = builder->annotation;
	const struct profile *profile = builder->profile;
	const struct profile_function *function = &profile->functions.items[hits.items->function];
	const struct profile_file *file = &profile->files.items[function->file];
	struct machine_code **code = &code_table_add(&builder->codes, function->file, NULL)->value;
	*code = *code ?: machine_code_open(annotation, profile, function->file, builder->options);
	builder->built_ns = built_ns(profile, file);

	bool whole = *function->name && !builder->subject->inlined;
	size_t first = annotation->instructions.len;
	machine_code_add_instructions(*code, hits, whole);
	const struct hit *hit = hits.items;
	for (size_t i = first; i < annotation->instructions.len; i++) {
		struct annotated_instruction *instruction = &annotation->instructions.items[i];
		uint32_t depth = whole ? ALL_PLACES : 0;
		if (instruction->weight.samples)
			depth = hit++->depth;
		place_instruction(builder, machine_code_source(*code), instruction, depth);
	}
	struct string_pool *strings = &annotation->strings;
	vec_push(
		&annotation->bodies,
		(struct annotated_body){string_pool_keep(strings, *function->name ? function->name
										  : "unnamed code"),
					string_pool_keep(strings, file->name), hits.weight, first,
					annotation->instructions.len - first});
	weight_add(&annotation->weight, hits.weight);
	if (!*function->name && source_file_image(machine_code_source(*code)))
		annotation_note(
			annotation,
			"no symbol says where these functions start, so only the code among the samples is shown");
}

static void add_bodies(struct builder *builder, const struct profile_event *event)
{
	AUTO_FREE_VEC struct hits hits = find_hits(builder, event);
	AUTO_FREE_VEC VEC(struct hit_run) runs = {};
	vec_for(hit, &hits) {
		if (!runs.len || hit->function != hit[-1].function)
			vec_push(&runs, (struct hit_run){.items = hit});
		vec_last(&runs).len++;
		weight_add(&vec_last(&runs).weight, hit->weight);
	}
	vec_sort(&runs, compare_runs);
	vec_for(run, &runs)
		add_body(builder, *run);
}

struct annotation *annotation_new(const struct profile *profile, uint32_t event_id,
				  const struct annotation_subject *subject,
				  const struct annotation_options *options)
{
	const struct profile_event *event = &profile->events.items[event_id];
	struct annotation *annotation = NEW(struct annotation);
	struct builder builder = {annotation, profile, subject, .options = options};
	annotation->event = string_pool_keep(&annotation->strings, event->about.name);
	annotation->whole = event->unfiltered.period;
	add_bodies(&builder, event);
	annotation->name =
		annotation->bodies.len == 1 && !subject->inlined
			? annotation->bodies.items->name
			: string_pool_keep(&annotation->strings,
					   *subject->name ? subject->name : "unnamed code");
	annotation_read_sources(annotation, options->source_folder, profile->search.symfs);
	if (subject->inlined)
		annotation_note(annotation,
				"%s is inlined, so only the code among its samples is shown",
				annotation->name);
	if (builder.lineless)
		annotation_note(annotation,
				"no source lines for %" PRIu64
				" of the samples: the debug info leaves their code out",
				builder.lineless);
	vec_for(code, &builder.codes)
		machine_code_free(code->value);
	code_table_free(&builder.codes);
	path_set_free(&builder.paths);
	line_set_free(&builder.lines);
	return annotation;
}

void annotation_free(struct annotation *annotation)
{
	vec_for(source, &annotation->sources) {
		buffer_free(&source->content);
		vec_free(&source->lines);
	}
	vec_free(&annotation->sources);
	vec_free(&annotation->lines);
	vec_free(&annotation->bodies);
	vec_free(&annotation->instructions);
	vec_free(&annotation->notes);
	string_pool_free(&annotation->strings);
	free(annotation);
}

static int compare_positions(const void *left, const void *right, void *all)
{
	const struct annotated_line *lines = all, *a = &lines[*(const uint32_t *)left],
				    *b = &lines[*(const uint32_t *)right];
	return COMPARE(a->source, b->source) ?: COMPARE(a->number, b->number);
}

static int compare_heat(const void *left, const void *right, void *all)
{
	const struct annotated_line *lines = all;
	return COMPARE(lines[*(const uint32_t *)right].self.period,
		       lines[*(const uint32_t *)left].self.period)
		       ?: compare_positions(left, right, all);
}

static struct id_list sorted_lines(const struct annotation *annotation, bool by_heat)
{
	struct id_list ids = {};
	for (uint32_t id = 0; id < annotation->lines.len; id++) {
		const struct annotated_line *line = &annotation->lines.items[id];
		if (line->self.samples || (!by_heat && (line->own || line->total.samples)))
			vec_push(&ids, id);
	}
	if (ids.len)
		qsort_r(ids.items, ids.len, sizeof(*ids.items),
			by_heat ? compare_heat : compare_positions, annotation->lines.items);
	return ids;
}

struct id_list annotation_lines_in_order(const struct annotation *annotation)
{
	return sorted_lines(annotation, false);
}

struct id_list annotation_hottest_lines(const struct annotation *annotation)
{
	return sorted_lines(annotation, true);
}
