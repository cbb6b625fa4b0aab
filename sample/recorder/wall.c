#include "sample/recorder/wall.h"

#include "base/clock.h"
#include "base/table.h"
#include "sample/tasks/resolver.h"

// A long wait is written in pieces, so that a ring, a time range and a crash each keep their part.
#define PIECE_NS NS_PER_S

struct switch_stack {
	enum stack_end end;
	uint16_t count;
	struct raw_frame frames[]; // [off-cpu] first.
};

struct happening {
	uint64_t time_ns;
	enum entry_kind kind;
	uint16_t cpu;
	struct trace_thread thread;
	struct switch_stack *stack;
};

struct wait {
	struct trace_thread thread;
	uint16_t cpu;
	uint64_t since_ns; // 0 while it has only been seen about to leave its CPU.
	struct switch_stack *stack;
};

DEFINE_TABLE(wait_table, uint32_t, struct wait)

struct wall {
	uint16_t event;
	struct tasks *tasks;
	struct trace_writer *writer;
	// A thread leaves one CPU and comes back on another, so these wait to be put in order.
	VEC(struct happening) unsettled;
	struct wait_table waits;
};

struct wall *wall_new(uint16_t event, struct tasks *tasks, struct trace_writer *writer)
{
	struct wall *wall = NEW(struct wall);
	*wall = (struct wall){.event = event, .tasks = tasks, .writer = writer};
	return wall;
}

void wall_free(struct wall *wall)
{
	if (!wall)
		return;
	vec_for(happening, &wall->unsettled)
		free(happening->stack);
	vec_for(entry, &wall->waits)
		free(entry->value.stack);
	vec_free(&wall->unsettled);
	wait_table_free(&wall->waits);
	free(wall);
}

void wall_presume_blocked(struct wall *wall, const struct trace_thread *thread, uint64_t time_ns)
{
	vec_push(&wall->unsettled,
		 (struct happening){time_ns, ENTRY_SWITCH_OUT, UNKNOWN_CPU, *thread, NULL});
}

static struct switch_stack *keep_stack(const struct raw_sample *sample)
{
	uint16_t kept = MIN(sample->frame_count, MAX_STACK_FRAMES - 1);
	struct switch_stack *stack =
		mem_resize(NULL, 1, sizeof(*stack) + (kept + (size_t)1) * sizeof(*stack->frames));
	stack->end = kept < sample->frame_count ? STACK_TOO_DEEP : sample->stack_end;
	stack->count = (uint16_t)(kept + 1);
	stack->frames[0] = (struct raw_frame){&off_cpu_code, 0};
	memcpy(stack->frames + 1, sample->frames, kept * sizeof(*stack->frames));
	return stack;
}

void wall_add(struct wall *wall, const struct entry *entry)
{
	const struct raw_sample *sample = &entry->sample;
	struct switch_stack *stack = entry->kind == ENTRY_SWITCH_STACK ? keep_stack(sample) : NULL;
	vec_push(&wall->unsettled, (struct happening){sample->time_ns, entry->kind, sample->cpu,
						      sample->thread, stack});
}

static void write_wait(struct wall *wall, struct wait *wait, uint64_t until_ns)
{
	struct raw_frame alone = {&off_cpu_code, 0};
	struct raw_sample piece = {
		.thread = wait->thread,
		.event = wall->event,
		.cpu = wait->cpu,
		.frame_count = wait->stack ? wait->stack->count : 1,
		.stack_end = wait->stack ? wait->stack->end : STACK_WHOLE,
		.frames = wait->stack ? wait->stack->frames : &alone,
	};
	while (wait->since_ns && wait->since_ns < until_ns) {
		piece.period = MIN(until_ns - wait->since_ns, LONGEST_WAIT_NS);
		piece.time_ns = wait->since_ns += piece.period;
		trace_writer_add(wall->writer, &piece);
	}
}

static void end_wait(struct wall *wall, struct wait_table_entry *entry)
{
	free(entry->value.stack);
	wait_table_remove(&wall->waits, entry);
}

static void apply(struct wall *wall, const struct happening *happening)
{
	struct wait_table_entry *entry = wait_table_find(&wall->waits, happening->thread.tid);
	struct wait *wait = entry ? &entry->value : NULL;
	if (wait && happening->kind == ENTRY_SWITCH_IN)
		write_wait(wall, wait, happening->time_ns);
	// The stack comes just before the switch, and a clock sample may fall in between. Anything
	// else from a waiting thread shows that it was running, or that its return was lost.
	bool keeps_stack = wait && !wait->since_ns &&
			   (happening->kind == ENTRY_SWITCH_OUT || happening->kind == ENTRY_SAMPLE);
	if (entry && !keeps_stack)
		end_wait(wall, entry);
	if (happening->kind != ENTRY_SWITCH_STACK && happening->kind != ENTRY_SWITCH_OUT)
		return;
	wait = &wait_table_add(&wall->waits, happening->thread.tid, NULL)->value;
	wait->thread = happening->thread;
	wait->cpu = happening->cpu;
	if (happening->kind == ENTRY_SWITCH_STACK)
		wait->stack = happening->stack;
	else
		wait->since_ns = happening->time_ns;
}

static int compare_happenings(const void *first, const void *second)
{
	const struct happening *a = first, *b = second;
	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->kind, b->kind);
}

void wall_settle(struct wall *wall, uint64_t settled_ns, bool flush)
{
	vec_sort(&wall->unsettled, compare_happenings);
	size_t later = 0;
	vec_for(happening, &wall->unsettled) {
		if (happening->time_ns <= settled_ns)
			apply(wall, happening);
		else
			wall->unsettled.items[later++] = *happening;
	}
	wall->unsettled.len = later;

	for (size_t i = wall->waits.len; i--;) {
		struct wait_table_entry *entry = &wall->waits.items[i];
		if (!flush && entry->value.since_ns + PIECE_NS > settled_ns)
			continue;
		// A CPU-wide counter also sees a thread leave for the last time.
		if (tasks_exit_time(wall->tasks, entry->key) <= settled_ns)
			end_wait(wall, entry);
		else
			write_wait(wall, &entry->value, settled_ns);
	}
}

static void forget_in(struct switch_stack *stack, const struct code_file *file)
{
	for (size_t i = 0; stack && i < stack->count; i++) {
		if (stack->frames[i].file == file)
			stack->frames[i] = (struct raw_frame){&unknown_code, 0};
	}
}

void wall_forget(struct wall *wall, const struct code_file *file)
{
	vec_for(happening, &wall->unsettled)
		forget_in(happening->stack, file);
	vec_for(entry, &wall->waits)
		forget_in(entry->value.stack, file);
}
