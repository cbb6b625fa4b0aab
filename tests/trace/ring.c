// The ring file: what survives wrapping, and what a reader sees while it is written.
#include "tests/support/random.h"
#include "tests/support/shell.h"
#include "tests/trace/model.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

SCRATCH_SUITE(trace_ring);

static const struct model_shape bulky = {
	.seed = 1, .functions = 100000, .depth = 4, .name_length = 400, .flush_every = 24};

// The copy holds just the readable history, so its size measures that.
static void check_history(struct model *model, uint64_t ring_size)
{
	AUTO_CLOSE int copy = open("copy", O_RDWR | O_CREAT | O_TRUNC, 0600);
	cr_assert_null(model_snapshot(model, copy));
	AUTO_READING ring = reading_of(model->fd);
	AUTO_READING plain = reading_of(copy);
	size_t first = assert_unbroken(model, &ring);
	cr_assert_eq(first + ring.samples.len, model->written.len);
	cr_assert(!ring.finished && !ring.state.damaged_segments && !ring.state.skipped_bytes);
	cr_assert_eq(ring.state.file_size, ring_size);
	cr_assert_eq(ring.state.wrapped, first > 0);

	assert_complete(&plain);
	cr_assert_eq(assert_unbroken(model, &plain), first);
	cr_assert_eq(plain.samples.len, ring.samples.len);
	cr_assert_eq(plain.state.ring_size, 0);
	if (first)
		cr_assert_geq(plain.state.file_size, ring_size / 4 * 3);
}

static void check_wraps(struct model_shape shape, uint64_t ring_size, size_t samples_per_look)
{
	need_program("zstd");
	AUTO(model) *model = model_new(shape, open("ring", O_RDWR | O_CREAT, 0600), ring_size);
	struct stat status;
	cr_assert(!fstat(model->fd, &status) && (uint64_t)status.st_blocks * 512 >= ring_size);
	for (int look = 0; look < 8; look++) {
		model_add(model, samples_per_look);
		check_history(model, ring_size);
	}
	model_finish(model);
	AUTO_READING reading = reading_of(model->fd);
	assert_complete(&reading);
	cr_assert_gt(assert_unbroken(model, &reading), reading.samples.len,
		     "too few wraps: %zu of %zu are left", reading.samples.len, model->written.len);
	cr_assert_gt(reading.state.first_ns, MODEL_START_NS);
	shell_ok("zstd -t ring copy");
}

Test(trace_ring, small_blocks)
{
	check_wraps((struct model_shape){.seed = 1,
					 .functions = 3000,
					 .depth = 8,
					 .name_length = 200,
					 .flush_every = 3,
					 .extras = true},
		    MIN_RING_SIZE, 1500);
}

Test(trace_ring, no_flush_and_an_odd_size)
{
	check_wraps((struct model_shape){.seed = 2,
					 .functions = 3000,
					 .depth = 8,
					 .name_length = 300,
					 .extras = true},
		    MIN_RING_SIZE + 300001, 1500);
}

Test(trace_ring, long_names)
{
	check_wraps(
		(struct model_shape){
			.seed = 3, .functions = 1000, .depth = 2, .name_length = 16000},
		MIN_RING_SIZE, 40);
}

Test(trace_ring, deep_stacks)
{
	check_wraps((struct model_shape){.seed = 4,
					 .functions = 10000,
					 .depth = MAX_STACK_FRAMES,
					 .fresh_stacks = true},
		    MIN_RING_SIZE, 24);
}

struct tally {
	size_t samples, unnamed_innermost, shallow;
};

static void tally_block(void *context, const struct trace_block *block)
{
	struct tally *tally = context;
	const struct trace_dictionary *dictionary = block->dictionary;
	for (size_t i = 0; i < block->sample_count; i++) {
		const struct trace_sample *sample = &block->samples[i];
		uint32_t function = dictionary->frames.items[sample->frame].function, depth = 1;
		for (uint32_t at = sample->callers; at >= STACK_ENDS; depth++)
			at = dictionary->nodes.items[at].parent;
		tally->samples++;
		tally->unnamed_innermost += !*dictionary->functions.items[function].symbol;
		tally->shallow += depth < MAX_STACK_FRAMES;
	}
}

Test(trace_ring, a_stack_whose_names_outgrow_the_ring_loses_only_names)
{
	AUTO(model) *model =
		model_new((struct model_shape){.name_length = 10000}, -1, MIN_RING_SIZE);
	for (size_t i = 0; i < MAX_STACK_FRAMES; i++)
		model->stack[i] = (struct raw_frame){model->files, i << 15};
	for (int i = 0; i < 30; i++)
		trace_writer_add(model->writer,
				 &(struct raw_sample){MODEL_START_NS, 1,
						      .frame_count = MAX_STACK_FRAMES,
						      .frames = model->stack});
	model_finish(model);
	AUTO(trace_reader) *reader = NULL;
	struct tally tally = {};
	cr_assert_null(trace_reader_open(model->fd, "it", &reader));
	cr_assert_null(trace_reader_read(reader, 0, UINT64_MAX,
					 &(struct trace_visitor){tally_block, NULL, &tally}));
	cr_assert(tally.samples >= 6 && !tally.unnamed_innermost && !tally.shallow);
	cr_assert_eq(trace_reader_state(reader)->damaged_segments, 0);
}

