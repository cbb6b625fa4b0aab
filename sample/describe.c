#include "sample/describe.h"

#include "sample/counters/open.h"

void describe_attr(const struct perf_event_attr *attr, enum call_graph call_graph,
		   struct trace_event *described)
{
	described->type = attr->type;
	described->config = attr->config;
	*(attr->freq ? &described->frequency : &described->period) = attr->sample_period;
	bool branches =
		attr->sample_type & PERF_SAMPLE_BRANCH_STACK && call_graph != CALL_GRAPH_LBR;
	described->flags |= (is_clock(attr) ? EVENT_NANOSECONDS : 0) |
			    (call_graph != CALL_GRAPH_NONE ? EVENT_STACKS : 0) |
			    (attr->exclude_kernel ? EVENT_USER_ONLY : 0) |
			    (attr->exclude_user ? EVENT_KERNEL_ONLY : 0) |
			    (branches ? EVENT_BRANCHES : 0) |
			    (attr->sample_type & PERF_SAMPLE_RAW ? EVENT_TEXT : 0);
}
