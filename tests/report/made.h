// Writes traces whose every sample is known, for testing views.
#pragma once
#include "mmap/trace/writer.h"
#include "tests/support/json.h"
#include "tests/support/shell.h"

// A sample is often only its stack.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define MADE_START_S 100 // On the samples' clock.

// A member left zero gets the default beside it.
struct made_sample {
	// Frames between |, outermost first. A frame is [FILE!]SYMBOL, or [FILE!]0xOFFSET without a
	// name. FILE is a path (/made/app), or "kernel", "jit", "unknown" or "off-cpu".
	const char *stack;
	uint32_t count;	  // 1.
	uint32_t period;  // 1000.
	const char *comm; // "app".
	uint32_t pid;	  // 10.
	uint32_t tid;	  // The pid.
	uint16_t event, cpu;
	uint32_t ms; // After MADE_START_S.
	enum stack_end end;
	const char *text;
	const char *branches; // Frames as above, in pairs: from, to.
};

struct made_trace {
	const struct made_sample *samples; // Ends at one without a stack.
	const struct trace_event *events;  // Ends at one without a name; cpu-clock with stacks.
	const struct trace_metric *metric;
	struct trace_losses losses;
	struct trace_ending ending;
	uint64_t counted;      // By the first event.
	const char *late_name; // What all unnamed JIT code is called by the end.
	bool unfinished;
};

#define SAMPLES(...)                            \
	.samples = (const struct made_sample[]) \
	{                                       \
		__VA_ARGS__,                    \
		{                               \
		}                               \
	}
#define EVENTS(...)                            \
	.events = (const struct trace_event[]) \
	{                                      \
		__VA_ARGS__,                   \
		{                              \
		}                              \
	}
#define EVENT(name_, ...)                                                      \
	{                                                                      \
		.name = name_, .requested = name_, .period = 1000, __VA_ARGS__ \
	}

void write_made_trace(const char *path, const struct made_trace *made);
#define make_trace(path, ...) write_made_trace(path, &(struct made_trace){__VA_ARGS__})

// An event's rows in `prec report --json ARGUMENTS`, as "main=3 work=1" for the key and the field.
const char *rows_of(const char *arguments, int event, const char *key, const char *field);
#define assert_rows(arguments, key, expected) \
	cr_assert_str_eq(rows_of(arguments, 0, key, "samples"), expected)
