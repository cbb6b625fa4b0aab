#include "sample/probe.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>

#define OWN_TASK 0
#define ANY_TASK (-1)

static int try_open(union event_attr attr, pid_t task, int cpu)
{
	attr.fields.size = sizeof(attr);
	attr.fields.disabled = 1;
	AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attr, task, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? errno : 0;
}

static union event_attr in_user_mode(union event_attr attr)
{
	attr.fields.exclude_kernel = attr.fields.exclude_hv = 1;
	return attr;
}

// Asks for an event of that type that does not exist. The kernel checks permission first, so
// the errno that says "no such event" means that real ones are allowed.
static int probe_type(uint32_t type, int no_such_event)
{
	union event_attr attr = {.words = {}};
	attr.fields.type = type;
	attr.fields.config = INT32_MAX;
	int errnum = try_open(in_user_mode(attr), OWN_TASK, ANY_CPU);
	return errnum == no_such_event ? 0 : errnum;
}

// Two things are slow, and avoided where the answer is the same: the machine's first event on a
// task waits for an RCU grace period, and so does the closing of a tracepoint.
// 0 if the event opens, at least for user mode; else the errno. For a tracepoint it tells only
// whether tracepoints open at all.
static int probe_event(const struct event *event)
{
	uint32_t type = event->attr.fields.type;
	if (type == PERF_TYPE_TRACEPOINT)
		return probe_type(type, EINVAL);
	int cpu = event->cpus.len ? event->cpus.items[0] : sched_getcpu();
	if (type == PERF_TYPE_SOFTWARE) {
		// Every kernel has the first nine, and opening any but a clock patches its code.
		union event_attr attr = in_user_mode(event->attr);
		if (attr.fields.config <= PERF_COUNT_SW_EMULATION_FAULTS)
			attr.fields.config = PERF_COUNT_SW_CPU_CLOCK;
		// The right to watch a whole CPU is checked only once the event has been found.
		int errnum = try_open(attr, ANY_TASK, cpu);
		return errnum == EACCES ? probe_type(type, ENOENT) : errnum;
	}
	int errnum = try_open(event->attr, ANY_TASK, cpu);
	if (!errnum || event->cpu_wide)
		return errnum;
	errnum = try_open(event->attr, OWN_TASK, ANY_CPU);
	if (errnum != EACCES || event->levels_chosen)
		return errnum;
	// A PMU that cannot leave the kernel out says EINVAL; privilege is what it needs.
	errnum = try_open(in_user_mode(event->attr), OWN_TASK, ANY_CPU);
	return errnum == EINVAL ? EACCES : errnum;
}

void probe_listing(struct listing *listing)
{
	int tracepoints = probe_type(PERF_TYPE_TRACEPOINT, EINVAL), vendor = NOT_PROBED;
	vec_for(listed, &listing->events) {
		vec_for(event, &listed->events) {
			if ((listed->errnum = probe_event(event)))
				break;
		}
		if (listed->kind == LISTED_TRACEPOINT)
			listed->errnum = tracepoints;
		// Vendor names are all raw codes of the core PMU: one answers for the rest.
		if (listed->kind == LISTED_VENDOR && listed->events.len)
			vendor = listed->errnum;
		else if (listed->kind == LISTED_VENDOR)
			listed->errnum = vendor;
	}
}
