// Joins traces into a profile.
#include "report/model/loader.h"

static void loader_free(struct loader *loader)
{
	free(loader->thread_index.slots);
	free(loader->function_index.slots);
	free(loader->frame_index.slots);
	tree_index_free(&loader->node_index);
	string_pool_free(&loader->file_keys);
	vec_free(&loader->arrivals);
	free(loader->taken);
	vec_free(&loader->segment.threads);
	vec_free(&loader->segment.files);
	vec_free(&loader->segment.functions);
	vec_free(&loader->segment.frames);
	vec_free(&loader->segment.nodes);
	vec_free(&loader->path);
	for (size_t kind = 0; kind < FILTER_KINDS; kind++)
		free(loader->matched[kind]);
}

// Events of one trace stay apart even if they share a name.
static struct error *match_events(struct profile *profile, struct profile_trace *trace)
{
	size_t known = profile->events.len;
	AUTO_FREE bool *taken = mem_alloc(known + 1, sizeof(bool));
	trace->events = mem_alloc(trace->info->event_count + 1, sizeof(uint32_t));
	for (size_t i = 0; i < trace->info->event_count; i++) {
		struct trace_event about = trace->info->events[i];
		about.name = string_pool_keep(&profile->strings, about.name);
		size_t id = 0;
		while (id < known &&
		       (taken[id] || profile->events.items[id].about.name != about.name))
			id++;
		if (id < known) {
			taken[id] = true;
			trace->events[i] = (uint32_t)id;
			profile->events.items[id].about.flags |=
				about.flags & (EVENT_STACKS | EVENT_BRANCHES | EVENT_TEXT);
			continue;
		}
		if (profile->events.len == MAX_TRACE_EVENTS)
			return error_new("the traces have more than %d events", MAX_TRACE_EVENTS);
		trace->events[i] = (uint32_t)profile->events.len;
		bool grouped = about.leader >= 0 && (size_t)about.leader <= i;
		about.leader = grouped ? (int32_t)trace->events[about.leader] : -1;
		vec_push(&profile->events, (struct profile_event){.about = about});
	}
	return NULL;
}

static void add_metrics(struct profile *profile, const struct profile_trace *trace)
{
	const struct trace_info *info = trace->info;
	for (size_t i = 0; i < info->metric_count; i++) {
		const char *name = string_pool_keep(&profile->strings, info->metrics[i].name);
		bool known = false;
		vec_for(metric, &profile->metrics)
			known |= metric->name == name;
		if (known)
			continue;
		uint32_t *events =
			mem_copy(trace->events, (info->event_count + 1) * sizeof(*events));
		vec_push(&profile->metrics, (struct profile_metric){name, info->metrics[i].program,
								    events, info->event_count});
	}
}

static struct error *add_trace(struct profile *profile, const struct profile_input *input)
{
	struct profile_trace trace = {.name = string_pool_keep(&profile->strings, input->name),
				      .is_converted = input->is_converted,
				      .original_size = input->original_size};
	TRY(trace_reader_open(input->fd, trace.name, &trace.reader));
	trace.info = trace_reader_info(trace.reader);
	trace.state = trace_reader_state(trace.reader);
	vec_push(&profile->traces, trace);
	TRY(match_events(profile, &vec_last(&profile->traces)));
	add_metrics(profile, &vec_last(&profile->traces));
	return NULL;
}

static struct error *read_traces(struct loader *loader)
{
	struct profile *profile = loader->profile;
	loader_add_fixed_entries(loader);
	loader->taken = mem_alloc(profile->events.len, sizeof(*loader->taken));
	loader->tallier = tallier_new(profile, loader->needs);
	struct error *error = NULL;
	for (size_t i = 0; i < profile->traces.len && !error; i++)
		error = loader_read(loader, &profile->traces.items[i]);
	tallier_finish(TAKE(loader->tallier), profile);
	return error;
}

struct error *profile_load(const struct profile_input *inputs, size_t count,
			   const struct profile_options *options, struct profile **ret)
{
	AUTO(profile) *profile = NEW(struct profile);
	profile->inlines = !options->no_inline;
	profile->no_demangle = options->no_demangle;
	profile->search = options->search;
	for (size_t i = 0; i < count; i++)
		TRY(add_trace(profile, &inputs[i]));

	CLEANUP(loader_free) struct loader loader = {profile, options, .needs = options->needs};
	const struct filter_list *lists = options->filter.lists;
	if (lists[FILTER_FOCUS].len || lists[FILTER_IGNORE].len)
		loader.needs |= NEED_STACKS;
	for (size_t kind = 0; kind < FILTER_KINDS; kind++)
		loader.matched[kind] = mem_alloc(lists[kind].len + 1, 1);
	TRY(loader_select_events(&loader));

	TRY(read_traces(&loader));
	loader_name_frames(&loader);
	if (loader.needs & NEED_LINES || (loader.needs & NEED_STACKS && profile->inlines))
		profile_resolve_source(profile);
	loader_select_tallies(&loader);
	*ret = TAKE(profile);
	return NULL;
}
