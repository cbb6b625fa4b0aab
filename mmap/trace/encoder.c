#include "mmap/trace/encoder.h"

#include "base/clock.h"
#include "base/string_pool.h"
#include "base/tree.h"
#include "mmap/trace/columns.h"
#include "mmap/trace/metadata.h"

// What an entry takes in its array and its hash index, both partly empty.
#define NODE_COST 36
#define CALL_COST 40
#define ENTRY_COST 96

// Code without names is cut into pieces of this size, which predict calls as functions do.
#define UNNAMED_PIECE 4096
#define PREFETCHED_PLACES 12

struct place {
	uint64_t offset;
	uint32_t file_serial, role;
};

struct function_key {
	uint64_t start;
	uint32_t file, symbol;
};

struct function {
	uint32_t sites[ROLES]; // How many of its frames have been written.
};

struct pair {
	uint32_t from, to;
};

// Frames are numbered from 1; frame 0 stands for the root, which calls the outermost function.
struct frame {
	struct place place;
	uint32_t function;
	uint32_t site;	  // Its rank in the function, from 1; 0 until it has been written.
	uint32_t callees; // How many functions have been seen after it.
	// The frame that it last came after and its function's rank there, to save a lookup.
	uint32_t last_caller, last_rank;
	uint32_t edition; // In JIT code: that of its file's names when it was last named.
};

DEFINE_SET(thread_set, struct trace_thread)
DEFINE_SET(serial_set, uint32_t)
DEFINE_TABLE(function_table, struct function_key, struct function)
DEFINE_TABLE(call_table, struct pair, uint32_t) // A frame and a function, to a rank.

struct node {
	uint32_t parent, frame;
	uint32_t last_use;
};

// A caller of the previous sample. The next one mostly shares the outer ones.
struct level {
	struct raw_frame raw;
	uint32_t frame, node;
};

struct previous_sample {
	uint64_t time_us;
	uint32_t event, cpu, thread, root, node, frame;
	size_t depth;
};

struct encoder {
	const struct trace_info *info;
	struct encoder_hooks hooks;
	struct encoder_load load;
	struct buffer planes[PLANES];

	struct thread_set threads;
	struct serial_set files;
	struct string_pool symbols;
	struct function_table functions;
	uint32_t unused_function; // The one after the highest that a step has used.
	VEC(struct frame) frames;
	struct hash_index frame_index; // From a place to its latest frame.
	struct call_table calls;
	VEC(struct node) nodes; // The roots come first.
	struct tree_index node_index;
	uint32_t node_uses; // How many stacks have been written.

	struct event_history *events;
	struct previous_sample previous;
	VEC(struct level) levels; // Outermost first.
	VEC(uint32_t) branch_frames;
	const struct code_file *jit_file; // Of the sample at hand, once a frame has shown it.
	uint32_t jit_edition;
};

struct encoder *encoder_new(const struct trace_info *info, struct encoder_hooks hooks)
{
	struct encoder *encoder = NEW(struct encoder);
	encoder->info = info;
	encoder->hooks = hooks;
	encoder->events = mem_alloc(info->event_count + 1, sizeof(*encoder->events));
	encoder_restart(encoder);
	return encoder;
}

// Frees and does not just clear: each table would else keep the size of its fullest segment.
static void free_dictionary(struct encoder *encoder)
{
	thread_set_free(&encoder->threads);
	serial_set_free(&encoder->files);
	string_pool_free(&encoder->symbols);
	function_table_free(&encoder->functions);
	vec_free(&encoder->frames);
	free(TAKE_AS(encoder->frame_index, (struct hash_index){}).slots);
	call_table_free(&encoder->calls);
	vec_free(&encoder->nodes);
	tree_index_free(&encoder->node_index);
	encoder->node_index = (struct tree_index){};
}

