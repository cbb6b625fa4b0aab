#include "mmap/trace/decoder.h"

#include "base/clock.h"
#include "base/string_pool.h"
#include "mmap/trace/columns.h"
#include "mmap/trace/metadata.h"

// Samples go out in parts that stay in the CPU's cache until the visitor has seen them.
#define PART_SAMPLES 512

// Ids by rank, in the decoder's `ranks`. Its room there is the next power of two.
struct rank_list {
	uint32_t start, len;
};

struct function_sites {
	struct rank_list frames[ROLES];
	uint64_t start; // As stored: a piece of unnamed code has one too.
};

// What a step from a node needs, without a look at its frame.
struct node_context {
	uint32_t caller; // A position in `callees`.
	uint32_t depth;
};

struct decoder {
	struct trace_dictionary dictionary;
	struct string_pool strings;
	size_t text_size;
	VEC(struct function_sites) sites;  // By function.
	VEC(struct rank_list) callees;	   // The root's, then by frame.
	VEC(struct node_context) contexts; // By node.
	VEC(uint32_t) ranks;
	size_t call_count;
	uint32_t unused_function;

	size_t event_count;
	struct event_history *events;
	struct trace_sample previous;
	uint32_t recent_nodes[RECENT_NODES];
	uint32_t node_uses; // The newest of those is at this position, modulo their number.

	struct courier *courier;
	struct cursor planes[PLANES];
	bool failed;
	struct trace_sample samples[PART_SAMPLES];
	uint8_t flags[PART_SAMPLES];
	VEC(struct trace_branch) branches;
};

struct decoder *decoder_new(size_t event_count)
{
	struct decoder *decoder = NEW(struct decoder);
	decoder->event_count = event_count;
	decoder->events = mem_alloc(event_count + 1, sizeof(*decoder->events));
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	free(decoder->dictionary.threads.items);
	free(decoder->dictionary.files.items);
	free(decoder->dictionary.functions.items);
	free(decoder->dictionary.frames.items);
	free(decoder->dictionary.nodes.items);
	string_pool_free(&decoder->strings);
	free(decoder->sites.items);
	free(decoder->callees.items);
	free(decoder->contexts.items);
	free(decoder->ranks.items);
	free(decoder->events);
	free(decoder->branches.items);
	free(decoder);
}

void decoder_restart(struct decoder *decoder)
{
	struct trace_dictionary *dictionary = &decoder->dictionary;
	dictionary->threads.len = dictionary->files.len = dictionary->functions.len = 0;
	dictionary->frames.len = dictionary->nodes.len = 0;
	decoder->sites.len = decoder->callees.len = decoder->contexts.len = decoder->ranks.len = 0;
	string_pool_free(&decoder->strings);
	decoder->text_size = decoder->call_count = decoder->unused_function = 0;
	memset(decoder->events, 0, decoder->event_count * sizeof(*decoder->events));
	decoder->previous = (struct trace_sample){.frame = NO_ID};
	memset(decoder->recent_nodes, 0, sizeof(decoder->recent_nodes));
	decoder->failed = false;

	vec_push(&decoder->callees, (struct rank_list){});
	for (uint32_t root = 0; root < STACK_ENDS; root++) {
		vec_push(&dictionary->nodes, (struct trace_node){root, NO_ID});
		vec_push(&decoder->contexts, (struct node_context){});
	}
}

// Marks the block as bad unless the condition holds, and gives the condition.
static inline bool require(struct decoder *decoder, bool condition)
{
	if (__builtin_expect(!condition, 0))
		decoder->failed = true;
	return condition;
}

static uint64_t take_rest(struct cursor *planes, uint64_t first, uint64_t second)
{
	return (first & 0x7f) | (second & 0x7f) << 7 |
	       (second < 0x80 ? 0 : cursor_varint(&planes[2]) << 14);
}

// A column that has run out gives zeros; the planes are checked at the end of the block.
static inline __attribute__((always_inline)) uint64_t take(struct decoder *decoder, unsigned column)
{
	struct cursor *planes = &decoder->planes[first_plane(column)];
	uint64_t first = cursor_u8(&planes[0]);
	return __builtin_expect(first < 0x80, 1) ? first
						 : take_rest(planes, first, cursor_u8(&planes[1]));
}

