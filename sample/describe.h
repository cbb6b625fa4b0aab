// What a trace says about an event, as far as that follows from its attributes.
#pragma once
#include "mmap/trace/trace.h"
#include "parse/event.h"

// Sets the type, the config and the rate, and adds to the flags.
void describe_attr(const struct perf_event_attr *attr, enum call_graph call_graph,
		   struct trace_event *described);
