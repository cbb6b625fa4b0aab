// speedscope's own JSON: one table of functions, and a "sampled" profile for each thread.
#include "report/call_paths.h"
#include "report/export/export.h"
#include "report/export/tracks.h"
#include "report/json.h"

DEFINE_TABLE(function_table, struct place_identity, uint32_t) // To one of its places.

struct writer {
	const struct profile *profile;
	struct function_table functions;
	const struct call_paths *tree;
	bool in_nanoseconds;
	// The last stack as text, and for each of its depths the node and where its text ends.
	struct buffer stack;
	struct id_list nodes, ends;
	uint32_t *depths; // Of each node, from 0 for an outermost function.
	struct buffer out;
	FILE *file;
};

static uint32_t label_place(void *context, uint32_t place)
{
	struct writer *writer = context;
	// The format cannot mark a call as inlined, so a function is one frame either way.
	struct place_identity identity = place_identity(writer->profile, place);
	identity.inlined = false;
	uint32_t id = function_table_intern(&writer->functions, identity);
	writer->functions.items[id].value = place;
	return id;
}

static void measure_depths(struct writer *writer)
{
	const struct path_node *nodes = writer->tree->nodes.items;
	writer->depths = mem_alloc(writer->tree->nodes.len, sizeof(*writer->depths));
	for (size_t id = CALL_ROOT + 1; id < writer->tree->nodes.len; id++) {
		uint32_t parent = nodes[id].parent;
		writer->depths[id] = parent == CALL_ROOT ? NO_ID : writer->depths[parent] + 1;
	}
}

// Neighbouring samples share their outer frames, so only the rest is formatted anew.
static void put_stack(struct writer *writer, uint32_t leaf)
{
	const struct path_node *nodes = writer->tree->nodes.items;
	size_t depth = writer->depths[leaf] + 1, known = writer->nodes.len, kept = depth;
	writer->nodes.len = writer->ends.len = 0;
	uint32_t *path = vec_extend(&writer->nodes, depth),
		 *ends = vec_extend(&writer->ends, depth);
	for (uint32_t node = leaf; kept && (kept > known || path[kept - 1] != node);
	     node = nodes[node].parent)
		path[--kept] = node;
	writer->stack.len = kept ? ends[kept - 1] : 0;
	for (; kept < depth; kept++) {
		json_put_count(&writer->stack, NULL, nodes[path[kept]].label);
		ends[kept] = (uint32_t)writer->stack.len;
	}
	json_open(&writer->out, NULL, '[');
	buffer_add(&writer->out, writer->stack.items, writer->stack.len);
	json_close(&writer->out, ']');
	json_spill(&writer->out, writer->file);
}

// A run of samples with the same stack becomes one.
static void put_samples(struct writer *writer, const struct track *track)
{
	struct buffer *out = &writer->out;
	AUTO_FREE_VEC VEC(uint64_t) weights = {};
	uint32_t last = NO_ID;
	json_open(out, "samples", '[');
	vec_for(sample, &track->samples) {
		uint32_t leaf = writer->tree->leaves.items[(*sample)->tally];
		if (!weights.len || leaf != last) {
			put_stack(writer, leaf);
			vec_push(&weights, 0);
		}
		vec_last(&weights) += (*sample)->period;
		last = leaf;
	}
	json_close(out, ']');
	json_open(out, "weights", '[');
	vec_for(weight, &weights)
		json_put_count(out, NULL, *weight);
	json_close(out, ']');
}

static void put_thread(struct writer *writer, const struct track *track)
{
	struct buffer *out = &writer->out;
	const struct profile_thread *thread = &writer->profile->threads.items[track->thread];
	AUTO_FREE char *name =
		str_printf("%s %d/%d", thread->comm, (int32_t)thread->pid, (int32_t)thread->tid);
	json_open(out, NULL, '{');
	json_put_string(out, "type", "sampled");
	json_put_string(out, "name", name);
	json_put_string(out, "unit", writer->in_nanoseconds ? "nanoseconds" : "none");
	json_put_count(out, "startValue", 0);
	json_put_count(out, "endValue", track->period);
	put_samples(writer, track);
	json_close(out, '}');
}

static void put_functions(struct writer *writer)
{
	struct buffer *out = &writer->out;
	json_open(out, "shared", '{');
	json_open(out, "frames", '[');
	vec_for(function, &writer->functions) {
		const struct place *place = &writer->profile->places.items[function->value];
		json_open(out, NULL, '{');
		json_put_string(out, "name", place->name);
		json_put_string(out, "file",
				place->path ?: frame_file(writer->profile, place->frame)->path);
		json_close(out, '}');
		json_spill(out, writer->file);
	}
	json_close(out, ']');
	json_close(out, '}');
}

static struct error *write_speedscope(const struct profile *profile, FILE *file,
				      const struct notices *notices)
{
	uint32_t id = export_choose_event(profile, notices);
	if (id == NO_ID)
		return NULL;
	const struct profile_event *event = &profile->events.items[id];
	struct writer writer = {.profile = profile,
				.in_nanoseconds = event->about.flags & EVENT_NANOSECONDS,
				.file = file};
	AUTO(call_paths) *tree = call_paths_new(profile, &event->tallies,
						&(struct call_labels){NULL, label_place, &writer});
	writer.tree = tree;
	measure_depths(&writer);
	CLEANUP(tracks_free) struct tracks tracks = tracks_of_event(profile, id);
	AUTO_FREE char *title =
		str_printf("%s: %s", event->about.name, profile->traces.items[0].info->target);

	struct buffer *out = &writer.out;
	json_open(out, NULL, '{');
	json_put_string(out, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_put_string(out, "exporter", "prec@" PREC_VERSION);
	json_put_string(out, "name", title);
	put_functions(&writer);
	json_open(out, "profiles", '[');
	vec_for(track, &tracks)
		put_thread(&writer, track);
	buffer_add_text(out, "]}\n");
	output_flush(out, file);

	function_table_free(&writer.functions);
	buffer_free(&writer.stack);
	vec_free(&writer.nodes);
	vec_free(&writer.ends);
	free(writer.depths);
	buffer_free(out);
	return NULL;
}

const struct export_format export_speedscope = {
	.name = "speedscope",
	.summary = "JSON for speedscope: each thread in time order",
	.needs = NEED_STACKS | NEED_SAMPLES,
	.write = write_speedscope,
};
