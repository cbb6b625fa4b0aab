#include "sample/tasks/tasks.h"

#include "base/bisect.h"
#include "base/table.h"
#include "base/text.h"
#include "sample/lock.h"

#include <fnmatch.h>
#include <stdatomic.h>
#include <stdio.h>

// A sample is stamped before it is published, and a task runs on a little after its exit record.
#define LATE_SAMPLE_NS (500 * NS_PER_MS)

// One program in one process: from a fork or an exec to the next.
struct process {
	struct space space;
	struct binary *jit;
	uint32_t pid;
	uint64_t serial, born_ns, loaded_ns, replaced_ns;
	size_t users;
	bool needs_maps;
};

// A stretch of a thread's life with one name and one program.
struct phase {
	struct trace_thread thread;
	uint64_t from_ns, born_ns;
	struct process *process;
	bool needs_name;
};

struct thread {
	VEC(struct phase) phases; // Oldest first; never empty.
	uint64_t exit_ns;
};

DEFINE_TABLE(thread_table, uint32_t, struct thread)
DEFINE_TABLE(process_table, uint32_t, struct process *)

struct tasks {
	pthread_mutex_t lock;
	_Atomic uint64_t generation;
	struct binaries *binaries;
	struct thread_table threads;
	struct process_table processes; // The newest of each pid.
	struct space kernel;
	uint64_t last_serial, gap_until_ns, exits;
	bool replays, in_pid_namespace;
};

struct tasks *tasks_new(const struct code_finder *finder)
{
	struct tasks *tasks = NEW(struct tasks);
	pthread_mutex_init(&tasks->lock, NULL);
	tasks->binaries = binaries_new(finder);
	tasks->replays = finder->replays;
	tasks->in_pid_namespace = finder->in_pid_namespace;
	tasks->generation = 1;
	return tasks;
}

void tasks_free(struct tasks *tasks)
{
	AUTO_FREE_VEC struct binary_list dead = {};
	tasks_expire(tasks, FOREVER, &dead);
	vec_for(binary, &dead)
		binary_free(*binary);
	binaries_free(tasks->binaries);
	thread_table_free(&tasks->threads);
	process_table_free(&tasks->processes);
	free(tasks);
}

uint64_t tasks_generation(const struct tasks *tasks)
{
	return tasks->generation;
}

static struct process *start_process(struct tasks *tasks, uint32_t pid, uint64_t time_ns,
				     bool needs_maps)
{
	struct process **newest = &process_table_add(&tasks->processes, pid, NULL)->value;
	if (*newest)
		(*newest)->replaced_ns = time_ns;
	*newest = NEW(struct process);
	**newest = (struct process){
		.pid = pid,
		.serial = ++tasks->last_serial,
		.born_ns = time_ns,
		.replaced_ns = FOREVER,
		.needs_maps = needs_maps || time_ns < tasks->gap_until_ns,
	};
	return *newest;
}

static void leave_process(struct tasks *tasks, struct process *process)
{
	if (--process->users)
		return;
	if (process->replaced_ns == FOREVER)
		process_table_remove(&tasks->processes,
				     process_table_find(&tasks->processes, process->pid));
	if (process->jit)
		process->jit->users--;
	space_free(&process->space);
	free(process);
}

static void set_comm(struct phase *phase, const char *comm)
{
	strncpy(phase->thread.comm, comm, COMM_SIZE - 1);
	phase->needs_name = false;
}

static void start_phase(struct tasks *tasks, const struct phase *phase)
{
	struct thread *thread = &thread_table_add(&tasks->threads, phase->thread.tid, NULL)->value;
	phase->process->users++;
	vec_push(&thread->phases, *phase);
	thread->exit_ns = FOREVER;
}

