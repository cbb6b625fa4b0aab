// What is written is what is read.
#include "tests/support/random.h"
#include "tests/trace/model.h"

#include <criterion/criterion.h>

TestSuite(trace_round_trip, .timeout = 300);

Test(trace_round_trip, random_recordings)
{
	for (uint64_t seed = 1; seed <= 40; seed++) {
		uint64_t random = seed;
		struct model_shape shape = {
			.seed = seed,
			.functions = 1 << random_below(&random, 12),
			.depth = 1 << random_below(&random, 9),
			.name_length = random_below(&random, 40),
			.flush_every = random_below(&random, 3) * random_below(&random, 200),
			.extras = seed % 2,
		};
		AUTO(model) *model = model_new(shape, -1, 0);
		model_add(model, random_below(&random, 1500));
		model_finish(model);
		size_t size;
		AUTO_FREE char *bytes = file_bytes(model->fd, &size);
		cr_assert_eq(trace_writer_bytes(model->writer), size);
		AUTO_READING reading = reading_of_bytes(bytes, size, seed % 3 == 0);
		assert_complete(&reading);
		assert_unbroken(model, &reading);
		cr_assert_eq(reading.samples.len, model->written.len);
		cr_assert_eq(reading.state.first_ns, MODEL_START_NS);
		cr_assert_eq(reading.state.last_ns, model->now_ns / NS_PER_US * NS_PER_US);
		cr_assert_eq(reading.state.file_size, size);
	}
}

// Writes so many samples, and checks that all come back.
static struct trace_state round_trip(struct model_shape shape, size_t count)
{
	AUTO(model) *model = model_new(shape, -1, 0);
	model_add(model, count);
	model_finish(model);
	AUTO_READING reading = reading_of(model->fd);
	assert_complete(&reading);
	assert_unbroken(model, &reading);
	cr_assert_eq(reading.samples.len, count);
	return reading.state;
}

Test(trace_round_trip, deepest_stacks_fill_several_segments_without_a_flush)
{
	struct model_shape shape = {
		.seed = 1, .functions = 5000, .depth = MAX_STACK_FRAMES, .fresh_stacks = true};
	struct trace_state state = round_trip(shape, 200);
	cr_assert_gt(state.segments, 1);
}

Test(trace_round_trip, a_file_large_enough_for_two_threads_keeps_its_texts_and_branches)
{
	struct model_shape shape = {
		.seed = 2, .functions = 2000, .depth = 40, .flush_every = 700, .extras = true};
	struct trace_state state = round_trip(shape, 20000);
	cr_assert_gt(state.file_size, 256 << 10);
}

Test(trace_round_trip, info_losses_and_ending)
{
	AUTO(model) *model =
		model_new((struct model_shape){.seed = 1, .functions = 10, .depth = 4}, -1, 0);
	trace_writer_free(TAKE(model->writer));
	AUTO_CLOSE int fd = memory_file(NULL, 0);
	AUTO_FREE char *long_command = memset(mem_alloc(100001, 1), 'x', 100000);
	model->info.command = long_command;
	model->info.start_real_ns = UINT64_MAX;
	model->info.metrics = &(struct trace_metric){"ipc", "0 1 /"};
	model->info.metric_count = 1;
	cr_assert_null(trace_writer_open(fd, 0, &model->info, &model->namer, &model->writer));
	struct raw_frame frame = {model->files, UINT64_MAX};
	struct raw_sample sample = {MODEL_START_NS, 70, .event = 2, .frame_count = 1,
				    .frames = &frame};
	for (int i = 0; i < 2; i++) {
		trace_writer_add(model->writer, &sample);
		model_flush(model);
		trace_writer_add_losses(model->writer, &(struct trace_losses){1, 2, 3, 4});
	}
	struct event_totals totals[MODEL_EVENTS] = {[2] = {.counted = 150}};
	cr_assert_null(
		trace_writer_finish(model->writer, &(struct trace_ending){MODEL_START_NS + 5001, 6,
									  7, 8, totals, true}));

	AUTO_READING reading = reading_of(fd);
	cr_assert_arr_eq(&reading.losses, (&(struct trace_losses){2, 4, 6, 8}),
			 sizeof(reading.losses));
	AUTO(trace_reader) *reader = NULL;
	cr_assert_null(trace_reader_open(fd, "it", &reader));
	const struct trace_info *info = trace_reader_info(reader);
	cr_assert_eq(strspn(info->command, "x"), 8192);
	cr_assert_str_eq(info->command + 8192, "...");
	cr_assert_eq(info->start_real_ns, UINT64_MAX);
	cr_assert_eq(info->metric_count, 1);
	cr_assert_str_eq(info->metrics[0].name, "ipc");
	cr_assert_str_eq(info->metrics[0].program, "0 1 /");
	cr_assert_eq(info->event_count, MODEL_EVENTS);
	for (size_t i = 0; i < MODEL_EVENTS; i++) {
		const struct trace_event *got = &info->events[i], *put = &model->info.events[i];
		cr_assert_str_eq(got->name, put->name);
		cr_assert_str_eq(got->requested, put->requested);
		cr_assert(got->type == put->type && got->config == put->config &&
			  got->period == put->period && got->frequency == put->frequency &&
			  got->most_shown == put->most_shown && got->leader == put->leader &&
			  got->flags == put->flags);
	}
	const struct trace_ending *ending = trace_reader_state(reader)->ending;
	cr_assert(ending->end_ns == MODEL_START_NS + 5001 && ending->user_ns == 6 &&
		  ending->system_ns == 7 && ending->tasks_ended == 8 && ending->input_cut);
	cr_assert(ending->totals[2].counted == 150 && ending->totals[2].sampled == 140);
}