void encoder_free(struct encoder *encoder)
{
	if (!encoder)
		return;
	free_dictionary(encoder);
	for (size_t i = 0; i < PLANES; i++)
		buffer_free(&encoder->planes[i]);
	free(encoder->events);
	free(encoder->levels.items);
	free(encoder->branch_frames.items);
	free(encoder);
}

void encoder_restart(struct encoder *encoder)
{
	free_dictionary(encoder);
	vec_push(&encoder->frames, (struct frame){});
	hash_index_grow(&encoder->frame_index);
	for (int root = 0; root < STORED_ROOTS; root++)
		vec_push(&encoder->nodes, (struct node){.parent = NO_ID});
	memset(encoder->events, 0, encoder->info->event_count * sizeof(*encoder->events));
	encoder->previous = (struct previous_sample){};
	encoder->unused_function = 0;
	encoder->load.dictionary_bytes = 0;
}

void encoder_forget_files(struct encoder *encoder)
{
	for (size_t i = 0; i < encoder->previous.depth; i++)
		encoder->levels.items[i].raw.file = NULL;
}

const struct encoder_load *encoder_load(const struct encoder *encoder)
{
	return &encoder->load;
}

static void put_long(struct encoder *encoder, struct buffer *planes, uint64_t number)
{
	for (unsigned i = 0; number; i++, number >>= 7) {
		buffer_add_char(&planes[MIN(i, NUMBER_PLANES - 1)],
				(char)(number < 0x80 ? number : number | 0x80));
		encoder->load.block_bytes++;
	}
}

static inline void put(struct encoder *encoder, unsigned column, uint64_t number)
{
	struct buffer *planes = &encoder->planes[first_plane(column)];
	if (number >= 0x80) {
		put_long(encoder, planes, number);
		return;
	}
	buffer_add_char(planes, (char)number);
	encoder->load.block_bytes++;
}

// Accounts for a dictionary entry that took the column from `before` to its present size.
static void count_entry(struct encoder *encoder, enum byte_column column, size_t before)
{
	size_t size = encoder->planes[column].len - before;
	encoder->load.block_bytes += size;
	encoder->load.dictionary_bytes += ENTRY_COST + size;
}

static uint32_t intern_file(struct encoder *encoder, const struct code_file *file)
{
	size_t known = encoder->files.len, before = encoder->planes[COLUMN_FILES].len;
	uint32_t id = serial_set_intern(&encoder->files, file->serial);
	if (id == known) {
		file_encode(file, &encoder->planes[COLUMN_FILES]);
		count_entry(encoder, COLUMN_FILES, before);
	}
	return id;
}

static uint32_t intern_function(struct encoder *encoder, const struct code_file *file,
				const struct function_name *name)
{
	struct function_key key = {name->start, intern_file(encoder, file),
				   string_pool_intern(&encoder->symbols, name->symbol)};
	size_t known = encoder->functions.len, before = encoder->planes[COLUMN_SYMBOLS].len;
	uint32_t id = function_table_intern(&encoder->functions, key);
	if (id == known) {
		uint64_t previous = id ? encoder->functions.items[id - 1].key.start : 0;
		put(encoder, COLUMN_FUNCTION_FILE, key.file);
		put(encoder, COLUMN_FUNCTION_START, zigzag(key.start - previous));
		add_string(&encoder->planes[COLUMN_SYMBOLS], name->symbol, MAX_TRACE_SYMBOL);
		count_entry(encoder, COLUMN_SYMBOLS, before);
	}
	return id;
}

static bool frame_has_name(const struct encoder *encoder, uint32_t frame,
			   const struct function_name *name)
{
	const struct function_key *key =
		&encoder->functions.items[encoder->frames.items[frame].function].key;
	return key->start == name->start &&
	       !strcmp(string_pool_get(&encoder->symbols, key->symbol), name->symbol);
}