// As take(), for a column in which no branch predictor can guess the lengths.
static inline __attribute__((always_inline)) uint64_t take_uneven(struct decoder *decoder,
								  unsigned column)
{
	struct cursor *planes = &decoder->planes[first_plane(column)];
	if (!cursor_left(&planes[1]))
		return take(decoder, column);
	uint64_t first = cursor_u8(&planes[0]), more = first >> 7, second = *planes[1].at & -more;
	planes[1].at += more;
	return second < 0x80 ? (first & 0x7f) | second << 7 : take_rest(planes, first, second);
}

static size_t numbers_left(const struct decoder *decoder, unsigned column)
{
	return cursor_left(&decoder->planes[first_plane(column)]);
}

static bool split_planes(struct decoder *decoder, struct cursor content)
{
	uint64_t count = cursor_left(&content) ? cursor_varint(&content) : 0;
	uint64_t sizes[PLANES] = {};
	for (uint64_t i = 0; i < count && !content.failed; i++) {
		uint64_t size = cursor_varint(&content);
		if (i < PLANES)
			sizes[i] = size;
	}
	for (size_t i = 0; i < PLANES; i++)
		decoder->planes[i] = cursor_split(&content, sizes[i]);
	return !content.failed;
}

static const char *keep_text(struct decoder *decoder, const char *text)
{
	decoder->text_size += strlen(text);
	return require(decoder, decoder->text_size <= MAX_SEGMENT_TEXT)
		       ? string_pool_keep(&decoder->strings, text)
		       : "";
}

static bool has_room(struct decoder *decoder, size_t entries)
{
	return require(decoder, entries < MAX_SEGMENT_ENTRIES) && !decoder->failed;
}

// The same for `count` more in a vector of the dictionary, which must not move while it is read.
#define can_add(decoder, vec, count)                        \
	({                                                  \
		if ((vec)->len + (count) > (vec)->capacity) \
			courier_settle((decoder)->courier); \
		has_room(decoder, (vec)->len + (count)-1);  \
	})

static void take_threads(struct decoder *decoder)
{
	struct cursor *in = &decoder->planes[COLUMN_THREADS];
	__auto_type threads = &decoder->dictionary.threads;
	while (cursor_left(in) && can_add(decoder, threads, 1)) {
		struct trace_thread thread = {.pid = threads->len ? vec_last(threads).pid : 0};
		thread.pid += (uint32_t)unzigzag(cursor_varint(in));
		thread.tid = thread.pid + (uint32_t)unzigzag(cursor_varint(in));
		strcpy(thread.comm, take_string(in, COMM_SIZE - 1));
		vec_push(threads, thread);
	}
}

static void take_files(struct decoder *decoder)
{
	struct cursor *in = &decoder->planes[COLUMN_FILES];
	while (cursor_left(in) && can_add(decoder, &decoder->dictionary.files, 1)) {
		struct trace_file *file = vec_extend(&decoder->dictionary.files, 1);
		*file = file_decode(in);
		file->path = keep_text(decoder, file->path);
	}
}

static void take_functions(struct decoder *decoder)
{
	__auto_type functions = &decoder->dictionary.functions;
	while (numbers_left(decoder, COLUMN_FUNCTION_FILE) && can_add(decoder, functions, 1)) {
		uint64_t file = take(decoder, COLUMN_FUNCTION_FILE);
		uint64_t start = (functions->len ? vec_last(&decoder->sites).start : 0) +
				 unzigzag(take(decoder, COLUMN_FUNCTION_START));
		const char *symbol =
			take_string(&decoder->planes[COLUMN_SYMBOLS], MAX_TRACE_SYMBOL);
		require(decoder, file < decoder->dictionary.files.len);
		vec_push(functions, (struct trace_function){(uint32_t)file, *symbol ? start : 0,
							    keep_text(decoder, symbol)});
		vec_push(&decoder->sites, (struct function_sites){.start = start});
	}
}

static void rank_list_add(struct decoder *decoder, struct rank_list *list, uint32_t id)
{
	if (!(list->len & (list->len - 1))) {
		uint32_t *room = vec_extend(&decoder->ranks, MAX(2 * list->len, 1));
		memcpy(room, decoder->ranks.items + list->start, list->len * sizeof(*room));
		list->start = (uint32_t)(room - decoder->ranks.items);
	}
	decoder->ranks.items[list->start + list->len++] = id;
}

// Ranks count from 1. This and the steps below give NO_ID if the block is bad.
static inline uint32_t rank_list_get(const struct decoder *decoder, const struct rank_list *list,
				     uint64_t rank)
{
	return rank <= list->len ? decoder->ranks.items[list->start + rank - 1] : NO_ID;
}