// Makes up an entry for a thread that no record has announced.
static struct thread *find_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct thread_table_entry *known = thread_table_find(&tasks->threads, tid);
	if (known)
		return &known->value;
	struct process_table_entry *process = process_table_find(&tasks->processes, pid);
	struct phase phase = {
		.thread = {.pid = pid, .tid = tid},
		.process = process ? process->value : start_process(tasks, pid, 0, pid != 0),
		.needs_name = true,
	};
	snprintf(phase.thread.comm, COMM_SIZE, ":%d", (int32_t)tid);
	if (!tid)
		set_comm(&phase, tasks->in_pid_namespace ? "[outside]" : "swapper");
	start_phase(tasks, &phase);
	return &vec_last(&tasks->threads).value;
}

static struct phase *latest_phase(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct thread *thread = find_thread(tasks, pid, tid);
	return &vec_last(&thread->phases);
}

static struct binary *jit_of(struct tasks *tasks, struct process *process)
{
	if (!process->jit) {
		process->jit = binaries_add_jit(tasks->binaries, process->pid, process->born_ns,
						process->loaded_ns != 0);
		process->jit->users++;
	}
	return process->jit;
}

// False for a jitdump, which a runtime maps only so that profilers learn of it.
static bool make_mapping(struct tasks *tasks, struct process *process,
			 const struct process_record *map, struct mapping *ret)
{
	if (process && ends_with(map->text, ".dump") && !fnmatch("*/jit-*.dump", map->text, 0)) {
		struct jit_source *jit = &jit_of(tasks, process)->file.jit;
		if (jit->dump_fd < 0)
			jit->dump_fd = binaries_open_jitdump(tasks->binaries, map);
		return false;
	}
	struct binary *binary = binaries_find(tasks->binaries, map);
	// Now, while the process is there to be looked at.
	if (!binary && process)
		jit_of(tasks, process);
	*ret = (struct mapping){map->start,   map->end, binary ? map->offset : map->start,
				map->time_ns, FOREVER,	binary};
	return true;
}

static bool apply_map(struct tasks *tasks, const struct process_record *map)
{
	struct mapping mapping;
	if (map->change == PROCESS_KERNEL_MAP)
		return make_mapping(tasks, NULL, map, &mapping) &&
		       space_add(&tasks->kernel, &mapping);
	// A lost record may have replaced this one.
	if (map->time_ns < tasks->gap_until_ns)
		return false;
	struct process *process = latest_phase(tasks, map->pid, map->tid)->process;
	// The vDSO is the last thing that exec maps.
	if (process->loaded_ns && !strcmp(map->text, "[vdso]"))
		process->loaded_ns = map->time_ns;
	return make_mapping(tasks, process, map, &mapping) && space_add(&process->space, &mapping);
}

static void apply_name(struct tasks *tasks, const struct process_record *record)
{
	struct phase phase = *latest_phase(tasks, record->pid, record->tid);
	phase.from_ns = record->time_ns;
	phase.thread.pid = record->pid;
	set_comm(&phase, record->text);
	phase.needs_name = record->time_ns < tasks->gap_until_ns;
	if (record->change == PROCESS_EXEC) {
		phase.process = start_process(tasks, record->pid, record->time_ns, false);
		phase.process->loaded_ns = record->time_ns;
		// Another thread has taken over the leader's id, and brings its own counters.
		if (find_thread(tasks, record->pid, record->tid)->exit_ns != FOREVER)
			phase.born_ns = record->time_ns;
	}
	start_phase(tasks, &phase);
}

static void apply_fork(struct tasks *tasks, const struct process_record *record)
{
	struct phase phase = *latest_phase(tasks, record->parent_pid, record->parent_tid);
	phase.thread.pid = record->pid;
	phase.thread.tid = record->tid;
	phase.from_ns = phase.born_ns = record->time_ns;
	bool parent_unseen = tasks->in_pid_namespace && !record->parent_tid;
	phase.needs_name |= parent_unseen;
	if (record->pid != record->parent_pid) {
		const struct process *parent = phase.process;
		phase.process = start_process(tasks, record->pid, record->time_ns,
					      parent->needs_maps || parent_unseen);
		if (!record->ran_before)
			space_inherit(&phase.process->space, &parent->space);
	}
	start_phase(tasks, &phase);
}

