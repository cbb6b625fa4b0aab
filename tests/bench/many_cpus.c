// many_cpus CPUS COMMAND...: keeps the kernel's records of a command sampled with stacks, then
// deals them out once to that many synthetic rings, in bursts as at 4 kHz. Prints, as JSON, the
// samples that a reader and the writer each get through in a second of CPU time, and those that
// pass in a second of holding the readers' busiest lock.
#include "base/clock.h"
#include "base/table.h"
#include "report/symbols/namer.h"
#include "sample/tasks/live_kernel.h"
#include "tests/bench/capture.h"
#include "tests/support/pipeline.h"

#include <pthread.h>

#define CAPTURE_HZ 15000
#define RING_SIZE (2 << 20)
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

// Gives the CPU time of the readers, which this thread runs one after the other.
static uint64_t deal_out(struct pipeline *line, size_t *count)
{
	uint64_t reading_ns = 0;
	timing_locks = true;
	for (size_t at = 0, cpu = 0; at < samples.len; cpu = (cpu + 1) % line->readers.len) {
		for (int i = 0; i < BURST && at < samples.len; i++) {
			const struct perf_event_header *record = (const void *)(samples.items + at);
			if (!fake_ring_write(&line->samples.items[cpu], record))
				break;
			at += record->size;
			++*count;
		}
		uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		reader_drain(line->readers.items[cpu]);
		reading_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	}
	timing_locks = false;
	return reading_ns;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	capture_open(&capture, argv + 2, CAPTURE_HZ, true);
	capture_run(&capture, keep);
	session_free(capture.session);

	static struct pipeline line;
	pipeline_start(&line, strtoul(argv[1], NULL, 10), RING_SIZE, capture.plan.counters.items[0],
		       namer_new(NULL));
	line.plan.tracker = capture.plan.tracker;
	live_kernel_announce(line.shared.tasks);
	for (size_t at = 0; at < process_records.len;
	     at += ((struct perf_event_header *)(process_records.items + at))->size)
		fake_ring_write(&line.processes.items[0],
				(const void *)(process_records.items + at));

	// The writer starts afterwards, so that its time stands alone and nothing expires early.
	size_t count = 0;
	uint64_t reading_ns = deal_out(&line, &count);
	// Else this hoard would leave the writer only pages that a hypervisor has yet to back.
	buffer_free(&samples);
	uint64_t before_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	pipeline_finish(&line);
	uint64_t writing_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before_ns;
	if (trace_writer_samples(line.writer) != count)
		return 1;
	printf("{\"samples\": %zu, \"reader\": %.0f, \"writer\": %.0f, \"lock\": %.0f}\n", count,
	       (double)count * 1e9 / (double)reading_ns, (double)count * 1e9 / (double)writing_ns,
	       (double)count * 1e9 / (double)longest_held_ns());
	return 0;
}
