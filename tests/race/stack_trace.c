// Under TSan: a large trace with stacks is visited while its dictionary grows, moves and restarts
// on the decoder's thread. Each sample's period is the sum of its frames' offsets.
#include "mmap/trace/reader.h"
#include "tests/support/no_names.h"
#include "tests/support/pipeline.h"
#include "tests/support/random.h"

#include <stdio.h>

#define SAMPLES 30000
#define DEPTH 16

static void write_trace(int fd)
{
	struct trace_event event = {"fake", "fake", .flags = EVENT_STACKS, .leader = -1};
	struct trace_info info = {"", "", "", "", "", "", "", 1, 1, .events = &event, 1};
	struct code_file file = {.kind = CODE_ELF, .serial = 1, .path = "file", .fd = -1};
	AUTO(trace_writer) *writer = NULL;
	must(trace_writer_open(fd, 0, &info, &no_names, &writer));
	uint64_t random = 1;
	for (uint64_t i = 0; i < SAMPLES; i++) {
		struct raw_frame frames[DEPTH];
		struct raw_sample sample = {i, .frame_count = DEPTH, .frames = frames};
		for (size_t at = 0; at < DEPTH; at++) {
			frames[at] = (struct raw_frame){&file, random_below(&random, 1 + i)};
			sample.period += frames[at].offset;
		}
		trace_writer_add(writer, &sample);
	}
	must(trace_writer_finish(writer, &(struct trace_ending){.end_ns = SAMPLES}));
}

static void count_right(void *right, const struct trace_block *block)
{
	const struct trace_frame *frames = block->dictionary->frames.items;
	const struct trace_node *nodes = block->dictionary->nodes.items;
	for (size_t i = 0; i < block->sample_count; i++) {
		uint64_t sum = frames[block->samples[i].frame].offset;
		for (uint32_t at = block->samples[i].callers; at >= STACK_ENDS;
		     at = nodes[at].parent)
			sum += frames[nodes[at].frame].offset;
		*(size_t *)right += sum == block->samples[i].period;
	}
}

int main(void)
{
	int fd = memfd_create("trace", 0);
	write_trace(fd);
	AUTO(trace_reader) *reader = NULL;
	size_t right = 0;
	must(trace_reader_open(fd, "trace", &reader));
	must(trace_reader_read(reader, 0, UINT64_MAX,
			       &(struct trace_visitor){.block = count_right, .context = &right}));
	const struct trace_state *state = trace_reader_state(reader);
	printf("stack trace: %zu of %d samples right, in %lu segments and %lu bytes\n", right,
	       SAMPLES, state->segments, state->file_size);
	return right != SAMPLES || state->segments < 2;
}
