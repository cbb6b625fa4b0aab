#include "sample/tasks/resolver.h"

#include "base/clock.h"

#define CACHED_THREADS 1024
#define CACHED_SPACES 16
#define CACHED_RANGES 32
#define MOST_BRANCH_CALLS 128
#define KERNEL_SPACE UINT64_MAX
// From its last mapping, exec needs far less than this to reach the new program.
#define EXEC_TAIL_NS (2 * NS_PER_MS)
// While the kernel's address is hidden, only these bits may be kept: it is placed at a multiple.
#define HIDDEN_KERNEL_MASK ((UINT64_C(2) << 20) - 1)

#define STAND_IN(kind_, serial_, path_)                                                        \
	{                                                                                      \
		.kind = (kind_), .serial = (serial_), .path = (path_), .fd = -1, .root_fd = -1 \
	}
struct code_file unknown_code = STAND_IN(CODE_UNKNOWN, UINT32_MAX, "[unknown]");
struct code_file off_cpu_code = STAND_IN(CODE_OFF_CPU, UINT32_MAX - 1, "[off-cpu]");

struct cached_thread {
	uint64_t generation;
	struct thread_view view;
};

struct cached_space {
	uint64_t generation, process;
	size_t count;
	struct range_view ranges[CACHED_RANGES];
};

struct resolver {
	struct tasks *tasks;
	struct resolver_hooks hooks;
	struct rule_pool *pool;
	struct unwinder *unwinder;
	uint16_t machine;
	uint64_t generation;

	// Of the sample at hand.
	const struct thread_view *thread;
	uint64_t time_ns;
	uint64_t calls[MOST_BRANCH_CALLS + 1];

	struct cached_space kernel, spaces[CACHED_SPACES];
	struct cached_thread threads[CACHED_THREADS];
};

struct resolver *resolver_new(struct tasks *tasks, struct rule_pool *pool, uint16_t machine,
			      struct resolver_hooks hooks)
{
	struct resolver *resolver = NEW(struct resolver);
	resolver->tasks = tasks;
	resolver->pool = pool;
	resolver->hooks = hooks;
	resolver->machine = machine;
	resolver_refresh(resolver);
	return resolver;
}

void resolver_free(struct resolver *resolver)
{
	if (resolver && resolver->unwinder)
		unwinder_free(resolver->unwinder);
	free(resolver);
}

void resolver_refresh(struct resolver *resolver)
{
	resolver->generation = tasks_generation(resolver->tasks);
}

const struct thread_view *resolver_thread(struct resolver *resolver,
					  const struct record_origin *origin)
{
	struct cached_thread *cached = &resolver->threads[origin->tid % CACHED_THREADS];
	struct thread_view *view = &cached->view;
	if (cached->generation == resolver->generation && view->thread.tid == origin->tid &&
	    origin->time_ns >= view->from_ns && origin->time_ns < view->until_ns)
		return view;
	tasks_find_thread(resolver->tasks, origin->pid, origin->tid, origin->time_ns, view);
	if ((view->needs_name || view->needs_maps) && resolver->hooks.discover) {
		resolver->hooks.discover(resolver->hooks.context, view);
		tasks_find_thread(resolver->tasks, origin->pid, origin->tid, origin->time_ns, view);
	}
	cached->generation = resolver->generation;
	return view;
}

static const struct code_range *locate(struct resolver *resolver, bool in_kernel, uint64_t address)
{
	uint64_t process = in_kernel ? KERNEL_SPACE : resolver->thread->process,
		 time_ns = resolver->time_ns;
	struct cached_space *cached =
		in_kernel ? &resolver->kernel : &resolver->spaces[process % CACHED_SPACES];
	if (cached->generation != resolver->generation || cached->process != process) {
		cached->generation = resolver->generation;
		cached->process = process;
		cached->count = 0;
	}
	for (size_t i = 0; i < MIN(cached->count, CACHED_RANGES); i++) {
		const struct range_view *view = &cached->ranges[i];
		if (address >= view->range.start && address < view->range.end &&
		    time_ns >= view->from_ns && time_ns < view->until_ns)
			return &view->range;
	}
	struct range_view *view = &cached->ranges[cached->count % CACHED_RANGES];
	if (!tasks_find_code(resolver->tasks, in_kernel ? NULL : &resolver->thread->thread, address,
			     time_ns, view))
		return NULL;
	cached->count++;
	return &view->range;
}

static const struct code_range *locate_user(void *resolver, uint64_t address)
{
	return locate(resolver, false, address);
}