static inline uint32_t jit_edition(struct encoder *encoder, const struct raw_sample *sample,
				   struct code_file *file)
{
	if (TAKE_AS(encoder->jit_file, file) != file)
		encoder->jit_edition =
			encoder->hooks.edition(encoder->hooks.context, file, sample->time_ns);
	return encoder->jit_edition;
}

// A runtime may put another function at the same address.
static inline bool name_holds(struct encoder *encoder, const struct raw_sample *sample,
			      struct code_file *file, uint32_t frame)
{
	if (file->kind != CODE_JIT)
		return true;
	uint32_t edition = jit_edition(encoder, sample, file);
	return edition && edition == encoder->frames.items[frame].edition;
}

static inline struct place place_of(const struct raw_frame *raw, enum frame_role role)
{
	return (struct place){raw->offset, raw->file->serial, role};
}

static inline uint32_t hash_place(struct place place)
{
	uint64_t words[] = {place.offset, (uint64_t)place.file_serial << 32 | place.role};
	return hash_bytes(words, sizeof(words));
}

static inline bool is_at(const struct frame *frame, struct place place)
{
	return frame->place.offset == place.offset &&
	       frame->place.file_serial == place.file_serial && frame->place.role == place.role;
}

// `slot` has the frame that the place was last time, if any.
static uint32_t name_place(struct encoder *encoder, const struct raw_sample *sample,
			   const struct raw_frame *raw, enum frame_role role,
			   struct hash_slot *slot)
{
	uint32_t edition =
		raw->file->kind == CODE_JIT ? jit_edition(encoder, sample, raw->file) : 0;
	struct function_name name;
	if (!encoder->hooks.name(encoder->hooks.context, raw, sample->time_ns,
				 raw == sample->frames, &name))
		name = (struct function_name){"", raw->offset - raw->offset % UNNAMED_PIECE};
	if (slot->entry && frame_has_name(encoder, slot->entry - 1, &name)) {
		encoder->frames.items[slot->entry - 1].edition = edition;
		return slot->entry - 1;
	}
	struct place place = place_of(raw, role);
	vec_push(&encoder->frames,
		 (struct frame){place, .function = intern_function(encoder, raw->file, &name),
				.last_caller = NO_ID, .edition = edition});
	*slot = (struct hash_slot){hash_place(place), (uint32_t)encoder->frames.len};
	hash_index_reserve(&encoder->frame_index, encoder->frames.len);
	encoder->load.dictionary_bytes += ENTRY_COST;
	return (uint32_t)encoder->frames.len - 1;
}

static inline uint32_t intern_frame(struct encoder *encoder, const struct raw_sample *sample,
				    const struct raw_frame *raw, enum frame_role role)
{
	struct place place = place_of(raw, role);
	uint32_t hash = hash_place(place);
	struct hash_slot *slot = hash_index_probe(&encoder->frame_index, hash,
						  is_at(&encoder->frames.items[id], place));
	return slot->entry && name_holds(encoder, sample, raw->file, slot->entry - 1)
		       ? slot->entry - 1
		       : name_place(encoder, sample, raw, role, slot);
}

// In two rounds, as a lookup has two steps.
void encoder_expect(const struct encoder *encoder, const struct raw_sample *const *samples,
		    size_t count)
{
	uint32_t hashes[MOST_EXPECTED * PREFETCHED_PLACES], *end = hashes;
	for (size_t i = 0; i < count; i++) {
		for (size_t at = 0; at < MIN(samples[i]->frame_count, PREFETCHED_PLACES); at++) {
			*end = hash_place(
				place_of(&samples[i]->frames[at], at ? ROLE_CALLER : ROLE_POINT));
			__builtin_prefetch(hash_index_first_slot(&encoder->frame_index, *end++));
		}
	}
	for (const uint32_t *hash = hashes; hash < end; hash++) {
		uint32_t entry = hash_index_probe(&encoder->frame_index, *hash, id != NO_ID)->entry;
		const struct frame *frame = &encoder->frames.items[MAX(entry, 1) - 1];
		__builtin_prefetch(frame);
		__builtin_prefetch(&frame->edition);
	}
}

