// Decodes the kernel's records, whether from a ring or from a file. A record is 8-byte aligned and
// has as many bytes as its header says; the rest is untrusted. Results point into it.
#pragma once
#include "base/cursor.h"
#include "base/image.h"

#include <linux/perf_event.h>

// Who, when and where. What the event's sample_type leaves out is 0, or UINT32_MAX for the CPU.
struct record_origin {
	uint32_t pid, tid, cpu;
	uint64_t time_ns, id;
};

struct kernel_sample {
	struct record_origin origin;
	uint16_t mode; // PERF_RECORD_MISC_USER, _KERNEL, ...
	uint64_t ip;
	uint64_t period; // The event's fixed period if the record has none.

	// Counter values, the leader's first: value i is values[i * value_stride].
	const uint64_t *values;
	size_t value_count, value_stride;
	const uint64_t *value_ids; // Their counters, with the same stride; NULL if not recorded.

	const uint64_t *chain; // With its PERF_CONTEXT_* markers.
	size_t chain_length;
	const void *raw;
	size_t raw_size;
	const struct perf_branch_entry *branches;
	size_t branch_count;

	uint64_t register_abi;
	const uint64_t *registers;
	const uint8_t *stack;
	size_t stack_size, stack_room; // The real bytes, and what the record had room for.
};

// False if the record is malformed.
MUST_USE bool decode_sample(const struct perf_event_attr *attr,
			    const struct perf_event_header *record, struct kernel_sample *sample);
// Of any record but a sample, from the fields that sample_id_all appends.
MUST_USE bool decode_origin(const struct perf_event_attr *attr,
			    const struct perf_event_header *record, struct record_origin *origin);

// The bytes after a record's header.
static inline struct cursor record_body(const struct perf_event_header *record)
{
	return cursor_over(record + 1, MAX(record->size, sizeof(*record)) - sizeof(*record));
}

// The counter that wrote a record, or 0. Its place is the same for all events of a recording, so
// any of their attributes will do.
uint64_t decode_id(const struct perf_event_attr *attr, const struct perf_event_header *record);
// A sample's time, without the cost of the rest.
uint64_t decode_sample_time(const struct perf_event_attr *attr,
			    const struct perf_event_header *record);

// Zeroed means not throttled.
struct throttle {
	uint64_t since_ns;
};

// Takes one ring's THROTTLE and UNTHROTTLE records, and gives the time that this one shows lost.
uint64_t throttle_pass(struct throttle *throttle, const struct perf_event_header *record,
		       uint64_t time_ns);

// How many records a PERF_RECORD_LOST or PERF_RECORD_LOST_SAMPLES stands for.
uint64_t decode_lost(const struct perf_event_header *record);

enum process_change {
	PROCESS_MAP,
	PROCESS_KERNEL_MAP,
	PROCESS_RENAME,
	PROCESS_EXEC,
	PROCESS_FORK, // Of a thread too: then pid is parent_pid.
	PROCESS_EXIT,
};

struct process_record {
	enum process_change change;
	uint32_t pid, tid;
	uint32_t parent_pid, parent_tid;
	bool ran_before; // A fork that perf made up for a task that it found running.
	uint64_t time_ns;
	const char *text; // A mapping's path or the thread's new name, else "".

	uint64_t start, end, offset;
	// A mapping has a build id, or a device and inode, or neither.
	struct build_id build_id;
	uint64_t device, inode, generation;
};

// False for a record that changes no process's code or name, or is malformed.
MUST_USE bool decode_process_record(const struct perf_event_attr *attr,
				    const struct perf_event_header *record,
				    struct process_record *ret);
