// Merges the dictionaries of segments into a profile's entries.
#include "report/intern.h"
#include "report/model/loader.h"

#include <inttypes.h>
#include <stdio.h>

DEFINE_TABLE(task_names, uint32_t, const struct profile_thread *)

static uint32_t add_thread(struct loader *loader, const struct trace_thread *from)
{
	struct profile *profile = loader->profile;
	char comm[COMM_SIZE];
	if (*from->comm)
		snprintf(comm, sizeof(comm), "%.*s", COMM_SIZE - 1, from->comm);
	else
		snprintf(comm, sizeof(comm), ":%d", (int32_t)from->tid);
	struct profile_thread thread = {from->pid, from->tid,
					.comm = string_pool_keep(&profile->strings, comm)};
	if (!loader_accepts_thread(loader, &thread))
		return NO_ID;
	uint32_t entry = vec_intern(&profile->threads, &loader->thread_index, &thread, comm);
	profile->threads.items[entry].last_trace = loader->trace;
	return entry;
}

static void offer_name(struct task_names *names, uint32_t id, const struct profile_thread *thread)
{
	const struct profile_thread **best = &task_names_add(names, id, NULL)->value;
	if (!*best || (COMPARE(thread->tid == id, (*best)->tid == id)
			       ?: COMPARE(thread->last_sample_ns, (*best)->last_sample_ns)) > 0)
		*best = thread;
}

// A task goes by the last name that it had, and a process by its main thread's if that was seen.
void loader_name_tasks(struct loader *loader)
{
	CLEANUP(task_names_free) struct task_names processes = {};
	CLEANUP(task_names_free) struct task_names threads = {};
	vec_for(thread, &loader->profile->threads) {
		if (thread->last_trace != loader->trace)
			continue;
		offer_name(&processes, thread->pid, thread);
		offer_name(&threads, thread->tid, thread);
	}
	vec_for(thread, &loader->profile->threads) {
		if (thread->pid_name)
			continue;
		thread->pid_name = task_names_find(&processes, thread->pid)->value->comm;
		thread->tid_name = task_names_find(&threads, thread->tid)->value->comm;
	}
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

static uint32_t add_frame(struct loader *loader, struct profile_frame frame)
{
	return vec_intern(&loader->profile->frames, &loader->frame_index, &frame, function);
}

void loader_add_fixed_entries(struct loader *loader)
{
	for (uint32_t end = 0; end < STACK_ENDS; end++)
		vec_push(&loader->profile->nodes, (struct profile_node){end, NO_ID, end});
	uint32_t file = add_file(loader, &(struct trace_file){CODE_UNKNOWN, "[unknown]", {}});
	add_frame(loader, (struct profile_frame){
				  .function = loader_add_function(loader, file, 0, "[truncated]")});
}

static void map_new_nodes(struct loader *loader, const struct trace_dictionary *dictionary)
{
	struct segment_map *map = &loader->segment;
	for (size_t i = map->nodes.len; i < dictionary->nodes.len; i++) {
		struct segment_node node = {(uint32_t)i, 0, (uint16_t)i};
		if (i >= STACK_ENDS) {
			struct trace_node from = dictionary->nodes.items[i];
			node = map->nodes.items[from.parent];
			if (loader->needs & NEED_STACKS && node.id != NO_ID)
				tree_prefetch(&loader->node_index, &loader->profile->nodes, node.id,
					      map->frames.items[from.frame]);
			node.id = NO_ID;
			node.depth = (uint16_t)MIN(node.depth + 1, MAX_STACK_FRAMES);
		}
		vec_push(&map->nodes, node);
	}
}

static struct profile_frame frame_of(const struct segment_map *map, const struct trace_frame *from)
{
	return (struct profile_frame){from->offset,
				      .function = map->functions.items[from->function]};
}

void loader_map_entries(struct loader *loader, const struct trace_block *block)
{
	const struct trace_dictionary *dictionary = block->dictionary;
	struct segment_map *map = &loader->segment;
	if (block->starts_segment) {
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
	for (size_t i = map->frames.len; i < dictionary->frames.len; i++) {
		struct profile_frame frame = frame_of(map, &dictionary->frames.items[i]);
		vec_prefetch(&loader->frame_index, &frame, function);
	}
	vec_pad_ids(&map->frames, dictionary->frames.len);
	map_new_nodes(loader, dictionary);
}

uint32_t loader_map_frame(struct loader *loader, const struct trace_dictionary *dictionary,
			  uint32_t frame)
{
	struct segment_map *map = &loader->segment;
	return map->frames.items[frame] =
		       add_frame(loader, frame_of(map, &dictionary->frames.items[frame]));
}

uint32_t loader_map_callers(struct loader *loader, const struct trace_dictionary *dictionary,
			    uint32_t callers)
{
	struct profile *profile = loader->profile;
	struct segment_node *nodes = loader->segment.nodes.items;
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
		uint32_t parent = mapped;
		uint32_t frame =
			loader_frame(loader, dictionary, dictionary->nodes.items[at].frame);
		mapped = tree_child(&loader->node_index, &profile->nodes, parent, frame);
		if (mapped == profile->nodes.len)
			*vec_extend(&profile->nodes, 1) = (struct profile_node){parent, frame, end};
		if (!cut)
			nodes[at].id = mapped;
	}
	return nodes[callers].id = mapped;
}

// Renames the frame in place, so that code which later takes its address gets a frame of its own.
void loader_take_late_name(void *context, const struct late_name *name)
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
