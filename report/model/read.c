// Turns the blocks of a trace into a profile's entries and tallies.
#include "report/intern.h"
#include "report/model/loader.h"

#include <inttypes.h>
#include <stdio.h>

#define BATCH_SAMPLES 64

static uint32_t add_thread(struct loader *loader, const struct trace_thread *from)
{
	struct profile *profile = loader->profile;
	char comm[COMM_SIZE];
	if (*from->comm)
		snprintf(comm, sizeof(comm), "%.*s", COMM_SIZE - 1, from->comm);
	else
		snprintf(comm, sizeof(comm), ":%d", (int32_t)from->tid);
	struct profile_thread thread = {from->pid, from->tid,
					string_pool_keep(&profile->strings, comm), 0};
	if (!loader_accepts_thread(loader, &thread))
		return NO_ID;
	return vec_intern(&profile->threads, &loader->thread_index, &thread, comm);
}

static uint32_t add_file(struct loader *loader, const struct trace_file *from)
{
	struct profile *profile = loader->profile;
	struct file_identity identity = from->identity;
	if (identity.build_id.size)
		identity = (struct file_identity){.build_id = identity.build_id};
	// JIT code belongs to one process, and another trace may have the same pid.
	const void *owner = from->kind == CODE_JIT ? loader->trace : NULL;
	AUTO_FREE char *key =
		str_printf("%d %p %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %s", from->kind, owner,
			   build_id_format(&identity.build_id).text, identity.size, identity.inode,
			   identity.modified_ns, from->path);
	uint32_t id = string_pool_intern(&loader->file_keys, key);
	if (id == profile->files.len) {
		const char *name = basename(from->path);
		vec_push(&profile->files,
			 (struct profile_file){
				 .kind = from->kind,
				 .path = string_pool_keep(&profile->strings, from->path),
				 .name = string_pool_keep(&profile->strings,
							  *name ? name : "[unknown]"),
				 .identity = from->identity,
			 });
	}
	return id;
}

uint32_t loader_add_function(struct loader *loader, uint32_t file, uint64_t start,
			     const char *symbol)
{
	struct profile *profile = loader->profile;
	struct profile_function function = {string_pool_keep(&profile->strings, symbol), start,
					    file, NULL};
	return vec_intern(&profile->functions, &loader->function_index, &function, file);
}

static uint32_t add_frame(struct loader *loader, uint32_t function, uint64_t offset)
{
	struct profile_frame frame = {.offset = offset, .function = function};
	return vec_intern(&loader->profile->frames, &loader->frame_index, &frame, function);
}

void loader_add_fixed_entries(struct loader *loader)
{
	for (uint32_t end = 0; end < STACK_ENDS; end++)
		vec_push(&loader->profile->nodes, (struct profile_node){end, NO_ID, end});
	uint32_t file = add_file(loader, &(struct trace_file){CODE_UNKNOWN, "[unknown]", {}});
	add_frame(loader, loader_add_function(loader, file, 0, "[truncated]"), 0);
}

static void map_new_nodes(struct segment_map *map, const struct trace_dictionary *dictionary)
{
	for (size_t i = map->nodes.len; i < dictionary->nodes.len; i++) {
		struct segment_node node = {(uint32_t)i, 0, (uint16_t)i};
		if (i >= STACK_ENDS) {
			node = map->nodes.items[dictionary->nodes.items[i].parent];
			node.id = NO_ID;
			node.depth = (uint16_t)MIN(node.depth + 1, MAX_STACK_FRAMES);
		}
		vec_push(&map->nodes, node);
	}
}

static void empty_lanes(struct loader *loader)
{
	struct segment_map *map = &loader->segment;
	for (; map->lane_count; map->lane_count--) {
		struct lane *lane = &map->lanes[map->lane_count - 1];
		struct profile_event *event =
			&loader->profile->events.items[loader->trace->events[lane->event]];
		vec_for(pending, &lane->frames) {
			if (!pending->samples)
				continue;
			struct weight owed = {pending->samples - 1, pending->period};
			weight_add(&event->tallies.items[pending->tally].weight, owed);
			weight_add(&event->unfiltered, owed);
		}
		vec_free(&lane->frames);
	}
}