Test(trace_round_trip, a_time_range_gives_exactly_its_samples)
{
	AUTO(model) *model = model_new((struct model_shape){.seed = 2,
							    .functions = 500,
							    .depth = 8,
							    .flush_every = 300,
							    .extras = true},
				       -1, 4 << 20);
	model_add(model, 40000);
	model_finish(model);
	AUTO_READING whole = reading_of(model->fd);
	cr_assert_geq(whole.state.segments, 3);
	uint64_t random = 1, span = model->now_ns - MODEL_START_NS;
	for (int round = 0; round < 12; round++) {
		uint64_t from = MODEL_START_NS + random_next(&random) % span;
		uint64_t to = from + random_next(&random) % (span / 8);
		AUTO_READING part = reading_of_range(model->fd, from, to);
		assert_complete(&part);
		size_t found = 0;
		vec_for(sample, &model->written) {
			if (sample->time_ns >= from && sample->time_ns <= to &&
			    found++ < part.samples.len &&
			    part.samples.items[found - 1].digest != sample->digest)
				cr_assert_fail("sample %zu is wrong", found);
		}
		cr_assert_eq(found, part.samples.len);
		cr_assert_lt(part.segment_starts.len, whole.segment_starts.len);
		cr_assert_eq(part.state.last_ns, whole.state.last_ns);
	}
}

Test(trace_round_trip, a_week_of_idleness_costs_little)
{
	AUTO(model) *model = model_new((struct model_shape){.seed = 1, .functions = 10, .depth = 4},
				       -1, MIN_RING_SIZE);
	model_add(model, 100);
	bool sound = true;
	for (int i = 0; i < 7 * 24 * 3600 * 2; i++)
		sound &= !failed(trace_writer_flush(model->writer, model->now_ns += NS_PER_S / 2));
	cr_assert(sound);
	AUTO_READING reading = reading_of(model->fd);
	cr_assert_eq(reading.samples.len, 100);
	cr_assert_geq(reading.state.last_ns, model->now_ns - 61 * NS_PER_S);
}

static void count_samples(void *context, const struct trace_block *block)
{
	*(size_t *)context += block->sample_count;
}

// The writer is the visitor, so this would hang if the reader waited for more than a block.
static void write_next_block(void *context, const struct trace_block *block)
{
	struct model *model = context;
	if (!block->sample_count || model->fd < 0)
		return;
	model_add(model, 10);
	if (model->written.len < 100)
		return;
	model_finish(model);
	close(TAKE_FD(model->fd));
}

Test(trace_round_trip, a_pipe_is_read_as_it_comes)
{
	int ends[2];
	cr_assert(!pipe(ends));
	AUTO_CLOSE int fd = ends[0];
	AUTO(model) *model = model_new(
		(struct model_shape){.seed = 1, .functions = 10, .depth = 4, .flush_every = 10},
		ends[1], 0);
	AUTO(trace_reader) *reader = NULL;
	cr_assert_null(trace_reader_open(fd, "it", &reader));
	model_add(model, 10);
	cr_assert_null(trace_reader_read(reader, 0, UINT64_MAX,
					 &(struct trace_visitor){write_next_block, NULL, model}));
	cr_assert_eq(trace_reader_state(reader)->blocks, 10);
	cr_assert_not_null(trace_reader_state(reader)->ending);
}

Test(trace_round_trip, a_pipe_can_be_measured_and_then_read)
{
	int ends[2];
	cr_assert(!pipe(ends));
	AUTO_CLOSE int fd = ends[0];
	AUTO(model) *model = model_new(
		(struct model_shape){.seed = 1, .functions = 10, .depth = 4, .flush_every = 100},
		ends[1], 0);
	model_add(model, 1000);
	model_finish(model);
	close(TAKE_FD(model->fd));
	AUTO(trace_reader) *reader = NULL;
	cr_assert_null(trace_reader_open(fd, "it", &reader));
	cr_assert_null(trace_reader_measure(reader));
	cr_assert_eq(trace_reader_state(reader)->last_ns, model->now_ns / NS_PER_US * NS_PER_US);
	size_t count = 0;
	cr_assert_null(trace_reader_read(reader, 0, UINT64_MAX,
					 &(struct trace_visitor){count_samples, NULL, &count}));
	cr_assert_eq(count, 1000);
}