static struct raw_frame frame_at(struct resolver *resolver, bool in_kernel, uint64_t address)
{
	const struct code_range *range = locate(resolver, in_kernel, address);
	if (!range)
		return (struct raw_frame){&unknown_code, 0};
	uint64_t offset = address - range->start + range->offset;
	return (struct raw_frame){
		range->file, in_kernel && !range->start ? offset & HIDDEN_KERNEL_MASK : offset};
}

// Other machines, 32-bit ones among them, are met only in perf's files.
static bool can_unwind(uint16_t machine)
{
	return machine == EM_X86_64 || machine == EM_AARCH64;
}

// Where a record does not say which side an address is on.
static struct raw_frame frame_on_either_side(struct resolver *resolver, uint64_t address)
{
	bool may_be_kernel = address >> 63 || !can_unwind(resolver->machine);
	return frame_at(resolver, may_be_kernel && !locate_user(resolver, address), address);
}

static struct raw_frame sampled_frame(struct resolver *resolver, const struct kernel_sample *sample)
{
	if (sample->mode != PERF_RECORD_MISC_USER && sample->mode != PERF_RECORD_MISC_KERNEL)
		return (struct raw_frame){&unknown_code, 0};
	return frame_at(resolver, sample->mode == PERF_RECORD_MISC_KERNEL, sample->ip);
}

struct chain {
	const uint64_t *addresses;
	size_t length;
};

static struct chain chain_after(const struct kernel_sample *sample, uint64_t marker)
{
	size_t start = 0;
	while (start < sample->chain_length && sample->chain[start++] != marker)
		continue;
	size_t end = start;
	while (end < sample->chain_length && sample->chain[end] < (uint64_t)PERF_CONTEXT_MAX)
		end++;
	return (struct chain){end > start ? sample->chain + start : NULL, end - start};
}

// While exec loads a program, the saved registers are still those of the one that has gone.
static bool is_between_programs(const struct resolver *resolver, const struct kernel_sample *sample,
				struct chain user)
{
	uint64_t loaded_ns = resolver->thread->loaded_ns;
	if (!loaded_ns || sample->mode != PERF_RECORD_MISC_KERNEL)
		return false;
	bool stack_gone = sample->stack_room ? !sample->stack_size : user.length <= 1;
	return resolver->time_ns <= loaded_ns ||
	       (stack_gone && resolver->time_ns < loaded_ns + EXEC_TAIL_NS);
}

// Past its last mapping, nothing says exactly when exec was done.
static bool may_be_in_new_program(struct resolver *resolver, struct chain user)
{
	return resolver->time_ns > resolver->thread->loaded_ns && user.length &&
	       locate_user(resolver, user.addresses[0]);
}

// The hardware keeps the address of each call that has not returned, as far as it has room.
static struct chain chain_of_calls(struct resolver *resolver, const struct kernel_sample *sample,
				   uint64_t ip)
{
	size_t calls = MIN(sample->branch_count, ARRAY_LEN(resolver->calls) - 1);
	resolver->calls[0] = ip;
	for (size_t i = 0; i < calls; i++)
		resolver->calls[i + 1] = sample->branches[i].from;
	return (struct chain){resolver->calls, calls + 1};
}

// Takes a chain at its word, as far as it stays in mapped code.
static enum stack_end copy_chain(struct resolver *resolver, const struct stack_method *method,
				 struct chain chain, struct raw_frame *frames, size_t most,
				 size_t *count)
{
	for (; *count < chain.length; ++*count) {
		if (*count == most)
			return STACK_TOO_DEEP;
		bool is_return =
			*count && method->call_graph != CALL_GRAPH_LBR && !method->finished;
		frames[*count] = frame_at(resolver, false, chain.addresses[*count] - is_return);
		if (frames[*count].file == &unknown_code && !method->finished)
			break;
	}
	return method->finished ? STACK_WHOLE : STACK_CHAIN_BROKE;
}

static enum stack_end walk_user(struct resolver *resolver, const struct stack_method *method,
				const struct kernel_sample *sample, size_t kernel_frames,
				struct raw_frame *frames, size_t most, size_t *count)
{
	struct chain chain = chain_after(sample, (uint64_t)PERF_CONTEXT_USER);
	bool in_kernel = sample->mode != PERF_RECORD_MISC_USER;
	bool at_limit = kernel_frames + chain.length >= method->chain_limit;
	*count = 0;
	if (in_kernel && !chain.length && !sample->register_abi)
		return at_limit ? STACK_TOO_DEEP : STACK_WHOLE; // A kernel thread.
	if (is_between_programs(resolver, sample, chain))
		return may_be_in_new_program(resolver, chain) ? STACK_UNREADABLE : STACK_WHOLE;
	if (!most)
		return STACK_TOO_DEEP;
	bool of_calls = method->call_graph == CALL_GRAPH_LBR;
	if (of_calls)
		chain = chain_of_calls(resolver, sample,
				       in_kernel && chain.length ? chain.addresses[0] : sample->ip);
	if (method->finished || (!can_unwind(resolver->machine) && chain.length))
		return copy_chain(resolver, method, chain, frames, most, count);

