#include "sample/counters/rings.h"

#include "base/file.h"
#include "base/text.h"
#include "sample/counters/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>

#define FLAT_RING_SIZE (512 << 10)
#define PROCESS_RING_SIZE (256 << 10)
// A record of a mapping can take 4 KB.
#define SMALLEST_PROCESS_RING (8 << 10)
// With stacks, this much is shared out among the CPUs.
#define ALL_STACK_RINGS (64 << 20)
#define SMALLEST_STACK_RING (2 << 20)
#define LARGEST_STACK_RING (16 << 20)

static struct error *open_ring(struct owned_ring *owned, int cpu, size_t size, size_t watermark)
{
	union event_attr attr = ring_owner_attr(watermark);
	struct counter_place place = {0, cpu, -1};
	owned->fd = counter_open(&attr, place, -1);
	if (owned->fd < 0)
		return counter_refusal(errno, NULL, &attr, place);
	return ring_map(owned->fd, size, &owned->ring);
}

static struct error *open_all(struct rings *rings, const struct cpu_list *cpus, size_t size,
			      size_t process_size)
{
	vec_for(cpu, cpus) {
		vec_push(rings, (struct cpu_rings){*cpu, {.fd = -1}, {.fd = -1}});
		TRY(open_ring(&vec_last(rings).samples, *cpu, size, size / 4));
		// At once, so that a mapped file is opened before it can be deleted.
		TRY(open_ring(&vec_last(rings).processes, *cpu, process_size, 1));
	}
	return NULL;
}

size_t rings_default_size(size_t cpu_count, size_t stack_size)
{
	size_t size = stack_size ? LARGEST_STACK_RING : FLAT_RING_SIZE;
	while (size > SMALLEST_STACK_RING && size * cpu_count > ALL_STACK_RINGS)
		size /= 2;
	return size;
}

static struct error *out_of_locked_memory(void)
{
	struct rlimit locked = {};
	getrlimit(RLIMIT_MEMLOCK, &locked);
	return error_hint(
		error_new(
			"no locked memory is left for even the smallest rings: ulimit -l is %ju KB, and this user's other profilers "
			"hold the %" PRId64 " KB for each CPU of kernel.perf_event_mlock_kb",
			(uintmax_t)locked.rlim_cur / 1024,
			file_number(0, "/proc/sys/kernel/perf_event_mlock_kb")),
		"stop one of them, or raise either limit");
}

struct error *rings_open(struct rings *rings, const struct cpu_list *cpus, size_t size,
			 size_t stack_size, const struct notices *notices)
{
	size_t page = (size_t)getpagesize(), asked = size;
	size_t smallest_process = MAX(SMALLEST_PROCESS_RING, page),
	       process_size = MAX(PROCESS_RING_SIZE, page);
	for (size = size ? size : rings_default_size(cpus->len, stack_size);; rings_free(rings)) {
		struct error *error = open_all(rings, cpus, size, process_size);
		if (!error && size < asked)
			notice(notices,
			       "the rings are %s and not %s, for lack of locked memory; see ulimit -l",
			       format_size(size).text, format_size(asked).text);
		if (!error || (error->errnum != EPERM && error->errnum != ENOMEM) ||
		    vec_last(rings).samples.fd < 0)
			return error;
		error_free(error);
		if (process_size > smallest_process && process_size * 4 > size)
			process_size /= 2;
		else if (size > page)
			size /= 2;
		else
			return out_of_locked_memory();
	}
}

static void close_ring(struct owned_ring *owned)
{
	ring_free(owned->ring);
	close_guard(&owned->fd);
}

void rings_free(struct rings *rings)
{
	vec_for(cpu, rings) {
		close_ring(&cpu->samples);
		close_ring(&cpu->processes);
	}
	vec_free(rings);
}