static void apply_exit(struct tasks *tasks, const struct process_record *record)
{
	struct thread *thread = find_thread(tasks, record->pid, record->tid);
	tasks->exits += thread->exit_ns == FOREVER;
	thread->exit_ns = record->time_ns;
}

void tasks_apply(struct tasks *tasks, const struct process_record *record)
{
	if (tasks->in_pid_namespace && !record->tid && record->change != PROCESS_KERNEL_MAP)
		return;
	HOLD(&tasks->lock);
	switch (record->change) {
	case PROCESS_MAP:
	case PROCESS_KERNEL_MAP:
		if (!apply_map(tasks, record))
			return;
		break;
	case PROCESS_RENAME:
	case PROCESS_EXEC:
		apply_name(tasks, record);
		break;
	case PROCESS_FORK:
		apply_fork(tasks, record);
		break;
	case PROCESS_EXIT:
		apply_exit(tasks, record);
		return;
	}
	tasks->generation++;
}

void tasks_mark_gap(struct tasks *tasks, uint64_t from_ns, uint64_t until_ns)
{
	HOLD(&tasks->lock);
	tasks->gap_until_ns = until_ns;
	tasks->generation++;
	uint64_t last_before = tasks->last_serial;
	vec_for(entry, &tasks->threads) {
		struct phase phase = vec_last(&entry->value.phases);
		if (entry->value.exit_ns != FOREVER || !entry->key)
			continue;
		struct process_table_entry *newest =
			process_table_find(&tasks->processes, phase.thread.pid);
		bool restarted = newest && newest->value->serial > last_before;
		phase.process = restarted ? newest->value
					  : start_process(tasks, phase.thread.pid, from_ns, true);
		phase.from_ns = MAX(from_ns, phase.from_ns);
		phase.needs_name = true;
		start_phase(tasks, &phase);
	}
}

void tasks_fill_name(struct tasks *tasks, uint32_t pid, uint32_t tid, const char *comm)
{
	HOLD(&tasks->lock);
	struct thread *thread = find_thread(tasks, pid, tid);
	struct phase *phase = &vec_last(&thread->phases);
	if (!phase->needs_name)
		return;
	phase->needs_name = false;
	if (comm)
		set_comm(phase, comm);
	else if (thread->exit_ns == FOREVER)
		thread->exit_ns = sample_clock_ns();
	tasks->generation++;
}

void tasks_fill_maps(struct tasks *tasks, uint32_t pid, uint64_t process_serial,
		     const struct proc_maps *maps)
{
	HOLD(&tasks->lock);
	struct process_table_entry *entry = process_table_find(&tasks->processes, pid);
	if (!entry || entry->value->serial != process_serial || !entry->value->needs_maps)
		return;
	struct process *process = entry->value;
	process->needs_maps = false;
	for (size_t i = maps->records.len; i--;) {
		struct mapping mapping;
		if (!make_mapping(tasks, process, &maps->records.items[i], &mapping))
			continue;
		mapping.from_ns = tasks->gap_until_ns;
		space_add_beneath(&process->space, &mapping);
	}
	tasks->generation++;
}

// The oldest phase also serves for any time before it.
static size_t phase_at(const struct thread *thread, uint64_t time_ns)
{
	size_t begun = count_up_to(&thread->phases, from_ns, time_ns);
	return begun ? begun - 1 : 0;
}

