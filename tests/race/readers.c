// Under TSan: several "CPUs" keep replacing a mapping and sampling in it, each announcing it in
// another CPU's ring. Every sample must reach the trace, in the file that was mapped at its time.
#include "mmap/trace/reader.h"
#include "tests/support/no_names.h"
#include "tests/support/pipeline.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#define CPUS 3
#define ROUNDS 1500
#define SAMPLES_A_ROUND 40
#define FILES 5
#define FIRST_PID 100
#define CODE_START 0x10000

static struct pipeline line;

static void put(struct fake_ring *ring, const struct perf_event_header *record)
{
	while (!fake_ring_write(ring, record))
		sched_yield();
}

static void start_program(size_t cpu, uint32_t pid)
{
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		char comm[8];
		uint64_t time_ns;
	} exec = {{PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, sizeof(exec)},
		  pid,
		  pid,
		  "app",
		  sample_clock_ns()};
	put(&line.processes.items[cpu], &exec.header);
}

static void announce(size_t cpu, uint32_t pid, unsigned file)
{
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t start, size, offset;
		char path[8];
		uint64_t time_ns;
	} map = {{PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, sizeof(map)},
		 pid,
		 pid,
		 CODE_START,
		 4096,
		 0,
		 {(char)('0' + file)},
		 sample_clock_ns()};
	put(&line.processes.items[cpu], &map.header);
}

static void *play_cpu(void *argument)
{
	size_t cpu = (size_t)argument;
	uint32_t pid = FIRST_PID + (uint32_t)cpu;
	for (unsigned round = 0; round < ROUNDS; round++) {
		announce((cpu + 1) % CPUS, pid, round % FILES);
		for (int i = 0; i < SAMPLES_A_ROUND; i++) {
			// The offset says which file is the right one.
			struct {
				struct perf_event_header header;
				uint64_t id, ip;
				uint32_t pid, tid;
				uint64_t time_ns;
			} sample = {{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(sample)},
				    PIPELINE_COUNTER_ID,
				    CODE_START + round % FILES,
				    pid,
				    pid,
				    sample_clock_ns()};
			put(&line.samples.items[cpu], &sample.header);
		}
	}
	return NULL;
}

static void count_right(void *right, const struct trace_block *block)
{
	const struct trace_dictionary *known = block->dictionary;
	for (size_t i = 0; i < block->sample_count; i++) {
		const struct trace_frame *frame = &known->frames.items[block->samples[i].frame];
		const char *path =
			known->files.items[known->functions.items[frame->function].file].path;
		*(size_t *)right += (uint64_t)(path[0] - '0') == frame->offset;
	}
}

int main(void)
{
	pipeline_start(&line, CPUS, 1 << 16,
		       (struct planned_counter){.stacks.call_graph = CALL_GRAPH_NONE}, &no_names);
	// Before the threads start, as a ring has room for one producer only.
	for (size_t cpu = 0; cpu < CPUS; cpu++)
		start_program(cpu, FIRST_PID + (uint32_t)cpu);
	must(collector_start(line.collector));
	pthread_t cpus[CPUS];
	for (size_t cpu = 0; cpu < CPUS; cpu++) {
		if (!reader_start_thread(line.readers.items[cpu]) ||
		    pthread_create(&cpus[cpu], NULL, play_cpu, (void *)cpu))
			abort();
	}
	for (size_t cpu = 0; cpu < CPUS; cpu++)
		pthread_join(cpus[cpu], NULL);
	pipeline_finish(&line);

	AUTO(trace_reader) *reader = NULL;
	size_t right = 0, expected = (size_t)CPUS * ROUNDS * SAMPLES_A_ROUND;
	must(trace_reader_open(line.trace_fd, "trace", &reader));
	must(trace_reader_read(reader, 0, UINT64_MAX,
			       &(struct trace_visitor){.block = count_right, .context = &right}));
	printf("readers: %zu of %zu samples arrived in the right file\n", right, expected);
	return right != expected;
}