	struct user_stack stack = {
		.machine = resolver->machine,
		.abi = sample->register_abi,
		.register_mask = method->register_mask,
		.registers = sample->registers,
		.bytes = sample->stack,
		.size = sample->stack_size,
		.size_asked = sample->stack_room,
		.chain = chain.addresses,
		.chain_length = chain.length,
		.chain_at_limit = at_limit && !of_calls,
		.chain_of_calls = of_calls,
		.pid = resolver->hooks.discover ? (pid_t)resolver->thread->thread.pid : 0,
		.tid = resolver->hooks.discover ? (pid_t)resolver->thread->thread.tid : 0,
		.unknown = &unknown_code,
		.locate = locate_user,
		.context = resolver,
	};
	if (!resolver->unwinder)
		resolver->unwinder = unwinder_new(resolver->pool);
	return (method->call_graph == CALL_GRAPH_DWARF ? unwind_stack : unwind_chain)(
		resolver->unwinder, &stack, frames, most, count);
}

static size_t walk(struct resolver *resolver, const struct stack_method *method,
		   const struct kernel_sample *sample, bool shed, struct raw_frame *frames,
		   enum stack_end *end)
{
	// With a precise event the chain starts a little past the sampled instruction.
	frames[0] = sampled_frame(resolver, sample);
	size_t count = sample->mode != PERF_RECORD_MISC_USER;
	struct chain kernel = chain_after(sample, (uint64_t)PERF_CONTEXT_KERNEL);
	for (; count && count < MIN(kernel.length, method->most_frames); count++)
		frames[count] =
			frame_at(resolver, true, kernel.addresses[count] - !method->finished);
	if (count && count < kernel.length) {
		*end = STACK_TOO_DEEP;
		return count;
	}

	struct raw_frame sampled = frames[0];
	size_t room = method->most_frames - count, user_frames;
	*end = walk_user(resolver, method, sample, kernel.length, frames + count,
			 shed ? MIN(room, 1) : room, &user_frames);
	if (method->finished && sample->chain_length &&
	    sample->chain[sample->chain_length - 1] >= (uint64_t)PERF_CONTEXT_MAX)
		*end = STACK_NO_RULE;
	if (shed && *end == STACK_TOO_DEEP)
		*end = STACK_SHED;
	// A sampled address in another file than the registers' has callers that we cannot know.
	if (!count && user_frames && frames[0].file != sampled.file) {
		*end = STACK_NO_RULE;
		user_frames = 1;
	}
	frames[0] = sampled;
	return MAX(count + user_frames, 1);
}

static size_t branches_kept(const struct stack_method *method, const struct kernel_sample *sample)
{
	return method->call_graph == CALL_GRAPH_LBR ? 0 : MIN(sample->branch_count, MAX_BRANCHES);
}

size_t resolver_room(const struct stack_method *method, const struct kernel_sample *sample)
{
	return (method->call_graph == CALL_GRAPH_NONE ? 1 : method->most_frames) +
	       2 * branches_kept(method, sample);
}

size_t resolve_sample(struct resolver *resolver, const struct thread_view *thread,
		      const struct stack_method *method, const struct kernel_sample *sample,
		      bool shed, struct raw_frame *room, struct raw_sample *ret)
{
	resolver->thread = thread;
	resolver->time_ns = sample->origin.time_ns;
	size_t used = 1;
	ret->stack_end = STACK_WHOLE;
	if (method->call_graph == CALL_GRAPH_NONE)
		room[0] = sampled_frame(resolver, sample);
	else
		used = walk(resolver, method, sample, shed, room, &ret->stack_end);
	ret->frames = room;
	ret->frame_count = (uint16_t)used;

	ret->branches = room + used;
	ret->branch_count = (uint16_t)branches_kept(method, sample);
	for (size_t i = 0; i < ret->branch_count; i++) {
		room[used++] = frame_on_either_side(resolver, sample->branches[i].from);
		room[used++] = frame_on_either_side(resolver, sample->branches[i].to);
	}
	return used;
}