void tasks_find_thread(struct tasks *tasks, uint32_t pid, uint32_t tid, uint64_t time_ns,
		       struct thread_view *ret)
{
	HOLD(&tasks->lock);
	const struct thread *thread = find_thread(tasks, pid, tid);
	size_t at = phase_at(thread, time_ns);
	const struct phase *phase = &thread->phases.items[at];
	bool latest = at + 1 == thread->phases.len;
	*ret = (struct thread_view){
		.thread = phase->thread,
		.from_ns = at ? phase->from_ns : 0,
		.until_ns = latest ? FOREVER : phase[1].from_ns,
		.born_ns = phase->born_ns,
		.process = phase->process->serial,
		.loaded_ns = phase->process->loaded_ns,
		.unnamed = phase->needs_name,
		.needs_name = phase->needs_name && latest,
		.needs_maps = phase->process->needs_maps && phase->process->replaced_ns == FOREVER,
	};
}

bool tasks_find_code(struct tasks *tasks, const struct trace_thread *thread, uint64_t address,
		     uint64_t time_ns, struct range_view *ret)
{
	HOLD(&tasks->lock);
	struct process *process = NULL;
	if (thread) {
		const struct thread *history = find_thread(tasks, thread->pid, thread->tid);
		process = history->phases.items[phase_at(history, time_ns)].process;
	}
	const struct mapping *mapping =
		space_find(process ? &process->space : &tasks->kernel, address, time_ns);
	if (!mapping)
		return false;
	struct binary *binary = mapping->binary;
	// Only a process has anonymous code.
	if (!binary && process)
		binary = jit_of(tasks, process);
	if (!binary)
		return false;
	*ret = (struct range_view){
		{mapping->start, mapping->end, mapping->offset, &binary->file, binary->table},
		mapping->from_ns,
		mapping->until_ns,
	};
	return true;
}

uint64_t tasks_exit_time(struct tasks *tasks, uint32_t tid)
{
	HOLD(&tasks->lock);
	struct thread_table_entry *entry = thread_table_find(&tasks->threads, tid);
	return entry ? entry->value.exit_ns : 0;
}

uint64_t tasks_exit_count(struct tasks *tasks)
{
	HOLD(&tasks->lock);
	return tasks->exits;
}

void tasks_list_living(struct tasks *tasks, struct thread_list *threads)
{
	HOLD(&tasks->lock);
	vec_for(entry, &tasks->threads) {
		if (entry->key && entry->value.exit_ns == FOREVER)
			vec_push(threads, vec_last(&entry->value.phases).thread);
	}
}

// Says whether anything went.
static bool expire_thread(struct tasks *tasks, struct thread_table_entry *entry, uint64_t before_ns)
{
	struct thread *thread = &entry->value;
	struct phase *phases = thread->phases.items;
	// A thread that calls exec takes over its leader's id, and its own ends without a record.
	uint64_t end_ns = MIN(thread->exit_ns, vec_last(&thread->phases).process->replaced_ns);
	size_t count = end_ns <= before_ns ? thread->phases.len : phase_at(thread, before_ns);
	for (size_t i = 0; i < count; i++)
		leave_process(tasks, phases[i].process);
	thread->phases.len -= count;
	memmove(phases, phases + count, thread->phases.len * sizeof(*phases));
	if (!thread->phases.len) {
		free(phases);
		thread_table_remove(&tasks->threads, entry);
	}
	return count;
}

void tasks_expire(struct tasks *tasks, uint64_t settled_ns, struct binary_list *dead)
{
	HOLD(&tasks->lock);
	uint64_t before_ns =
		settled_ns == FOREVER ? FOREVER : MAX(settled_ns, LATE_SAMPLE_NS) - LATE_SAMPLE_NS;
	bool changed = false;
	for (size_t i = tasks->threads.len; i--;)
		changed |= expire_thread(tasks, &tasks->threads.items[i], before_ns);
	vec_for(entry, &tasks->processes)
		changed |= space_forget(&entry->value->space, before_ns);
	if (settled_ns == FOREVER)
		space_free(&tasks->kernel);
	tasks->generation += changed;
	// The time is taken after the change, so a pass that starts later cannot have missed it.
	uint64_t now_ns = tasks->replays ? MIN(settled_ns - 1, INT64_MAX) : sample_clock_ns();
	binaries_expire(tasks->binaries, now_ns, settled_ns, dead);
}
