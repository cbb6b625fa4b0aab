#include "sample/stat/tally.h"

#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>

// A thread may swap counters with its new child between the opens of a leader and a member.
#define GROUP_ATTEMPTS 50

struct open_count {
	int fd;
	pid_t tid;
	size_t row;
	struct reading last;
};

struct tally {
	const struct stat_setup *setup;
	const struct site *site;
	VEC(struct open_count) open;
};

struct tally *tally_new(const struct stat_setup *setup, const struct site *site)
{
	return mem_copy(&(struct tally){setup, site, {}}, sizeof(struct tally));
}

static void close_from(struct tally *tally, size_t first)
{
	while (tally->open.len > first)
		close(tally->open.items[--tally->open.len].fd);
}

void tally_free(struct tally *tally)
{
	close_from(tally, 0);
	vec_free(&tally->open);
	free(tally);
}

size_t tally_descriptors_per_task(const struct tally *tally)
{
	size_t count = 0;
	vec_for(counter, &tally->setup->counters)
		count += counter->on_tasks;
	return count;
}

bool tally_inherits(const struct tally *tally)
{
	bool inherits = false;
	vec_for(counter, &tally->setup->counters)
		inherits |= counter->attr.fields.inherit;
	return inherits;
}

static struct error *open_group(struct tally *tally, const struct stat_counter *leader, pid_t tid,
				size_t slot)
{
	const struct stat_counter *counter = leader, *last = &vec_last(&tally->setup->counters);
	struct counter_place place = {tid, leader->slots.items[slot].cpu,
				      leader->event->cpu_wide ? -1 : tally->site->cgroup_fd};
	int leader_fd = -1;
	do {
		int fd = counter_open(&counter->attr, place, leader_fd), errnum = errno;
		if (fd < 0) {
			struct error *error =
				counter_refusal(errnum, counter->event, &counter->attr, place);
			error->errnum = errnum;
			return error;
		}
		vec_push(&tally->open,
			 (struct open_count){fd, tid, counter->slots.items[slot].row, {}});
		TRY(counter_filter(fd, counter->event));
		leader_fd = counter->leads ? fd : leader_fd;
	} while (counter++ != last && !counter->leads);
	if (!leader->attr.fields.enable_on_exec && ioctl(leader_fd, PERF_EVENT_IOC_ENABLE, 0))
		return error_os(errno, "cannot start %s", leader->event->name);
	return NULL;
}

static struct error *open_all(struct tally *tally, pid_t tid)
{
	vec_for(counter, &tally->setup->counters) {
		if (!counter->leads || counter->on_tasks == (tid == EVERY_TASK))
			continue;
		for (size_t slot = 0; slot < counter->slots.len; slot++)
			TRY(open_group(tally, counter, tid, slot));
	}
	return NULL;
}

struct error *tally_add(struct tally *tally, pid_t tid)
{
	size_t first = tally->open.len;
	for (int attempt = 1;; attempt++) {
		struct error *error = open_all(tally, tid);
		if (!error)
			return NULL;
		close_from(tally, first);
		if (error->errnum != EINVAL || tid == EVERY_TASK || attempt == GROUP_ATTEMPTS)
			return error;
		error_free(error);
	}
}

void tally_remove(struct tally *tally, pid_t tid)
{
	size_t kept = 0;
	vec_for(open, &tally->open) {
		if (open->tid == tid)
			close(open->fd);
		else
			tally->open.items[kept++] = *open;
	}
	tally->open.len = kept;
}

void count_add_reading(struct count *row, const struct counted_event *event, struct reading now,
		       struct reading last)
{
	double enabled = (double)(now.enabled_ns - last.enabled_ns);
	double running = (double)(now.running_ns - last.running_ns);
	double value = (double)(now.value - (event->snapshot ? 0 : last.value));
	if (running > 0 && running < enabled && !event->some_cpus && !event->snapshot)
		value = round(value * enabled / running);
	row->value += value;
	row->enabled_ns += enabled;
	row->running_ns += running;
}

void tally_read(struct tally *tally, struct counts *counts)
{
	const struct counts *blank = &tally->setup->blank;
	counts->events = blank->events;
	counts->event_count = blank->event_count;
	counts->rows.len = 0;
	vec_for(row, &blank->rows) {
		vec_push(&counts->rows, *row);
		vec_last(&counts->rows).counted = blank->events[row->event].supported;
	}
	vec_for(open, &tally->open) {
		if (open->row == NO_ROW)
			continue;
		struct count *row = &counts->rows.items[open->row];
		struct reading now;
		// A pinned counter that lost its place reads as empty.
		if (read(open->fd, &now, sizeof(now)) == sizeof(now))
			count_add_reading(row, &counts->events[row->event], now,
					  TAKE_AS(open->last, now));
		else
			row->counted = false;
	}
	// With no time enabled the tasks did not run, and 0 is their true count.
	vec_for(row, &counts->rows) {
		if (row->enabled_ns > 0 && row->running_ns == 0 &&
		    !counts->events[row->event].some_cpus)
			row->counted = false;
	}
}
