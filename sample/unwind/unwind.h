// Walks a sampled user stack. It never guesses: a walk that cannot go on ends with the reason.
#pragma once
#include "mmap/trace/trace.h"

// One file's unwind rules, shared by all readers. Nothing is read until a walk needs it.
struct unwind_table;

// `file` must outlive the table.
struct unwind_table *unwind_table_new(const struct code_file *file);
void unwind_table_free(struct unwind_table *table);

// An executable mapping.
struct code_range {
	uint64_t start, end;
	uint64_t offset; // Of `start` in the file.
	struct code_file *file;
	struct unwind_table *table; // NULL for code with no file, such as a JIT's.
};

// The user side of a sample. Pointers are into the record, and 8-byte aligned.
struct user_stack {
	uint16_t machine; // EM_X86_64, ...: of the kernel that took the sample.
	uint64_t abi;	  // PERF_SAMPLE_REGS_ABI_*; NONE if there are no registers.
	uint64_t register_mask;
	const uint64_t *registers; // One for each bit of the mask.
	const uint8_t *bytes;	   // From the stack pointer up.
	size_t size;		   // How many are real,
	size_t size_asked;	   // of how many the record has room for.
	const uint64_t *chain;	   // The kernel's frame-pointer chain, the sampled address first.
	size_t chain_length;
	bool chain_at_limit; // The kernel stopped at its depth limit.
	bool chain_of_calls; // LBR: after the first come call instructions, not return addresses.
	pid_t pid, tid;	     // For reading its memory; both 0 if it is not running here.
	struct code_file *unknown; // Stands for the callers that a chain skips. May be NULL.

	// The mapping at an address when the sample was taken, or NULL. Good until the next call.
	const struct code_range *(*locate)(void *context, uint64_t address);
	void *context;
};

// The sample_regs_user that walks need on this machine.
uint64_t unwind_register_mask(void);

// What the unwinders of so many readers share.
struct rule_pool;

struct rule_pool *rule_pool_new(size_t readers);
void rule_pool_free(struct rule_pool *pool);

// One for each reader, holding its caches.
struct unwinder;

// `pool` may be NULL, and else must outlive it.
struct unwinder *unwinder_new(struct rule_pool *pool);
void unwinder_free(struct unwinder *unwinder);

// Both write at most `most` frames, innermost first, and set `count`, to 0 if even the first
// address is in no mapping. The first uses the registers and bytes, then the chain where that
// provably joins. The second is for frame pointers or LBR, and needs only the chain. A function
// sampled without a frame of its own hides its caller from that chain, so the walk has an
// `unknown` frame there unless it has the registers and CHAIN_STACK_BYTES of stack too.
// A walk of a running process does not wait for the table of a new address: it gives STACK_SHED
// and no frames instead, and may be tried again.
#define CHAIN_STACK_BYTES 512
enum stack_end unwind_stack(struct unwinder *unwinder, const struct user_stack *stack,
			    struct raw_frame *frames, size_t most, size_t *count);
enum stack_end unwind_chain(struct unwinder *unwinder, const struct user_stack *stack,
			    struct raw_frame *frames, size_t most, size_t *count);
