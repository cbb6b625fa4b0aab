// Which thread had which name and which code where, at any recent time. Built from process
// records, and completed from /proc for what came before them or was lost. Thread-safe.
#pragma once
#include "sample/procfs.h"
#include "sample/tasks/space.h"

struct tasks;

struct tasks *tasks_new(const struct code_finder *finder);
// Files that a writer has seen must have been taken out by tasks_expire() with FOREVER.
void tasks_free(struct tasks *tasks);

// Records must come in time order.
void tasks_apply(struct tasks *tasks, const struct process_record *record);

// Records from that span are missing, so nothing known before it holds after its start.
void tasks_mark_gap(struct tasks *tasks, uint64_t from_ns, uint64_t until_ns);

// Both fill in only what no record has told. A NULL `comm` says that the thread is gone. For maps,
// take a thread's view, read /proc, apply all records, and pass the view's `process`.
void tasks_fill_name(struct tasks *tasks, uint32_t pid, uint32_t tid, const char *comm);
void tasks_fill_maps(struct tasks *tasks, uint32_t pid, uint64_t process_serial,
		     const struct proc_maps *maps);

// Changes whenever an answer below might. Answers are copies, good for caching until then.
uint64_t tasks_generation(const struct tasks *tasks);

struct thread_view {
	struct trace_thread thread;
	uint64_t from_ns, until_ns; // While the rest holds.
	uint64_t born_ns;	    // Tells threads with one tid apart. 0 if before our time.
	uint64_t process;	    // The same for threads that share their mappings.
	uint64_t loaded_ns;	    // When exec had mapped the program; 0 if we saw no exec.
	bool unnamed;		    // No record had given its name by then.
	bool needs_name, needs_maps;
};

void tasks_find_thread(struct tasks *tasks, uint32_t pid, uint32_t tid, uint64_t time_ns,
		       struct thread_view *ret);

struct range_view {
	struct code_range range;
	uint64_t from_ns, until_ns;
};

// In the thread's address space, or the kernel's if `thread` is NULL.
MUST_USE bool tasks_find_code(struct tasks *tasks, const struct trace_thread *thread,
			      uint64_t address, uint64_t time_ns, struct range_view *ret);

// When the thread ended: FOREVER while it lives, 0 if it is unknown or long gone.
uint64_t tasks_exit_time(struct tasks *tasks, uint32_t tid);
// How many have ended so far.
uint64_t tasks_exit_count(struct tasks *tasks);

struct thread_list {
	struct trace_thread *items;
	size_t len, capacity;
};

void tasks_list_living(struct tasks *tasks, struct thread_list *threads);

// Forgets what no sample from `settled_ns` on can need, and moves the binaries that are no longer
// used to `dead`. All samples resolved before that time must have been written.
void tasks_expire(struct tasks *tasks, uint64_t settled_ns, struct binary_list *dead);