// Where a sample's callers lie in the tree.
struct descent {
	size_t depth;
	size_t shared; // Levels that the previous sample had too.
	size_t known;  // Levels whose nodes were there already.
};

static uint32_t node_at(const struct encoder *encoder, uint32_t root, size_t depth)
{
	return depth ? encoder->levels.items[depth - 1].node : root;
}

static inline uint32_t intern_node(struct encoder *encoder, uint32_t parent, uint32_t frame)
{
	uint32_t id = tree_child(&encoder->node_index, &encoder->nodes, parent, frame);
	if (id == encoder->nodes.len)
		vec_push(&encoder->nodes, (struct node){parent, frame, 0});
	return id;
}

// Leaves the sample's callers in `levels`, adding the nodes that are missing.
static struct descent intern_callers(struct encoder *encoder, const struct raw_sample *sample,
				     uint32_t root, size_t depth)
{
	size_t comparable = root == encoder->previous.root ? encoder->previous.depth : 0;
	size_t old_nodes = encoder->nodes.len, shared = 0;
	vec_reserve(&encoder->levels, depth);
	struct level *levels = encoder->levels.items;
	for (size_t i = 0; i < depth; i++) {
		const struct raw_frame *raw = &sample->frames[depth - i];
		bool sharing = shared == i && i < comparable;
		if (sharing && raw->offset == levels[i].raw.offset &&
		    raw->file == levels[i].raw.file &&
		    name_holds(encoder, sample, raw->file, levels[i].frame)) {
			shared++;
			continue;
		}
		uint32_t frame = intern_frame(encoder, sample, raw, ROLE_CALLER);
		shared += sharing && frame == levels[i].frame;
		levels[i].raw = *raw;
		levels[i].frame = frame;
	}
	for (size_t i = shared; i < depth; i++)
		levels[i].node = intern_node(encoder, node_at(encoder, root, i), levels[i].frame);
	size_t added = encoder->nodes.len - old_nodes;
	encoder->load.dictionary_bytes += added * NODE_COST;
	return (struct descent){depth, shared, depth - added};
}

static void put_callee(struct encoder *encoder, unsigned columns, uint32_t caller,
		       struct frame *frame)
{
	bool added;
	struct pair call = {caller, frame->function};
	uint32_t *rank = &call_table_add(&encoder->calls, call, &added)->value;
	put(encoder, columns + STEP_CALLEE, *rank);
	if (added) {
		*rank = ++encoder->frames.items[caller].callees;
		put(encoder, columns + STEP_FUNCTION,
		    frame->function == encoder->unused_function ? 0 : frame->function + 1);
		encoder->unused_function = MAX(encoder->unused_function, frame->function + 1);
		encoder->load.dictionary_bytes += CALL_COST;
	}
	frame->last_caller = caller;
	frame->last_rank = *rank;
}

static void put_new_site(struct encoder *encoder, enum frame_role role, struct frame *frame)
{
	struct function_table_entry *function = &encoder->functions.items[frame->function];
	put(encoder, step_columns(role) + STEP_OFFSET, frame->place.offset - function->key.start);
	frame->site = ++function->value.sites[role];
}

static inline void put_step(struct encoder *encoder, enum frame_role role, uint32_t caller,
			    uint32_t id)
{
	unsigned columns = step_columns(role);
	struct frame *frame = &encoder->frames.items[id];
	if (frame->last_caller == caller)
		put(encoder, columns + STEP_CALLEE, frame->last_rank);
	else
		put_callee(encoder, columns, caller, frame);
	put(encoder, columns + STEP_SITE, frame->site);
	if (!frame->site)
		put_new_site(encoder, role, frame);
}