static void map_new_entries(struct loader *loader, const struct trace_block *block)
{
	const struct trace_dictionary *dictionary = block->dictionary;
	struct segment_map *map = &loader->segment;
	if (block->starts_segment) {
		empty_lanes(loader);
		map->threads.len = map->files.len = map->functions.len = map->frames.len =
			map->nodes.len = 0;
	}
	for (size_t i = map->threads.len; i < dictionary->threads.len; i++)
		vec_push(&map->threads, add_thread(loader, &dictionary->threads.items[i]));
	for (size_t i = map->files.len; i < dictionary->files.len; i++)
		vec_push(&map->files, add_file(loader, &dictionary->files.items[i]));
	// Functions that no sample uses count too, so that names do not depend on the view.
	for (size_t i = map->functions.len; i < dictionary->functions.len; i++) {
		const struct trace_function *function = &dictionary->functions.items[i];
		vec_push(&map->functions,
			 loader_add_function(loader, map->files.items[function->file],
					     function->start, function->symbol));
	}
	vec_pad_ids(&map->frames, dictionary->frames.len);
	map_new_nodes(map, dictionary);
}

static inline uint32_t map_frame(struct loader *loader, const struct trace_dictionary *dictionary,
				 uint32_t frame)
{
	uint32_t *id = &loader->segment.frames.items[frame];
	if (*id == NO_ID) {
		const struct trace_frame *from = &dictionary->frames.items[frame];
		*id = add_frame(loader, loader->segment.functions.items[from->function],
				from->offset);
	}
	return *id;
}

// Most nodes have one child, so the first is kept with its parent and out of the index.
static uint32_t add_node(struct loader *loader, struct profile_node node)
{
	struct profile *profile = loader->profile;
	vec_pad_ids(&loader->first_children, profile->nodes.len);
	uint32_t *first = &loader->first_children.items[node.parent];
	if (*first == NO_ID) {
		*first = (uint32_t)profile->nodes.len;
		vec_push(&profile->nodes, node);
	}
	if (profile->nodes.items[*first].frame == node.frame)
		return *first;
	return vec_intern_some(&profile->nodes, &loader->node_index, &loader->indexed_nodes, &node,
			       frame);
}

static uint32_t map_callers(struct loader *loader, const struct trace_dictionary *dictionary,
			    uint32_t callers)
{
	struct profile *profile = loader->profile;
	struct segment_node *nodes = loader->segment.nodes.items;
	if (nodes[callers].id != NO_ID)
		return nodes[callers].id;

	// A node that is too deep is cut anew for each stack, and is no ancestor of one that is
	// not.
	size_t most = (loader->options->max_stack ?: MAX_STACK_FRAMES) - 1;
	bool cut = nodes[callers].depth > most;
	uint32_t at = callers;
	loader->path.len = 0;
	for (; cut ? loader->path.len < most : nodes[at].id == NO_ID;
	     at = dictionary->nodes.items[at].parent)
		vec_push(&loader->path, at);

	uint32_t mapped = cut ? STACK_TOO_DEEP : nodes[at].id;
	enum stack_end end = profile->nodes.items[mapped].end;
	while (loader->path.len) {
		at = loader->path.items[--loader->path.len];
		struct profile_node node = {
			mapped, map_frame(loader, dictionary, dictionary->nodes.items[at].frame),
			end};
		mapped = add_node(loader, node);
		if (!cut)
			nodes[at].id = mapped;
	}
	return nodes[callers].id = mapped;
}

static inline bool same_tally(const struct tally *a, struct tally b)
{
	return a->frame == b.frame && a->thread == b.thread && a->callers == b.callers &&
	       a->cpu == b.cpu && a->detail == b.detail;
}

// Not vec_intern(): reading a fresh key back from memory in wider words stalls the CPU for longer
// than all else that a sample takes.
static inline uint32_t hash_tally(struct tally key)
{
	uint64_t words[] = {(uint64_t)key.thread << 32 | key.frame,
			    ((uint64_t)key.callers << 32 | key.detail) + ((uint64_t)key.cpu << 48)};
	return hash_bytes(words, sizeof(words));
}

