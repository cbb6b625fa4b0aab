// A perf.data file's recording, in the terms of a trace and of the resolver.
#pragma once
#include "mmap/perfdata/recording.h"
#include "sample/tasks/resolver.h"

struct description {
	struct trace_info info;
	uint16_t machine; // EM_NONE for one whose stacks we cannot unwind.
	// One of each for every event.
	struct trace_event *events;
	struct stack_method *methods;
};

// The strings belong to the recording.
void description_make(struct description *description, struct recording *recording);
void description_free(struct description *description);
