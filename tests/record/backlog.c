// A reader that falls behind gives up the depth of stacks before it gives up samples.
#include "report/symbols/namer.h"
#include "sample/recorder/entry.h"
#include "tests/support/json.h"
#include "tests/support/pipeline.h"
#include "tests/support/shell.h"

#include <sched.h>

SCRATCH_SUITE(backlog);

#define DEPTH 500
#define RING_SIZE (256 << 10)

static struct pipeline line;
static size_t offered, whole, shed;

static void start(void)
{
	struct planned_counter counter = {
		.attr.fields.sample_type = PERF_SAMPLE_CALLCHAIN,
		.stacks = {.call_graph = CALL_GRAPH_FP, .most_frames = DEPTH, .finished = true}};
	pipeline_start(&line, 1, RING_SIZE, counter, namer_new(NULL));
}

// False if the kernel would have dropped it.
static bool offer(void)
{
	static struct {
		struct perf_event_header header;
		uint64_t id, ip, tasks, time_ns, length, chain[1 + DEPTH];
	} sample = {.header = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(sample)},
		    .id = PIPELINE_COUNTER_ID,
		    .length = 1 + DEPTH,
		    .chain = {(uint64_t)PERF_CONTEXT_USER}};
	bool fits = fake_ring_write(&line.samples.items[0], &sample.header);
	offered += fits;
	return fits;
}

static void count(void *context, void *const *entries, size_t entry_count)
{
	(void)context;
	for (size_t i = 0; i < entry_count; i++) {
		const struct raw_sample *sample = &((const struct entry *)entries[i])->sample;
		whole += sample->stack_end == STACK_WHOLE && sample->frame_count == DEPTH;
		shed += sample->stack_end == STACK_SHED && sample->frame_count == 1;
	}
}

static void take_queued(void)
{
	queue_drain(reader_queue(line.readers.items[0]), count, NULL);
}

static void await_all(void)
{
	for (; whole + shed < offered; sched_yield())
		take_queued();
}

Test(backlog, a_stuck_writer_costs_depth_and_the_report_says_so)
{
	start();
	// Several times what the ring and the queue hold of whole stacks.
	for (int i = 0; i < 1000; i++) {
		cr_assert(offer(), "sample %d found the ring full", i);
		reader_drain(line.readers.items[0]);
	}
	must(collector_start(line.collector));
	pipeline_finish(&line);

	shell_ok("cp /proc/%d/fd/%d prec.data", getpid(), line.trace_fd);
	json_object *report = shell_json("$PREC report --json");
	cr_assert_eq(json_number(report, "/events/0/samples"), 1000);
	cr_assert_eq(json_number(report, "/lost"), 0);
	assert_near(json_number(report, "/truncated"), 885, 25);
	assert_contains(shell_ok("$PREC report --stdio 2>&1").out, "while prec was behind");
}

// Nothing can be forgotten while the writer is stuck, so nothing more may be learnt either.
Test(backlog, a_stuck_writer_leaves_process_records_to_the_kernel)
{
	start();
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		char comm[8];
		uint64_t time_ns;
	} rename = {{PERF_RECORD_COMM, 0, sizeof(rename)}, 1, 1, "name", 1};
	size_t taken = 0;
	while (taken < 1000000 && fake_ring_write(&line.processes.items[0], &rename.header)) {
		if (++taken % 1000 == 0)
			feed_catch_up(line.shared.feed);
	}
	cr_assert_lt(taken, 110000);
	cr_assert_eq(feed_catch_up(line.shared.feed), FEED_STALLED);
	must(collector_start(line.collector));
	while (feed_catch_up(line.shared.feed) == FEED_STALLED)
		sched_yield();
	cr_assert(fake_ring_write(&line.processes.items[0], &rename.header));
	pipeline_finish(&line);
}

Test(backlog, a_slow_reader_sheds_depth_until_it_has_caught_up)
{
	start();
	cr_assert(reader_start_thread(line.readers.items[0]));
	// The queue is emptied at each turn, so only the ring can be the reason.
	while (!shed) {
		offer();
		take_queued();
	}
	await_all();
	size_t whole_before = whole;
	cr_assert(offer());
	await_all();
	cr_assert_eq(whole, whole_before + 1);
	pipeline_finish(&line);
}