static inline uint32_t find_tally(struct tallies *tallies, struct hash_index *index,
				  struct tally key, uint32_t hash)
{
	hash_index_reserve(index, tallies->len);
	vec_reserve(tallies, 1);
	struct hash_slot *slot =
		hash_index_probe(index, hash, same_tally(&tallies->items[id], key));
	if (!slot->entry) {
		tallies->items[tallies->len++] = key;
		*slot = (struct hash_slot){hash, (uint32_t)tallies->len};
	}
	return slot->entry - 1;
}

static void add_branches(struct loader *loader, const struct trace_block *block,
			 const struct trace_sample *sample, uint32_t event, struct tally key)
{
	struct profile *profile = loader->profile;
	for (size_t i = 0; i < sample->branch_count; i++) {
		const struct trace_branch *branch = &block->branches[sample->first_branch + i];
		key.frame = map_frame(loader, block->dictionary, branch->from);
		key.detail = map_frame(loader, block->dictionary, branch->to);
		struct tallies *branches = &profile->events.items[event].branches;
		uint32_t tally = find_tally(branches, &loader->events.items[event].branch_index,
					    key, hash_tally(key));
		weight_add(&branches->items[tally].weight, (struct weight){1, 1});
		if (loader->needs & NEED_SAMPLES)
			vec_push(&profile->branches, (struct trace_branch){key.frame, key.detail});
	}
}

// A sample on its way to its tally.
struct arrival {
	const struct trace_sample *sample;
	uint32_t event, hash;
	uint32_t thread, frame, callers, cpu, detail;
};

// False if the sample is left out.
static inline bool admit(struct loader *loader, const struct trace_block *block,
			 const struct trace_sample *sample, struct arrival *ret)
{
	const struct cpu_list *cpus = &loader->options->filter.cpus;
	if (cpus->len && !cpu_list_has(cpus, sample->cpu)) {
		loader->has_cpus |= sample->cpu != UNKNOWN_CPU;
		return false;
	}
	loader->cpu_matched = true;
	uint32_t id = loader->trace->events[sample->event];
	struct profile_event *event = &loader->profile->events.items[id];
	if (event->about.most_shown &&
	    loader->events.items[id].taken++ >= event->about.most_shown) {
		event->over_limit++;
		return false;
	}
	weight_add(&event->unfiltered, (struct weight){1, sample->period});
	uint32_t thread = loader->segment.threads.items[sample->thread];
	if (thread == NO_ID)
		return false;

	uint64_t *last_ns = &loader->profile->threads.items[thread].last_sample_ns;
	*last_ns = MAX(*last_ns, sample->time_ns);
	unsigned needs = loader->needs;
	uint32_t frame = map_frame(loader, block->dictionary, sample->frame);
	uint32_t callers = needs & NEED_STACKS
				   ? map_callers(loader, block->dictionary, sample->callers)
				   : loader->segment.nodes.items[sample->callers].end;
	uint32_t cpu = needs & NEED_CPUS ? sample->cpu : UNKNOWN_CPU;
	uint32_t detail = needs & NEED_TEXT && sample->text
				  ? string_pool_intern(&loader->profile->strings, sample->text)
				  : NO_ID;
	*ret = (struct arrival){
		sample, id,    hash_tally((struct tally){thread, frame, callers, cpu, detail, {}}),
		thread, frame, callers,
		cpu,	detail};
	return true;
}

static inline const struct hash_slot *first_slot(const struct loader *loader,
						 const struct arrival *arrival)
{
	static const struct hash_slot none;
	const struct hash_index *index = &loader->events.items[arrival->event].tally_index;
	return index->slots ? &index->slots[arrival->hash & index->mask] : &none;
}