static uint32_t take_new_callee(struct decoder *decoder, enum frame_role role, uint32_t caller)
{
	uint64_t code = take(decoder, step_columns(role) + STEP_FUNCTION);
	uint64_t function = code ? code - 1 : decoder->unused_function;
	if (function >= decoder->sites.len || !has_room(decoder, decoder->call_count++))
		return NO_ID;
	decoder->unused_function = MAX(decoder->unused_function, (uint32_t)function + 1);
	rank_list_add(decoder, &decoder->callees.items[caller], (uint32_t)function);
	return (uint32_t)function;
}

static uint32_t take_new_frame(struct decoder *decoder, enum frame_role role, uint32_t id)
{
	uint32_t frame = (uint32_t)decoder->dictionary.frames.len;
	if (!can_add(decoder, &decoder->dictionary.frames, 1))
		return NO_ID;
	struct function_sites *sites = &decoder->sites.items[id];
	uint64_t offset = sites->start + take(decoder, step_columns(role) + STEP_OFFSET);
	vec_push(&decoder->dictionary.frames, (struct trace_frame){id, offset});
	vec_push(&decoder->callees, (struct rank_list){});
	rank_list_add(decoder, &sites->frames[role], frame);
	return frame;
}

// `caller` is the frame before plus one, or 0 at the root.
static inline __attribute__((always_inline)) uint32_t
take_step(struct decoder *decoder, enum frame_role role, uint32_t caller)
{
	uint64_t rank = take_uneven(decoder, step_columns(role) + STEP_CALLEE);
	uint32_t function = rank ? rank_list_get(decoder, &decoder->callees.items[caller], rank)
				 : take_new_callee(decoder, role, caller);
	if (function == NO_ID)
		return NO_ID;
	rank = take(decoder, step_columns(role) + STEP_SITE);
	return rank ? rank_list_get(decoder, &decoder->sites.items[function].frames[role], rank)
		    : take_new_frame(decoder, role, function);
}

static inline uint32_t take_node(struct decoder *decoder, unsigned column)
{
	uint64_t code = take_uneven(decoder, column), stored = code - RECENT_NODES;
	if (code < RECENT_NODES)
		return decoder->recent_nodes[(decoder->node_uses - code) % RECENT_NODES];
	// A reason that a later writer added still means that the stack is not whole.
	if (stored < STORED_ROOTS)
		return stored < STACK_ENDS ? (uint32_t)stored : STACK_NO_RULE;
	uint64_t node = stored - STORED_ROOTS + STACK_ENDS;
	return node < decoder->contexts.len ? (uint32_t)node : NO_ID;
}

static uint32_t take_new_nodes(struct decoder *decoder, uint32_t node, uint64_t count)
{
	__auto_type nodes = &decoder->dictionary.nodes;
	uint64_t climb = take(decoder, COLUMN_CLIMB);
	if (!climb)
		node = take_node(decoder, COLUMN_PARENT);
	if (node == NO_ID || climb > MAX_CLIMB + 1)
		return NO_ID;
	for (; climb > 1; climb--)
		node = nodes->items[node].parent;

	struct node_context context = decoder->contexts.items[node];
	if (count >= MAX_STACK_FRAMES - context.depth || !can_add(decoder, nodes, count + 1))
		return NO_ID;
	for (; count; count--) {
		uint32_t frame = take_step(decoder, ROLE_CALLER, context.caller);
		if (frame == NO_ID)
			return NO_ID;
		context = (struct node_context){frame + 1, context.depth + 1};
		vec_push(&decoder->contexts, context);
		vec_push(nodes, (struct trace_node){node, frame});
		node = (uint32_t)nodes->len - 1;
	}
	return node;
}

static bool take_changes(struct decoder *decoder, uint64_t flags, struct trace_sample *sample)
{
	uint64_t event = flags & SAMPLE_NEW_EVENT ? take(decoder, COLUMN_EVENT) : sample->event;
	uint64_t cpu = flags & SAMPLE_NEW_CPU ? take(decoder, COLUMN_CPU) : sample->cpu;
	uint64_t thread = sample->thread;
	if (flags & SAMPLE_NEW_THREAD)
		thread += unzigzag(take(decoder, COLUMN_THREAD));
	if (event >= decoder->event_count || cpu > UINT16_MAX ||
	    thread >= decoder->dictionary.threads.len)
		return false;
	struct event_history *history = &decoder->events[event];
	if (flags & SAMPLE_NEW_PERIOD)
		history->period += unzigzag(take(decoder, COLUMN_PERIOD));
	if (flags & SAMPLE_NEW_INTERVAL)
		history->interval_us = take(decoder, COLUMN_INTERVAL);
	sample->event = (uint16_t)event;
	sample->cpu = (uint16_t)cpu;
	sample->thread = (uint32_t)thread;
	sample->period = history->period;
	return true;
}

