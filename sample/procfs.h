// What /proc says about tasks and this machine. A task may vanish at any moment, so failure is an
// ordinary answer.
#pragma once
#include "base/buffer.h"
#include "mmap/record.h"

// Whether /proc is mounted, and numbers tasks as our own pid namespace does.
bool proc_is_ours(void);

// Both append.
void proc_list_processes(struct id_list *pids);
void proc_list_threads(uint32_t pid, struct id_list *tids);

// How many we have open, or 0 if none is free to look with.
size_t proc_count_descriptors(void);

// Kernel threads have longer names than others.
#define PROC_NAME_SIZE 80
MUST_USE bool proc_thread_name(uint32_t pid, uint32_t tid, char name[PROC_NAME_SIZE]);

struct proc_stat {
	bool gone;	 // A zombie. A process is gone only once its last thread is.
	bool has_memory; // Unlike a kernel thread, or a process that is exiting.
	uint32_t parent;
	uint64_t user_ns, system_ns;
	uint64_t started_ns; // Since boot.
	uint64_t arguments_start, arguments_end;
};

// Of the whole process, or of one thread.
MUST_USE bool proc_stat(uint32_t id, bool whole_process, struct proc_stat *ret);

// The last number on a line of /proc/ID/status, such as "Tgid" or "NSpid".
int64_t proc_status_number(uint32_t id, const char *field, int64_t fallback);

struct proc_maps {
	VEC(struct process_record) records;
	struct buffer text; // Holds their paths.
};

// The executable mappings, as seen through a thread that is alive.
void proc_maps_read(uint32_t pid, uint32_t tid, struct proc_maps *maps);
void proc_maps_free(struct proc_maps *maps);

// The time on the clock that stamps samples.
uint64_t sample_clock_ns(void);
