// Takes the samples of a trace's blocks to the tallier, with the profile's ids.
#include "report/model/loader.h"

#define BATCH_ARRIVALS 2048
// How many samples ahead a lane fetches.
#define AHEAD 16

static void send_arrivals(struct loader *loader)
{
	tallier_add(loader->tallier, loader->arrivals.items, TAKE_AS(loader->arrivals.len, 0));
}

static inline struct arrival *add_arrival(struct loader *loader)
{
	if (loader->arrivals.len == BATCH_ARRIVALS)
		send_arrivals(loader);
	return vec_extend(&loader->arrivals, 1);
}

// Gives its thread, or NO_ID if the sample is left out.
static inline uint32_t admit(struct loader *loader, const struct trace_sample *sample)
{
	const struct cpu_list *cpus = &loader->options->filter.cpus;
	if (cpus->len && !cpu_list_has(cpus, sample->cpu)) {
		loader->has_cpus |= sample->cpu != UNKNOWN_CPU;
		return NO_ID;
	}
	loader->cpu_matched = true;
	uint32_t id = loader->trace->events[sample->event];
	struct profile_event *event = &loader->profile->events.items[id];
	if (event->about.most_shown && loader->taken[id]++ >= event->about.most_shown) {
		event->over_limit++;
		return NO_ID;
	}
	weight_add(&event->unfiltered, (struct weight){1, sample->period});
	uint32_t thread = loader->segment.threads.items[sample->thread];
	if (thread == NO_ID)
		return NO_ID;

	uint64_t *last_ns = &loader->profile->threads.items[thread].last_sample_ns;
	*last_ns = MAX(*last_ns, sample->time_ns);
	return thread;
}

static void add_branches(struct loader *loader, const struct trace_block *block,
			 const struct trace_sample *sample, struct arrival arrival)
{
	arrival.samples = 0;
	arrival.period = 1;
	for (size_t i = 0; i < sample->branch_count; i++) {
		const struct trace_branch *branch = &block->branches[sample->first_branch + i];
		arrival.frame = loader_frame(loader, block->dictionary, branch->from);
		arrival.detail = loader_frame(loader, block->dictionary, branch->to);
		*add_arrival(loader) = arrival;
	}
}

static inline void add_sample(struct loader *loader, const struct trace_block *block,
			      const struct trace_sample *sample)
{
	uint32_t thread = admit(loader, sample);
	if (thread == NO_ID)
		return;
	unsigned needs = loader->needs;
	uint32_t frame = loader_frame(loader, block->dictionary, sample->frame);
	struct segment_node node = loader->segment.nodes.items[sample->callers];
	uint32_t callers = needs & NEED_STACKS ? node.id : node.end;
	if (callers == NO_ID)
		callers = loader_map_callers(loader, block->dictionary, sample->callers);
	uint32_t detail = needs & NEED_TEXT && sample->text
				  ? string_pool_intern(&loader->profile->strings, sample->text)
				  : NO_ID;
	struct arrival arrival = {sample->time_ns,
				  sample->period,
				  thread,
				  frame,
				  callers,
				  detail,
				  1,
				  (uint16_t)loader->trace->events[sample->event],
				  sample->cpu};
	if (needs & NEED_BRANCHES)
		add_branches(loader, block, sample, arrival);
	*add_arrival(loader) = arrival;
}

static void empty_lanes(struct loader *loader)
{
	struct segment_map *map = &loader->segment;
	for (; map->lane_count; map->lane_count--) {
		struct lane *lane = &map->lanes[map->lane_count - 1];
		uint32_t event = loader->trace->events[lane->event];
		for (size_t frame = 0; frame < lane->frames.len; frame++) {
			struct pending_weight pending = lane->frames.items[frame];
			if (pending.samples <= 1)
				continue;
			weight_add(&loader->profile->events.items[event].unfiltered,
				   (struct weight){pending.samples - 1, pending.period});
			*add_arrival(loader) = (struct arrival){
				.period = pending.period,
				.thread = map->threads.items[lane->thread],
				.frame = map->frames.items[frame],
				.callers = STACK_WHOLE,
				.detail = NO_ID,
				.samples = pending.samples - 1,
				.event = (uint16_t)event,
			};
		}
		vec_free(&lane->frames);
	}
}