static bool take_extras(struct decoder *decoder, uint64_t flags, struct trace_sample *sample)
{
	if (flags & SAMPLE_TEXT)
		sample->text = take_string(&decoder->planes[COLUMN_TEXTS], MAX_SAMPLE_TEXT);
	uint64_t count = flags & SAMPLE_BRANCHES ? take(decoder, COLUMN_BRANCH_COUNT) : 0;
	if (count > MAX_BRANCHES)
		return false;
	sample->first_branch = (uint32_t)decoder->branches.len;
	sample->branch_count = (uint32_t)count;
	for (struct trace_branch branch = {.to = sample->frame}; count; count--) {
		branch.from = take_step(decoder, ROLE_POINT, branch.to + 1);
		if (branch.from == NO_ID)
			return false;
		branch.to = take_step(decoder, ROLE_POINT, branch.from + 1);
		if (branch.to == NO_ID)
			return false;
		vec_push(&decoder->branches, branch);
	}
	return true;
}

// All but the stacks. Two short loops keep more loads in flight than one long one.
static bool take_fields(struct decoder *decoder, size_t count)
{
	struct trace_sample *previous = &decoder->previous, *sample = decoder->samples;
	struct event_history *event = &decoder->events[previous->event];
	uint64_t time_us = previous->time_ns / NS_PER_US;
	uint8_t *flags = decoder->flags;
	for (uint8_t *end = flags + count; flags < end; flags++, sample++) {
		uint8_t now = (uint8_t)take(decoder, COLUMN_FLAGS);
		if (now) {
			if (!take_changes(decoder, now, previous))
				return false;
			event = &decoder->events[previous->event];
		}
		if (!(now & SAMPLE_REPEATS))
			time_us = expected_time_us(event, time_us) +
				  unzigzag(take(decoder, COLUMN_TIME));
		if (time_us > UINT64_MAX / NS_PER_US)
			return false;
		event->time_us = time_us;
		*flags = now;
		*sample = *previous;
		sample->time_ns = time_us * NS_PER_US;
	}
	previous->time_ns = time_us * NS_PER_US;
	return true;
}

static bool starts_with_zeros(const struct cursor *plane, size_t count)
{
	static const uint8_t zeros[PART_SAMPLES];
	return cursor_left(plane) >= count && !memcmp(plane->at, zeros, count);
}

// Passes over the samples' callers if each only keeps those of the one before, as without stacks.
static bool skip_same_callers(struct decoder *decoder, size_t count)
{
	struct cursor *growths = &decoder->planes[first_plane(COLUMN_GROWTH)];
	struct cursor *nodes = &decoder->planes[first_plane(COLUMN_NODE)];
	unsigned flags = 0;
	for (size_t i = 0; i < count; i++)
		flags |= decoder->flags[i];
	return count && !(flags & (SAMPLE_REPEATS | SAMPLE_TEXT | SAMPLE_BRANCHES)) &&
	       starts_with_zeros(growths, count) && starts_with_zeros(nodes, count) &&
	       cursor_take(growths, count) && cursor_take(nodes, count);
}

// What is then left of their stacks.
static bool take_points(struct decoder *decoder, size_t count)
{
	uint32_t node = decoder->recent_nodes[decoder->node_uses % RECENT_NODES];
	uint32_t caller = decoder->contexts.items[node].caller;
	for (size_t i = 0; i < count; i++)
		decoder->recent_nodes[++decoder->node_uses % RECENT_NODES] = node;
	for (struct trace_sample *sample = decoder->samples; sample < decoder->samples + count;
	     sample++) {
		sample->callers = node;
		if ((sample->frame = take_step(decoder, ROLE_POINT, caller)) == NO_ID)
			return false;
	}
	decoder->previous.callers = node;
	decoder->previous.frame = decoder->samples[count - 1].frame;
	return true;
}