static void put_node(struct encoder *encoder, unsigned column, uint32_t node)
{
	uint32_t used = encoder->nodes.items[node].last_use;
	uint32_t age = encoder->node_uses - used;
	if (node == encoder->previous.node)
		put(encoder, column, 0);
	else
		put(encoder, column, used && age < RECENT_NODES ? age : RECENT_NODES + node);
}

static void put_stack(struct encoder *encoder, const struct previous_sample *now,
		      const struct descent *descent)
{
	const struct previous_sample *previous = &encoder->previous;
	const struct level *levels = encoder->levels.items;
	size_t known = descent->known, climb = previous->depth - descent->shared;
	put(encoder, COLUMN_GROWTH, descent->depth - known);
	if (known == descent->depth) {
		put_node(encoder, COLUMN_NODE, now->node);
	} else if (known == descent->shared && now->root == previous->root && climb <= MAX_CLIMB) {
		put(encoder, COLUMN_CLIMB, climb + 1);
	} else {
		put(encoder, COLUMN_CLIMB, 0);
		put_node(encoder, COLUMN_PARENT, node_at(encoder, now->root, known));
	}
	encoder->node_uses++;
	if (now->node >= STORED_ROOTS)
		encoder->nodes.items[now->node].last_use = encoder->node_uses;
	uint32_t caller = known ? levels[known - 1].frame : 0;
	for (size_t i = known; i < descent->depth; i++) {
		put_step(encoder, ROLE_CALLER, caller, levels[i].frame);
		caller = levels[i].frame;
	}
	put_step(encoder, ROLE_POINT, caller, now->frame);
}

static uint32_t intern_thread(struct encoder *encoder, const struct trace_thread *thread)
{
	size_t known = encoder->threads.len;
	uint32_t previous = encoder->previous.thread;
	if (known && !memcmp(&encoder->threads.items[previous].key, thread, sizeof(*thread)))
		return previous;
	uint32_t id = thread_set_intern(&encoder->threads, *thread);
	if (id == known) {
		struct buffer *out = &encoder->planes[COLUMN_THREADS];
		size_t before = out->len;
		uint64_t last_pid = id ? encoder->threads.items[id - 1].key.pid : 0;
		buffer_add_varint(out, zigzag(thread->pid - last_pid));
		buffer_add_varint(out, zigzag((uint64_t)thread->tid - thread->pid));
		add_string(out, thread->comm, COMM_SIZE - 1);
		count_entry(encoder, COLUMN_THREADS, before);
	}
	return id;
}

static uint64_t usual_interval_us(const struct trace_event *event)
{
	return event->flags & EVENT_UNTIMED ? 0 : event_interval_ns(event) / NS_PER_US;
}

// Writes how the sample's event, CPU, thread and period differ from before, and gives the flags.
static unsigned put_changes(struct encoder *encoder, const struct previous_sample *now,
			    uint64_t period)
{
	const struct previous_sample *previous = &encoder->previous;
	struct event_history *event = &encoder->events[now->event];
	unsigned flags = 0;
	if (now->event != previous->event) {
		flags |= SAMPLE_NEW_EVENT;
		put(encoder, COLUMN_EVENT, now->event);
	}
	if (now->cpu != previous->cpu) {
		flags |= SAMPLE_NEW_CPU;
		put(encoder, COLUMN_CPU, now->cpu);
	}
	if (now->thread != previous->thread) {
		flags |= SAMPLE_NEW_THREAD;
		put(encoder, COLUMN_THREAD, zigzag((uint64_t)now->thread - previous->thread));
	}
	if (period != event->period) {
		flags |= SAMPLE_NEW_PERIOD;
		put(encoder, COLUMN_PERIOD, zigzag(period - event->period));
		event->period = period;
	}
	if (!event->time_us && !event->interval_us) {
		event->interval_us = usual_interval_us(&encoder->info->events[now->event]);
		if (event->interval_us) {
			flags |= SAMPLE_NEW_INTERVAL;
			put(encoder, COLUMN_INTERVAL, event->interval_us);
		}
	}
	return flags;
}

