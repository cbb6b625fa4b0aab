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

Test(trace_round_trip, deepest_stacks_fill_several_segments_without_a_flush)
{
	struct model_shape shape = {1, 5000, MAX_STACK_FRAMES, .fresh_stacks = true};
	AUTO(model) *model = model_new(shape, -1, 0);
	model_add(model, 200);
	model_finish(model);
	AUTO_READING reading = reading_of(model->fd);
	assert_complete(&reading);
	assert_unbroken(model, &reading);
	cr_assert_eq(reading.samples.len, 200);
	cr_assert_gt(reading.state.segments, 1);
}
