// The files that address spaces map: each opened once, however many processes use it, and kept
// for a while after the last has gone. Not thread-safe: struct tasks guards it.
#pragma once
#include "mmap/record.h"
#include "sample/unwind/unwind.h"

struct binary {
	struct code_file file;
	struct unwind_table *table;
	int original_fd;     // The file on disk when `file.fd` is a private copy of it, else -1.
	uint64_t checked_ns; // When the file was last seen unchanged, on the samples' clock.
	size_t users;
	uint64_t unused_since_ns; // 0 until binaries_expire() first sees it without users.
	bool deleted;		  // As of then.
};

// Finds the content behind mappings: on the running system, or for a file recorded elsewhere.
struct code_finder {
	// Fills in the identity and the descriptors, leaving `fd` at -1 unless it provably is what
	// was mapped. Kind and path are set already.
	void (*open)(void *context, const struct process_record *map, struct binary *binary);
	// Fills in `file->jit` for a process that began no later than `born_ns`. `by_exec` says
	// that its program replaced another just then.
	void (*open_jit)(void *context, uint32_t pid, uint64_t born_ns, bool by_exec,
			 struct code_file *file);
	void *context;
	bool replays; // Times are those of a recording and not the clock's, and one thread
		      // resolves.
	// Then all the tasks outside it have the id 0, and cannot be told apart.
	bool in_pid_namespace;
};

struct binary_list {
	struct binary **items;
	size_t len, capacity;
};

struct binaries;

struct binaries *binaries_new(const struct code_finder *finder);
// After every binary has been taken out by binaries_expire().
void binaries_free(struct binaries *binaries);

// The file behind a mapping, or NULL for anonymous code. The caller counts itself in `users`.
struct binary *binaries_find(struct binaries *binaries, const struct process_record *map);
// The stand-in file for one process's anonymous code.
struct binary *binaries_add_jit(struct binaries *binaries, uint32_t pid, uint64_t born_ns,
				bool by_exec);
// Opens a mapped jitdump. Gives the descriptor, or -1.
int binaries_open_jitdump(struct binaries *binaries, const struct process_record *map);

// Moves binaries to `dead` that nothing can refer to any more, given that every sample resolved
// before `settled_ns` has been written. UINT64_MAX takes them all.
void binaries_expire(struct binaries *binaries, uint64_t now_ns, uint64_t settled_ns,
		     struct binary_list *dead);
void binary_free(struct binary *binary);