Test(trace_ring, too_small_a_size_is_refused_with_the_minimum)
{
	AUTO(model) *model = model_new(bulky, -1, 0);
	struct trace_writer *writer = NULL;
	AUTO(error) *error = trace_writer_open(model->fd, MIN_RING_SIZE - 1, &model->info,
					       &model->namer, &writer);
	assert_contains(error->message, "too small");
	assert_contains(error->hint, "--ring 1M");
}

// A killed writer leaves the first part of its last write.
Test(trace_ring, a_write_that_stops_anywhere_is_no_damage)
{
	AUTO(model) *model = model_new(bulky, -1, MIN_RING_SIZE);
	uint64_t random = 1;
	size_t size, tried = 0;
	model_add(model, (size_t)84 * bulky.flush_every);
	for (int round = 0; round < 110; round++) {
		AUTO_FREE char *before = file_bytes(model->fd, &size);
		size_t safe = model->written.len;
		model_add(model, bulky.flush_every);
		AUTO_FREE char *after = file_bytes(model->fd, &size);
		size_t from = 0, to = size;
		while (!memcmp(before + from, after + from, 8))
			from += 8;
		while (!memcmp(before + to - 8, after + to - 8, 8))
			to -= 8;
		if (to - from > size / 2)
			continue; // Two writes, one at each end.
		memcpy(before + from, after + from,
		       random_below(&random, round % 4 ? to - from : 100));
		AUTO_READING reading = reading_of_bytes(before, size, false);
		cr_assert_geq(assert_unbroken(model, &reading) + reading.samples.len, safe);
		cr_assert_eq(reading.state.damaged_segments, 0, "in round %d", round);
		tried += reading.state.wrapped;
	}
	cr_assert_gt(tried, 50);
}

struct background_writer {
	struct model *model;
	size_t samples;
	atomic_bool done;
};

static void *write_all(void *context)
{
	struct background_writer *writer = context;
	model_add(writer->model, writer->samples);
	model_finish(writer->model);
	writer->done = true;
	return NULL;
}

static void check_concurrent_reader(uint64_t ring_size, size_t samples)
{
	AUTO(model) *rehearsal = model_new(bulky, -1, ring_size);
	model_add(rehearsal, samples);
	AUTO(model) *model = model_new(bulky, open("trace", O_RDWR | O_CREAT, 0600), ring_size);
	struct background_writer writer = {model, samples, false};
	pthread_t thread;
	cr_assert(!pthread_create(&thread, NULL, write_all, &writer));
	for (bool last = false; !last;) {
		last = writer.done;
		AUTO_READING reading = reading_of(model->fd);
		size_t first = assert_unbroken(rehearsal, &reading);
		cr_assert_eq(reading.state.damaged_segments, 0);
		cr_assert(!last || (reading.finished && first + reading.samples.len == samples));
	}
	pthread_join(thread, NULL);
}

Test(trace_ring, is_read_while_it_wraps)
{
	check_concurrent_reader(MIN_RING_SIZE, 30000);
}

Test(trace_ring, a_plain_file_is_read_while_it_grows)
{
	check_concurrent_reader(0, 10000);
}

static void lap_the_reader(void *context, const struct trace_block *block)
{
	if (block->starts_segment)
		model_add(context, 500);
}

Test(trace_ring, a_slow_reader_keeps_the_moment_it_opened)
{
	AUTO(model) *model = model_new(bulky, -1, MIN_RING_SIZE);
	model_add(model, 3000);
	AUTO(trace_reader) *reader = NULL;
	cr_assert_null(trace_reader_open(model->fd, "it", &reader));
	cr_assert_null(trace_reader_read(reader, 0, UINT64_MAX,
					 &(struct trace_visitor){lap_the_reader, NULL, model}));
	cr_assert_gt(model->written.len, 8000);
	cr_assert_eq(trace_reader_state(reader)->damaged_segments, 0);
}

Test(trace_ring, a_failed_snapshot_leaves_the_recording_alone)
{
	AUTO(model) *model = model_new(bulky, -1, MIN_RING_SIZE);
	model_add(model, 100);
	AUTO_CLOSE int full = open("/dev/full", O_WRONLY);
	AUTO(error) *error = model_snapshot(model, full);
	assert_contains(error->message, "No space left");
	model_add(model, 100);
	model_finish(model);
	AUTO_READING reading = reading_of(model->fd);
	assert_complete(&reading);
	cr_assert_eq(reading.samples.len, 200);
}

static void *add_several_laps(void *model)
{
	model_add(model, 12000);
	return NULL;
}

Test(trace_ring, a_slow_snapshot_is_not_overwritten)
{
	AUTO(model) *model = model_new(bulky, -1, MIN_RING_SIZE);
	model_add(model, 6000);
	struct trace_snapshot *snapshot;
	cr_assert_null(trace_writer_snapshot(model->writer, model->now_ns, &snapshot));
	pthread_t writer;
	cr_assert(!pthread_create(&writer, NULL, add_several_laps, model));
	usleep(300000);
	AUTO_CLOSE int copy = memory_file(NULL, 0);
	cr_assert_null(trace_snapshot_write(snapshot, copy));
	trace_snapshot_free(snapshot);
	pthread_join(writer, NULL);
	AUTO_READING plain = reading_of(copy);
	assert_complete(&plain);
	cr_assert(plain.state.wrapped);
	cr_assert_eq(assert_unbroken(model, &plain) + plain.samples.len, 6000);
}