// NULL if the sample's thread and event can have none.
static struct lane *find_lane(struct loader *loader, const struct trace_sample *sample)
{
	struct segment_map *map = &loader->segment;
	const struct profile_event *event =
		&loader->profile->events.items[loader->trace->events[sample->event]];
	if (loader->needs & ~(unsigned)NEED_LINES || loader->options->filter.cpus.len ||
	    event->about.most_shown || map->threads.items[sample->thread] == NO_ID)
		return NULL;
	struct lane *lane = map->lanes, *end = lane + map->lane_count;
	while (lane < end && (lane->thread != sample->thread || lane->event != sample->event))
		lane++;
	if (lane == map->lanes + MOST_LANES)
		return NULL;
	if (lane == end)
		map->lanes[map->lane_count++] = (struct lane){sample->thread, sample->event, {}};
	size_t missing = map->frames.len - lane->frames.len;
	memset(vec_extend(&lane->frames, missing), 0, missing * sizeof(*lane->frames.items));
	return lane;
}

// Takes the samples up to the first of another thread or event, and gives their number.
static size_t add_to_lane(struct loader *loader, const struct trace_block *block, struct lane *lane,
			  const struct trace_sample *samples, size_t most)
{
	const struct segment_node *nodes = loader->segment.nodes.items;
	uint64_t last_ns = 0;
	size_t count = 0;
	for (; count < most && samples[count].thread == lane->thread &&
	       samples[count].event == lane->event;
	     count++) {
		const struct trace_sample *sample = &samples[count];
		if (count + AHEAD < most) {
			__builtin_prefetch(&lane->frames.items[sample[AHEAD].frame]);
			__builtin_prefetch(&nodes[sample[AHEAD].callers]);
		}
		struct pending_weight *pending = &lane->frames.items[sample->frame];
		bool whole = nodes[sample->callers].end == STACK_WHOLE;
		last_ns = MAX(last_ns, sample->time_ns);
		if (whole && pending->samples && pending->samples != UINT32_MAX) {
			pending->samples++;
			pending->period += sample->period;
		} else {
			add_sample(loader, block, sample);
			pending->samples += whole && !pending->samples;
		}
	}
	struct profile_thread *thread =
		&loader->profile->threads.items[loader->segment.threads.items[lane->thread]];
	thread->last_sample_ns = MAX(thread->last_sample_ns, last_ns);
	return count;
}

static void take_block(void *context, const struct trace_block *block)
{
	struct loader *loader = context;
	const struct profile_options *options = loader->options;
	if (block->starts_segment)
		empty_lanes(loader);
	loader_map_entries(loader, block);
	loader->time_matched |= block->sample_count > 0;
	const struct trace_sample *next = block->samples, *end = next + block->sample_count;
	for (struct lane *lane; next < end && (lane = find_lane(loader, next));)
		next += add_to_lane(loader, block, lane, next, (size_t)(end - next));
	for (const struct trace_sample *sample = next; sample < end; sample++) {
		__builtin_prefetch(&loader->segment.nodes.items[sample->callers]);
		__builtin_prefetch(&loader->segment.frames.items[sample->frame]);
	}
	for (; next < end; next++)
		add_sample(loader, block, next);
	losses_add(&loader->trace->losses, &block->losses);
	if (options->progress)
		options->progress(options->progress_context, block->bytes_read, block->bytes_total);
}

struct error *loader_read(struct loader *loader, struct profile_trace *trace)
{
	const struct time_range *range = &loader->options->filter.time;
	if (time_range_is_relative(range))
		TRY(trace_reader_measure(trace->reader));
	uint64_t from_ns, to_ns;
	time_range_resolve(range, trace->state->first_ns, trace->state->last_ns, &from_ns, &to_ns);
	loader->trace = trace;
	struct error *error = trace_reader_read(
		trace->reader, from_ns, to_ns,
		&(struct trace_visitor){take_block, loader_take_late_name, loader});
	empty_lanes(loader);
	send_arrivals(loader);
	loader_name_tasks(loader);
	return error;
}