static bool take_stacks(struct decoder *decoder, size_t count)
{
	if (skip_same_callers(decoder, count))
		return take_points(decoder, count);
	uint32_t node = decoder->previous.callers, frame = decoder->previous.frame;
	struct trace_sample *sample = decoder->samples;
	const uint8_t *flags = decoder->flags;
	for (const uint8_t *end = flags + count; flags < end; flags++, sample++) {
		if (!(*flags & SAMPLE_REPEATS)) {
			uint64_t growth = take(decoder, COLUMN_GROWTH);
			node = growth ? take_new_nodes(decoder, node, growth)
				      : take_node(decoder, COLUMN_NODE);
			if (node == NO_ID)
				return false;
			decoder->recent_nodes[++decoder->node_uses % RECENT_NODES] = node;
			frame = take_step(decoder, ROLE_POINT,
					  decoder->contexts.items[node].caller);
		}
		sample->callers = node;
		sample->frame = frame;
		if (frame == NO_ID || (*flags & (SAMPLE_TEXT | SAMPLE_BRANCHES) &&
				       !take_extras(decoder, *flags, sample)))
			return false;
	}
	decoder->previous.callers = node;
	decoder->previous.frame = frame;
	return true;
}

static bool is_wait(const struct trace_dictionary *dictionary, const struct trace_sample *sample)
{
	uint32_t function = dictionary->frames.items[sample->frame].function;
	return dictionary->files.items[dictionary->functions.items[function].file].kind ==
	       CODE_OFF_CPU;
}

// False if no part of it is in the range.
static bool trim_wait(struct trace_sample *wait, uint64_t from_ns, uint64_t to_ns)
{
	uint64_t since_ns = MAX(wait->time_ns - MIN(wait->period, wait->time_ns), from_ns);
	wait->time_ns = MIN(wait->time_ns, to_ns);
	wait->period = wait->time_ns - since_ns;
	return since_ns < wait->time_ns;
}

// Gives the number of samples left.
static size_t keep_range(struct decoder *decoder, size_t count, uint64_t from_ns, uint64_t to_ns)
{
	if (!from_ns && to_ns == UINT64_MAX)
		return count;
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		struct trace_sample sample = decoder->samples[i];
		if (is_wait(&decoder->dictionary, &sample)
			    ? trim_wait(&sample, from_ns, to_ns)
			    : sample.time_ns >= from_ns && sample.time_ns <= to_ns)
			decoder->samples[kept++] = sample;
	}
	return kept;
}

static bool take_part(struct decoder *decoder, size_t count)
{
	decoder->branches.len = 0;
	if (!take_fields(decoder, count) || !take_stacks(decoder, count))
		return false;
	for (size_t i = 0; i < PLANES; i++)
		require(decoder, !decoder->planes[i].failed);
	return !decoder->failed;
}

static struct trace_losses take_losses(struct cursor *in)
{
	struct trace_losses losses = {};
	if (cursor_left(in)) {
		losses.samples = cursor_varint(in);
		losses.process_records = cursor_varint(in);
		losses.throttles = cursor_varint(in);
		losses.throttled_ns = cursor_varint(in);
	}
	return losses;
}

bool decoder_decode(struct decoder *decoder, struct cursor content, const struct delivery *delivery)
{
	if (!split_planes(decoder, content))
		return false;
	decoder->courier = delivery->courier;
	bool has_texts = cursor_left(&decoder->planes[COLUMN_TEXTS]);
	struct trace_block block = delivery->first;
	block.dictionary = &decoder->dictionary;
	block.samples = decoder->samples;
	if (delivery->with_losses)
		block.losses = take_losses(&decoder->planes[COLUMN_LOSSES]);
	take_threads(decoder);
	take_files(decoder);
	take_functions(decoder);
	size_t left = numbers_left(decoder, COLUMN_FLAGS);
	if (decoder->failed || left > MAX_BLOCK_SAMPLES ||
	    (left && (!decoder->event_count || !decoder->dictionary.threads.len)))
		return false;
	do {
		size_t count = MIN(left, PART_SAMPLES);
		left -= count;
		if (!take_part(decoder, count))
			return false;
		block.sample_count = keep_range(decoder, count, delivery->from_ns, delivery->to_ns);
		block.branches = decoder->branches.items;
		courier_send(decoder->courier, &block, decoder->branches.len);
		if (has_texts)
			courier_settle(decoder->courier);
		block.starts_segment = false;
		block.losses = (struct trace_losses){};
	} while (left);
	return true;
}
