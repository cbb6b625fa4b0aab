// Turns a sample's addresses into frames. Each reader has its own, whose caches make the usual
// sample cost no lock.
#pragma once
#include "mmap/trace/writer.h"
#include "parse/event.h"
#include "sample/tasks/tasks.h"

// How an event's samples are to be read.
struct stack_method {
	enum call_graph call_graph;
	uint64_t register_mask;
	size_t most_frames; // From 1 to MAX_STACK_FRAMES.
	size_t chain_limit; // Where the kernel stops its chains.
	bool finished;	    // The chains are stacks that prec exported.
};

struct resolver_hooks {
	// Called for a thread of which something is unknown, to fill that in. NULL says that the
	// tasks are not running on this machine.
	void (*discover)(void *context, const struct thread_view *thread);
	void *context;
};

struct resolver;

// `machine` is the EM_* of the kernel that takes the samples. A lone resolver needs no `pool`.
struct resolver *resolver_new(struct tasks *tasks, struct rule_pool *pool, uint16_t machine,
			      struct resolver_hooks hooks);
void resolver_free(struct resolver *resolver);

// Call after applying the process records that the next samples may depend on.
void resolver_refresh(struct resolver *resolver);

// Good until the next call.
const struct thread_view *resolver_thread(struct resolver *resolver,
					  const struct record_origin *origin);

// How many frames resolve_sample() may write.
size_t resolver_room(const struct stack_method *method, const struct kernel_sample *sample);

// Fills in the frames, the branches and the stack's end, using `room`. With `shed`, only the
// innermost user frame is looked for. Gives the number of frames used.
size_t resolve_sample(struct resolver *resolver, const struct thread_view *thread,
		      const struct stack_method *method, const struct kernel_sample *sample,
		      bool shed, struct raw_frame *room, struct raw_sample *ret);

// Files that stand for no mapping, and are never forgotten.
extern struct code_file unknown_code, off_cpu_code;
