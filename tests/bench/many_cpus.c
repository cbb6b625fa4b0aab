// many_cpus CPUS HZ SECONDS COMMAND...: keeps the kernel's records of a command sampled with
// stacks, for SECONDS or with 0 to its end, then deals them out once to that many synthetic rings,
// in bursts as at 4 kHz and with no pause. Prints, as JSON, the samples that a reader and the
// writer each get through in a second of CPU time, and those that pass in a second of holding the
// readers' busiest lock.
#include "base/clock.h"
#include "base/table.h"
#include "report/symbols/namer.h"
#include "sample/tasks/live_kernel.h"
#include "tests/bench/capture.h"
#include "tests/support/pipeline.h"

#include <pthread.h>
#include <signal.h>

#define BURST 16

struct holding {
	uint64_t since_ns, total_ns;
};

DEFINE_TABLE(lock_table, pthread_mutex_t *, struct holding)

static struct capture capture;
static struct buffer samples, process_records;
static struct lock_table locks;
static _Thread_local bool timing_locks;

// The linker puts the last two in place of the first two.
int real_lock(pthread_mutex_t *mutex) __asm__("__real_pthread_mutex_lock");
int real_unlock(pthread_mutex_t *mutex) __asm__("__real_pthread_mutex_unlock");
int timed_lock(pthread_mutex_t *mutex) __asm__("__wrap_pthread_mutex_lock");
int timed_unlock(pthread_mutex_t *mutex) __asm__("__wrap_pthread_mutex_unlock");

int timed_lock(pthread_mutex_t *mutex)
{
	if (timing_locks) {
		struct holding *holding = &lock_table_add(&locks, mutex, NULL)->value;
		holding->since_ns = clock_ns(CLOCK_MONOTONIC);
	}
	return real_lock(mutex);
}

int timed_unlock(pthread_mutex_t *mutex)
{
	struct lock_table_entry *lock = timing_locks ? lock_table_find(&locks, mutex) : NULL;
	if (lock && lock->value.since_ns)
		lock->value.total_ns +=
			clock_ns(CLOCK_MONOTONIC) - TAKE_AS(lock->value.since_ns, 0);
	return real_unlock(mutex);
}

static uint64_t longest_held_ns(void)
{
	uint64_t longest_ns = 1;
	vec_for(lock, &locks)
		longest_ns = MAX(longest_ns, lock->value.total_ns);
	return longest_ns;
}

// A copy of a stack is cut to its real bytes, or the samples would not fit in memory.
static void keep(const struct perf_event_header *record)
{
	struct kernel_sample sample;
	if (record->type != PERF_RECORD_SAMPLE ||
	    !decode_sample(&capture.plan.counters.items[0].attr.fields, record, &sample)) {
		buffer_add(&process_records, record, record->size);
		return;
	}
	if (!sample.stack)
		return;
	size_t at = samples.len, room = sample.stack_size + 8 - sample.stack_size % 8;
	buffer_add(&samples, record,
		   (size_t)(sample.stack - (const uint8_t *)record) - sizeof(uint64_t));
	buffer_add_uint(&samples, MIN(room, sample.stack_room), sizeof(uint64_t));
	buffer_add(&samples, sample.stack, MIN(room, sample.stack_room));
	buffer_add_uint(&samples, sample.stack_size, sizeof(uint64_t));
	struct perf_event_header *copy = (void *)(samples.items + at);
	copy->size = (uint16_t)(samples.len - at);
	*(uint64_t *)(copy + 1) = PIPELINE_COUNTER_ID;
}

struct dealing {
	size_t at, count;
	uint64_t reading_ns, writing_ns;
};

// Else this hoard would leave the others only pages that a hypervisor has yet to back.
static void give_back_samples(size_t from, size_t to)
{
	uintptr_t page = (uintptr_t)getpagesize(), start = (uintptr_t)samples.items;
	uintptr_t first = MAX((start + from) & -page, roundup(start, page)),
		  end = (start + to) & -page;
	if (first < end)
		madvise((void *)first, end - first, MADV_DONTNEED);
}

// This thread runs each reader in turn, and then the writer.
static void deal_round(struct pipeline *line, struct dealing *dealing)
{
	size_t from = dealing->at;
	for (size_t cpu = 0; cpu < line->readers.len; cpu++) {
		for (int i = 0; i < BURST && dealing->at < samples.len; i++, dealing->count++) {
			const struct perf_event_header *record =
				(const void *)(samples.items + dealing->at);
			if (!fake_ring_write(&line->samples.items[cpu], record))
				abort();
			dealing->at += record->size;
		}
		uint64_t before_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
		timing_locks = line->readers.len > 1;
		reader_drain(line->readers.items[cpu]);
		timing_locks = false;
		dealing->reading_ns += clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before_ns;
	}
	give_back_samples(from, dealing->at);
	uint64_t before_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	collector_drain(line->collector);
	if (dealing->at == samples.len)
		pipeline_finish(line);
	dealing->writing_ns += clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before_ns;
}

int main(int argc, char **argv)
{
	if (argc < 5)
		return 2;
	size_t cpus = strtoul(argv[1], NULL, 10);
	capture.target.duration_ns = strtoul(argv[3], NULL, 10) * NS_PER_S;
	capture_open(&capture, argv + 4, strtoul(argv[2], NULL, 10), true);
	capture_run(&capture, keep);
	// A JIT's code is read from its process.
	bool lives = capture.target.duration_ns && !session_command_ended(capture.session);
	pid_t command = (pid_t)session_site(capture.session)->command_pid;
	if (lives)
		kill(command, SIGSTOP);

	static struct pipeline line;
	pipeline_start(&line, cpus, rings_default_size(cpus, MAX_STACK_SIZE),
		       capture.plan.counters.items[0], namer_new(NULL));
	line.plan.tracker = capture.plan.tracker;
	live_kernel_announce(line.shared.tasks);
	for (size_t at = 0; at < process_records.len;
	     at += ((struct perf_event_header *)(process_records.items + at))->size)
		fake_ring_write(&line.processes.items[0],
				(const void *)(process_records.items + at));

	struct dealing dealing = {};
	while (dealing.at < samples.len)
		deal_round(&line, &dealing);
	if (lives)
		kill(command, SIGKILL);
	session_finish(capture.session);
	session_free(capture.session);
	if (!dealing.count || trace_writer_samples(line.writer) != dealing.count)
		return 1;
	double scale = (double)dealing.count * 1e9;
	printf("\n{\"samples\": %zu, \"reader\": %.0f, \"writer\": %.0f, \"lock\": %.0f}\n",
	       dealing.count, scale / (double)dealing.reading_ns,
	       scale / (double)dealing.writing_ns, scale / (double)longest_held_ns());
	return 0;
}