static unsigned put_extras(struct encoder *encoder, const char *text, uint32_t frame)
{
	if (text) {
		add_string(&encoder->planes[COLUMN_TEXTS], text, MAX_SAMPLE_TEXT);
		encoder->load.block_bytes += strnlen(text, MAX_SAMPLE_TEXT) + 1;
	}
	if (encoder->branch_frames.len)
		put(encoder, COLUMN_BRANCH_COUNT, encoder->branch_frames.len / 2);
	vec_for(end, &encoder->branch_frames) {
		put_step(encoder, ROLE_POINT, frame, *end);
		frame = *end;
	}
	return (text ? SAMPLE_TEXT : 0) | (encoder->branch_frames.len ? SAMPLE_BRANCHES : 0);
}

void encoder_add(struct encoder *encoder, const struct raw_sample *sample)
{
	// All naming comes first: a block may end at any name, and a sample must lie in one block.
	struct previous_sample now = {
		.time_us = sample->time_ns / NS_PER_US,
		.event = sample->event,
		.cpu = sample->cpu,
		.root = sample->frame_count > MAX_STACK_FRAMES ? STACK_TOO_DEEP : sample->stack_end,
		.depth = MIN(sample->frame_count, MAX_STACK_FRAMES) - (size_t)1,
	};
	encoder->jit_file = NULL;
	struct descent descent = intern_callers(encoder, sample, now.root, now.depth);
	now.node = node_at(encoder, now.root, now.depth);
	now.frame = intern_frame(encoder, sample, sample->frames, ROLE_POINT);
	encoder->branch_frames.len = 0;
	for (int i = 0; i < 2 * MIN(sample->branch_count, MAX_BRANCHES); i++)
		vec_push(&encoder->branch_frames,
			 intern_frame(encoder, sample, &sample->branches[i], ROLE_POINT));
	now.thread = intern_thread(encoder, &sample->thread);

	const struct previous_sample *previous = &encoder->previous;
	struct event_history *event = &encoder->events[now.event];
	unsigned flags = put_changes(encoder, &now, sample->period);
	if (now.time_us == previous->time_us && now.node == previous->node &&
	    now.frame == previous->frame) {
		flags |= SAMPLE_REPEATS;
	} else {
		put(encoder, COLUMN_TIME,
		    zigzag(now.time_us - expected_time_us(event, previous->time_us)));
		put_stack(encoder, &now, &descent);
	}
	put(encoder, COLUMN_FLAGS, flags | put_extras(encoder, sample->text, now.frame));
	event->time_us = now.time_us;
	encoder->previous = now;
	encoder->load.block_samples++;
}

void encoder_pack(struct encoder *encoder, const struct trace_losses *losses, ZSTD_CCtx *zstd,
		  struct record *record)
{
	struct buffer *planes = encoder->planes;
	if (has_losses(losses)) {
		buffer_add_varint(&planes[COLUMN_LOSSES], losses->samples);
		buffer_add_varint(&planes[COLUMN_LOSSES], losses->process_records);
		buffer_add_varint(&planes[COLUMN_LOSSES], losses->throttles);
		buffer_add_varint(&planes[COLUMN_LOSSES], losses->throttled_ns);
	}
	size_t count = PLANES;
	while (count && !planes[count - 1].len)
		count--;

	AUTO_BUFFER sizes = {};
	struct piece pieces[1 + PLANES] = {{&sizes, false}};
	if (count)
		buffer_add_varint(&sizes, count);
	for (size_t i = 0; i < count; i++) {
		buffer_add_varint(&sizes, planes[i].len);
		pieces[1 + i] = (struct piece){&planes[i], i >= BYTE_COLUMNS};
	}
	record_pack(record, zstd, pieces, 1 + count);
	for (size_t i = 0; i < count; i++)
		planes[i].len = 0;
	encoder->load.block_samples = encoder->load.block_bytes = 0;
}
