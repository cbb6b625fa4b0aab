#include "sample/stat/arrivals.h"

#include "sample/counters/open.h"
#include "sample/target/hotplug.h"

#include <errno.h>

// More than a tick of any clock that the kernel times counters by.
#define TICK_US 100

// A counter of nothing, whose time runs until its CPU goes offline.
struct sentinel {
	int cpu, fd;
};

struct arrivals {
	const struct target *target;
	const struct notices *notices;
	int hotplug_fd;
	VEC(struct sentinel) sentinels;
};

struct error *arrivals_watch(const struct site *site, const struct cpu_list *counted,
			     const struct notices *notices, struct arrivals **ret)
{
	*ret = NULL;
	if (site->kind != TARGET_CPUS)
		return NULL;
	AUTO(arrivals) *arrivals = NEW(struct arrivals);
	*arrivals = (struct arrivals){site->target, notices, hotplug_listen(), {}};
	union event_attr attr = dummy_attr();
	attr.fields.disabled = 0;
	attr.fields.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
	vec_for(cpu, counted) {
		struct counter_place place = {EVERY_TASK, *cpu, -1};
		int fd = counter_open(&attr, place, -1);
		if (fd < 0 && errno == ENODEV)
			return error_hint(error_new("CPU %d has gone offline", *cpu),
					  "start again, or leave it out with -C");
		if (fd < 0)
			return counter_refusal(errno, NULL, &attr, place);
		vec_push(&arrivals->sentinels, (struct sentinel){*cpu, fd});
	}
	*ret = TAKE(arrivals);
	return NULL;
}

void arrivals_free(struct arrivals *arrivals)
{
	close_guard(&arrivals->hotplug_fd);
	vec_for(sentinel, &arrivals->sentinels)
		close(sentinel->fd);
	vec_free(&arrivals->sentinels);
	free(arrivals);
}

static void miss(const struct arrivals *arrivals, int cpu, struct cpu_list *missed)
{
	const struct cpu_list *wanted = &arrivals->target->cpus;
	if ((wanted->len && !cpu_list_has(wanted, cpu)) || cpu_list_has(missed, cpu))
		return;
	vec_push(missed, cpu);
	for (int *at = &vec_last(missed); at > missed->items && at[-1] > cpu; at--)
		at[0] = TAKE_AS(at[-1], cpu);
	notice(arrivals->notices,
	       "CPU %d came online, and what it has run since is not counted; start again to count it",
	       cpu);
}

void arrivals_listen(struct arrivals *arrivals, struct cpu_list *missed)
{
	for (int cpu; arrivals && (cpu = hotplug_next(arrivals->hotplug_fd)) >= 0;)
		miss(arrivals, cpu, missed);
}

static uint64_t time_enabled(const struct sentinel *sentinel)
{
	uint64_t value_and_time[2];
	return read(sentinel->fd, value_and_time, sizeof(value_and_time)) > 0 ? value_and_time[1]
									      : 0;
}

static bool is_running(const struct sentinel *sentinel)
{
	uint64_t first = time_enabled(sentinel);
	if (time_enabled(sentinel) != first)
		return true;
	usleep(TICK_US);
	return time_enabled(sentinel) != first;
}

void arrivals_check(struct arrivals *arrivals, struct cpu_list *missed)
{
	CLEANUP(cpu_list_free) struct cpu_list online = {};
	arrivals_listen(arrivals, missed);
	if (!arrivals || failed(cpus_online(&online)))
		return;
	const struct sentinel *next = arrivals->sentinels.items,
			      *end = next + arrivals->sentinels.len;
	vec_for(cpu, &online) {
		while (next < end && next->cpu < *cpu)
			next++;
		if (next == end || next->cpu != *cpu ||
		    (!cpu_list_has(missed, *cpu) && !is_running(next)))
			miss(arrivals, *cpu, missed);
	}
}
