// What the writer and the reader of a trace share. docs/trace-format.md has the bytes.
#pragma once
#include "base/clock.h"
#include "mmap/code_file.h"

#define MAX_TRACE_EVENTS 4096
#define MAX_STACK_FRAMES 4096
#define MAX_BRANCHES 1024
#define MAX_SAMPLE_TEXT 4096
#define COMM_SIZE 16
#define UNKNOWN_CPU UINT16_MAX
// A sample in [off-cpu] is a wait that ends at its time and lasts for its period, at most this.
#define LONGEST_WAIT_NS (2 * NS_PER_S)

// Why a walk towards the root ended. The numbers are stored in traces.
enum stack_end {
	STACK_WHOLE = 0,	  // At the root, or no stack was asked for.
	STACK_COPY_TOO_SMALL = 1, // A larger --call-graph dwarf,BYTES would help.
	STACK_NO_RULE = 2,	  // Nothing says where the caller is.
	STACK_TOO_DEEP = 3,	  // At max-stack=, the kernel's limit or MAX_STACK_FRAMES.
	STACK_SHED = 4,		  // The reader was behind, and gave up depth to keep samples.
	STACK_CHAIN_BROKE = 5,	  // --call-graph fp or lbr stopped short; -g would help.
	STACK_UNREADABLE = 6,	  // The kernel could not copy a page of the stack.
	STACK_ENDS
};

// The numbers are stored in traces.
enum event_flag {
	EVENT_NANOSECONDS = 1 << 0, // Its periods are time.
	EVENT_STACKS = 1 << 1,
	EVENT_USER_ONLY = 1 << 2,     // Kernel mode is left out,
	EVENT_KERNEL_DENIED = 1 << 3, // and not by the user's choice.
	EVENT_FOLLOWER =
		1 << 4, // Read when its leader samples (:S): a period is what it counted since.
	EVENT_BRANCHES = 1 << 5,
	EVENT_TEXT = 1 << 6,	 // Its samples carry a tracepoint's fields.
	EVENT_UNTIMED = 1 << 7,	 // time=0: its samples' times are not to be shown.
	EVENT_STAND_IN = 1 << 8, // The machine could not count what was asked for.
	EVENT_KERNEL_ONLY = 1 << 9,
};

struct trace_event {
	const char *name;      // What was really sampled.
	const char *requested; // What the user typed.
	uint32_t type;	       // As in perf_event_attr.
	uint64_t config;
	uint64_t period, frequency; // As opened; one of them is 0.
	uint64_t most_shown;	    // From nr=, or 0.
	int32_t leader;		    // The position of its group's leader, or -1.
	uint32_t flags;
};

// The usual time from one of its samples to the next; 0 if there is none.
static inline uint64_t event_interval_ns(const struct trace_event *event)
{
	if (event->flags & EVENT_FOLLOWER)
		return 0;
	if (event->frequency)
		return NS_PER_S / event->frequency;
	return event->flags & EVENT_NANOSECONDS ? event->period : 0;
}

struct trace_metric {
	const char *name;
	const char *program; // For metric_evaluate().
};

// What is known when a recording starts. No string is NULL.
struct trace_info {
	const char *command; // prec's own command line, quoted for a shell.
	const char *target;  // In words: the command that ran, "pid 12,13", "all CPUs".
	const char *version, *host, *kernel, *arch, *cpu_model;
	uint32_t cpu_count;
	uint64_t start_ns;	// On the samples' clock, CLOCK_MONOTONIC.
	uint64_t start_real_ns; // The same moment since 1970; 0 if unknown.
	const struct trace_event *events;
	size_t event_count;
	const struct trace_metric *metrics;
	size_t metric_count;
};

// What went missing. Each block holds the share since the one before.
struct trace_losses {
	uint64_t samples;
	uint64_t process_records;
	uint64_t throttles, throttled_ns;
};

static inline void losses_add(struct trace_losses *sum, const struct trace_losses *more)
{
	sum->samples += more->samples;
	sum->process_records += more->process_records;
	sum->throttles += more->throttles;
	sum->throttled_ns += more->throttled_ns;
}

// Of one event over the whole recording, overwritten segments included.
struct event_totals {
	uint64_t counted; // What its counters read at the end; 0 if unknown.
	uint64_t sampled; // The sum of its samples' periods.
};

// What is known when a recording ends.
struct trace_ending {
	uint64_t end_ns;
	uint64_t user_ns, system_ns;	   // The targets' CPU time; both 0 if unknown.
	uint64_t tasks_ended;		   // Each took an unfinished period with it.
	const struct event_totals *totals; // One for each event.
	bool input_cut;			   // Converted from a file that was itself incomplete.
};

struct trace_thread {
	uint32_t pid, tid;
	char comm[COMM_SIZE]; // At the time of the sample; padded with NULs, at least one.
};
