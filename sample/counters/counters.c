#include "sample/counters/counters.h"

#include "base/table.h"
#include "sample/counters/terms.h"

#include <errno.h>
#include <sys/ioctl.h>

#define TRACKER SIZE_MAX
#define GUARD (SIZE_MAX - 1)

struct open_counter {
	int fd;
	size_t planned; // Its position in the plan, TRACKER or GUARD.
	pid_t tid;
	int cpu;
	bool replaced;		   // Kept only for its totals.
	uint64_t counted, dropped; // As last read.
};

DEFINE_SET(task_set, pid_t)

struct counters {
	const struct plan *plan;
	const struct rings *rings;
	const struct site *site;
	struct counter_listener listener;
	VEC(struct open_counter) open;
	struct task_set sampled;
	bool enabled;
};

struct counters *counters_new(const struct plan *plan, const struct rings *rings,
			      const struct site *site, struct counter_listener listener)
{
	struct counters *counters = NEW(struct counters);
	*counters = (struct counters){plan, rings, site, .listener = listener};
	return counters;
}

static void close_from(struct counters *counters, size_t first)
{
	while (counters->open.len > first)
		close(counters->open.items[--counters->open.len].fd);
}

void counters_free(struct counters *counters)
{
	if (!counters)
		return;
	close_from(counters, 0);
	vec_free(&counters->open);
	task_set_free(&counters->sampled);
	free(counters);
}

// Where the tracker cannot stop the kernel from swapping counters between a task and its children,
// a counter that they do not inherit does it, if only for that task.
static bool needs_guard(const struct counters *counters)
{
	return counters->site->kind != TARGET_CPUS &&
	       !(counters->plan->tracker.fields.sample_type & PERF_SAMPLE_READ);
}

// Before Linux 6.2 a task's hardware counters are swapped apart from its software ones, so they
// need a guard of their own kind.
static const struct planned_counter *first_on_hardware(const struct plan *plan)
{
	vec_for(planned, &plan->counters) {
		if (!is_software(&planned->attr.fields))
			return planned;
	}
	return NULL;
}

size_t counters_per_task(const struct counters *counters, bool sampled)
{
	size_t guards = !needs_guard(counters) ? 0 : first_on_hardware(counters->plan) ? 2 : 1;
	size_t samplers = counters->rings->len * counters->plan->counters.len + guards;
	return counters->rings->len + (sampled ? samplers : 0);
}