// Gives its tally.
static inline uint32_t add_sample(struct loader *loader, const struct trace_block *block,
				  const struct arrival *arrival)
{
	struct profile *profile = loader->profile;
	const struct trace_sample *sample = arrival->sample;
	struct profile_event *event = &profile->events.items[arrival->event];
	struct tally key = {arrival->thread, arrival->frame,  arrival->callers,
			    arrival->cpu,    arrival->detail, {}};
	uint32_t tally =
		find_tally(&event->tallies, &loader->events.items[arrival->event].tally_index, key,
			   arrival->hash);
	weight_add(&event->tallies.items[tally].weight, (struct weight){1, sample->period});
	uint32_t first_branch = (uint32_t)profile->branches.len;
	if (loader->needs & NEED_BRANCHES)
		add_branches(loader, block, sample, arrival->event, key);
	if (loader->needs & NEED_SAMPLES && event->selected)
		vec_push(&profile->samples,
			 (struct profile_sample){sample->time_ns, sample->period, tally,
						 (uint16_t)arrival->event, sample->cpu,
						 first_branch,
						 (uint32_t)profile->branches.len - first_branch});
	return tally;
}

// The tallies outgrow the CPU's cache, so a batch's slots and then its tallies are fetched
// together.
static void add_batch(struct loader *loader, const struct trace_block *block,
		      const struct trace_sample *samples, size_t count)
{
	struct arrival arrivals[BATCH_SAMPLES], *end = arrivals;
	for (size_t i = 0; i < count; i++) {
		if (admit(loader, block, &samples[i], end))
			__builtin_prefetch(first_slot(loader, end++));
	}
	for (const struct arrival *arrival = arrivals; arrival < end; arrival++) {
		uint32_t entry = first_slot(loader, arrival)->entry;
		if (!entry)
			continue;
		const struct tally *tally =
			&loader->profile->events.items[arrival->event].tallies.items[entry - 1];
		__builtin_prefetch(tally);
		__builtin_prefetch(&tally->weight.period);
	}
	for (const struct arrival *arrival = arrivals; arrival < end; arrival++)
		add_sample(loader, block, arrival);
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
		struct pending_weight *pending = &lane->frames.items[sample->frame];
		bool whole = nodes[sample->callers].end == STACK_WHOLE;
		struct arrival arrival;
		last_ns = MAX(last_ns, sample->time_ns);
		if (whole && pending->samples && pending->samples != UINT32_MAX) {
			pending->samples++;
			pending->period += sample->period;
		} else if (admit(loader, block, sample, &arrival)) {
			uint32_t tally = add_sample(loader, block, &arrival);
			if (whole && !pending->samples)
				*pending = (struct pending_weight){tally, 1, 0};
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
	map_new_entries(loader, block);
	loader->time_matched |= block->sample_count > 0;
	for (size_t done = 0, count; done < block->sample_count; done += count) {
		const struct trace_sample *next = block->samples + done;
		struct lane *lane = find_lane(loader, next);
		count = block->sample_count - done;
		if (lane)
			count = add_to_lane(loader, block, lane, next, count);
		else
			add_batch(loader, block, next, count = MIN(count, BATCH_SAMPLES));
	}
	losses_add(&loader->trace->losses, &block->losses);
	if (options->progress)
		options->progress(options->progress_context, block->bytes_read, block->bytes_total);
}

// Renames the frame in place, so that code which later takes its address gets a frame of its own.
static void take_late_name(void *context, const struct late_name *name)
{
	struct loader *loader = context;
	struct profile_frame *frames = loader->profile->frames.items;
	uint32_t file = add_file(loader, &name->file);
	struct profile_frame unnamed = {name->offset,
					.function = loader_add_function(loader, file, 0, "")};
	uint32_t frame =
		vec_find(&loader->profile->frames, &loader->frame_index, &unnamed, function);
	if (frame != NO_ID)
		frames[frame].function = loader_add_function(loader, file, name->function.start,
							     name->function.symbol);
}

struct error *loader_read(struct loader *loader, struct profile_trace *trace)
{
	const struct time_range *range = &loader->options->filter.time;
	if (time_range_is_relative(range))
		TRY(trace_reader_measure(trace->reader));
	uint64_t from_ns, to_ns;
	time_range_resolve(range, trace->state->first_ns, trace->state->last_ns, &from_ns, &to_ns);
	loader->trace = trace;
	struct error *error =
		trace_reader_read(trace->reader, from_ns, to_ns,
				  &(struct trace_visitor){take_block, take_late_name, loader});
	empty_lanes(loader);
	return error;
}
