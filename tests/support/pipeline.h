// The real readers and writer, fed from rings that the caller fills in place of the kernel.
#pragma once
#include "sample/recorder/collector.h"
#include "sample/tasks/live_code.h"
#include "tests/support/fake_ring.h"

#include <sys/eventfd.h>

#define PIPELINE_COUNTER_ID 1

struct pipeline {
	struct plan plan;
	struct trace_info info;
	struct live_code *live_code;
	struct reader_context shared;
	VEC(struct fake_ring) samples, processes; // One of each for a CPU.
	struct rings rings;
	struct reader_list readers;
	struct trace_writer *writer;
	struct collector *collector;
	int trace_fd;
};

static inline void must(struct error *error)
{
	if (error)
		abort();
}

// Records have an identifier, an address, ids and a time, then whatever `counter` adds.
static inline void pipeline_start(struct pipeline *line, size_t cpus, size_t ring_size,
				  struct planned_counter counter, const struct namer *namer)
{
	*line = (struct pipeline){.plan.wall_event = -1,
				  .live_code = live_code_new(),
				  .trace_fd = memfd_create("trace", 0)};
	line->plan.tracker.fields.sample_id_all = 1;
	line->plan.tracker.fields.sample_type = PERF_SAMPLE_TIME;
	counter.attr.fields.sample_type |=
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	counter.attr.fields.sample_period = 1;
	vec_push(&line->plan.counters, counter);
	vec_push(&line->plan.events,
		 (struct trace_event){
			 .name = "fake", .requested = "fake", .period = 1, .leader = -1});
	line->info = (struct trace_info){"",
					 "",
					 "",
					 "",
					 "",
					 "",
					 "",
					 (uint32_t)cpus,
					 sample_clock_ns(),
					 0,
					 line->plan.events.items,
					 1,
					 NULL,
					 0};

	for (size_t cpu = 0; cpu < cpus; cpu++) {
		vec_push(&line->samples, fake_ring_open(ring_size));
		vec_push(&line->processes, fake_ring_open(MAX(ring_size, 1 << 20)));
		// A memfd is always readable, so the readers never sleep.
		vec_push(&line->rings, (struct cpu_rings){(int)cpu,
							  {vec_last(&line->samples).fd,
							   vec_last(&line->samples).ring},
							  {-1, vec_last(&line->processes).ring}});
	}
	struct code_finder finder = live_code_finder(line->live_code);
	struct tasks *tasks = tasks_new(&finder);
	line->shared = (struct reader_context){
		.plan = &line->plan,
		.tasks = tasks,
		.feed = feed_new(&line->rings, &line->plan.tracker.fields, tasks),
		.rules = rule_pool_new(cpus),
		.queue_size = 1 << 20,
		.wake_writer_fd = eventfd(0, EFD_NONBLOCK),
		.stop_fd = eventfd(0, 0)};
	vec_for(cpu, &line->rings) {
		vec_push(&line->readers, reader_new(&line->shared, cpu->cpu, &cpu->samples));
		reader_add_counter(vec_last(&line->readers), PIPELINE_COUNTER_ID, 0);
	}
	must(trace_writer_open(line->trace_fd, 0, &line->info, namer, &line->writer));
	must(collector_new(&line->shared, &line->readers, line->writer, (struct snapshot_hook){},
			   &line->collector));
}

// Leaves the finished trace in `trace_fd`.
static inline void pipeline_finish(struct pipeline *line)
{
	eventfd_write(line->shared.stop_fd, 1);
	vec_for(reader, &line->readers)
		reader_finish(*reader);
	must(collector_finish(line->collector,
			      &(struct trace_ending){.end_ns = sample_clock_ns(),
						     .totals = &(struct event_totals){}}));
	lseek(line->trace_fd, 0, SEEK_SET);
}