static struct error *open_one(struct counters *counters, const union event_attr *attr,
			      size_t planned, struct counter_place place, int leader_fd,
			      const struct owned_ring *ring)
{
	int fd = counter_open(attr, place, leader_fd);
	if (fd < 0) {
		int errnum = errno;
		struct error *error = counter_refusal(
			errnum,
			planned < GUARD ? counters->plan->counters.items[planned].event : NULL,
			attr, place);
		error->errnum = errnum;
		return error;
	}
	vec_push(&counters->open,
		 (struct open_counter){fd, planned, place.tid, place.cpu, .replaced = false});
	if (ring && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
		return error_os(errno, "cannot connect a counter to the ring of CPU %d", place.cpu);
	return NULL;
}

static struct error *add_samplers(struct counters *counters, size_t ring,
				  struct counter_place place)
{
	int leader_fd = -1;
	for (size_t i = 0; i < counters->plan->counters.len; i++) {
		const struct planned_counter *planned = &counters->plan->counters.items[i];
		bool member = planned->leader != NO_LEADER && (size_t)planned->leader != i;
		leader_fd = member ? leader_fd : -1;
		// A group goes where its leader goes.
		if (member ? leader_fd < 0 : !event_runs_on(planned->event, place.cpu))
			continue;
		TRY(open_one(counters, &planned->attr, i, place, leader_fd,
			     &counters->rings->items[ring].samples));
		int fd = vec_last(&counters->open).fd;
		leader_fd = member ? leader_fd : fd;
		TRY(counter_filter(fd, planned->event));
		uint64_t id = 0;
		ioctl(fd, PERF_EVENT_IOC_ID, &id);
		counters->listener.opened(counters->listener.context, ring, id, i);
	}
	return NULL;
}

static void switch_from(struct counters *counters, size_t first)
{
	for (size_t i = first; i < counters->open.len; i++) {
		const struct open_counter *open = &counters->open.items[i];
		if (open->planned < GUARD && !open->replaced &&
		    counters->plan->counters.items[open->planned].attr.fields.disabled)
			ioctl(open->fd,
			      counters->enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			      0);
	}
}

// They are never enabled, and so take no room on the PMU.
static struct error *add_guards(struct counters *counters, pid_t tid)
{
	struct counter_place place = {tid, ANY_CPU, -1};
	union event_attr guard = dummy_attr();
	TRY(open_one(counters, &guard, GUARD, place, -1, NULL));
	const struct planned_counter *hardware = first_on_hardware(counters->plan);
	if (!hardware)
		return NULL;
	guard = hardware->attr;
	guard.fields.disabled = 1;
	guard.fields.inherit = guard.fields.enable_on_exec = 0;
	TRY(event_first_cpu(hardware->event, &counters->site->cpus, &place.cpu));
	return open_one(counters, &guard, GUARD, place, -1, NULL);
}

// Everywhere and in every cgroup: code may be mapped in one place and run in another.
static struct error *add_tracker(struct counters *counters, pid_t tid, const struct cpu_rings *cpu)
{
	struct error *error =
		open_one(counters, &counters->plan->tracker, TRACKER,
			 (struct counter_place){tid, cpu->cpu, -1}, -1, &cpu->processes);
	if (!error || tid != EVERY_TASK || error->errnum != ENODEV)
		return error;
	error_free(error); // The CPU is offline.
	return NULL;
}

static struct error *add_all(struct counters *counters, pid_t tid, bool sampled)
{
	const struct site *site = counters->site;
	for (size_t i = 0; sampled && i < counters->rings->len; i++) {
		int cpu = counters->rings->items[i].cpu;
		if (cpu_list_has(&site->cpus, cpu))
			TRY(add_samplers(counters, i,
					 (struct counter_place){tid, cpu, site->cgroup_fd}));
	}
	if (sampled && needs_guard(counters))
		TRY(add_guards(counters, tid));
	vec_for(cpu, counters->rings)
		TRY(add_tracker(counters, tid, cpu));
	return NULL;
}

struct error *counters_add(struct counters *counters, pid_t tid, bool sampled)
{
	size_t first = counters->open.len;
	struct error *error = add_all(counters, tid, sampled);
	if (error) {
		close_from(counters, first);
		return error;
	}
	if (sampled)
		task_set_intern(&counters->sampled, tid);
	if (counters->enabled)
		switch_from(counters, first);
	return NULL;
}

struct error *counters_renew_cpu(struct counters *counters, size_t ring)
{
	const struct site *site = counters->site;
	const struct cpu_rings *cpu = &counters->rings->items[ring];
	// They still work if they were opened after the CPU came.
	vec_for(open, &counters->open) {
		if (open->cpu == cpu->cpu && !open->replaced) {
			open->replaced = true;
			ioctl(open->fd, PERF_EVENT_IOC_DISABLE, 0);
		}
	}
	TRY(add_tracker(counters, EVERY_TASK, cpu));
	if (site->target->cpus.len && !cpu_list_has(&site->target->cpus, cpu->cpu))
		return NULL;
	size_t first = counters->open.len;
	struct error *error = add_samplers(
		counters, ring, (struct counter_place){EVERY_TASK, cpu->cpu, site->cgroup_fd});
	switch_from(counters, first);
	return error;
}

bool counters_were_opened_on(const struct counters *counters, pid_t tid)
{
	return task_set_find(&counters->sampled, tid);
}

void counters_enable(struct counters *counters, bool enabled)
{
	counters->enabled = enabled;
	switch_from(counters, 0);
	// A thread that was being created just then may have copied the old state.
	if (enabled && counters->site->kind != TARGET_CPUS)
		switch_from(counters, 0);
}

// A counter that has failed reads as empty, and keeps its last figures.
static void read_one(struct open_counter *open, uint64_t format, uint64_t *words, size_t room)
{
	if (read(open->fd, words, room * sizeof(*words)) <= 0)
		return;
	// A group's values follow their number, the leader's first.
	const uint64_t *own = words + !!(format & PERF_FORMAT_GROUP);
	open->counted = own[0];
	open->dropped = format & PERF_FORMAT_LOST ? own[1] : 0;
}

struct trace_losses counters_read(struct counters *counters, struct event_totals *totals)
{
	struct trace_losses losses = {};
	size_t room = 2 * counters->plan->counters.len + 2;
	AUTO_FREE uint64_t *words = mem_alloc(room, sizeof(*words));
	vec_for(open, &counters->open) {
		if (open->planned == TRACKER) {
			read_one(open, counters->plan->tracker.fields.read_format, words, room);
			losses.process_records += open->dropped;
		}
		if (open->planned >= GUARD)
			continue;
		const struct planned_counter *planned =
			&counters->plan->counters.items[open->planned];
		read_one(open, planned->attr.fields.read_format, words, room);
		if (is_clock(&planned->attr.fields)) {
			losses.throttles += open->dropped;
			losses.throttled_ns += open->dropped * planned->attr.fields.sample_period;
		} else {
			losses.samples += open->dropped;
		}
		if (totals && planned->role != ROLE_SWITCH_STACK)
			totals[planned->described_as].counted += open->counted;
	}
	return losses;
}
