// When the writer asks for names, and JIT code that gets its name only later.
#include "base/buffer.h"
#include "tests/trace/model.h"

#include <criterion/criterion.h>
#include <inttypes.h>

TestSuite(trace_names, .timeout = 300);

struct runtime {
	const char *symbol; // Of every function, once it is asked for late; NULL for none.
	size_t early_calls;
	bool forgotten;
};

static bool name_late(void *context, struct code_file *file, uint64_t offset, uint64_t time_ns,
		      struct function_name *ret)
{
	struct runtime *runtime = context;
	(void)file;
	runtime->early_calls += time_ns != UINT64_MAX;
	*ret = (struct function_name){runtime->symbol, offset & ~UINT64_C(0xff)};
	return time_ns == UINT64_MAX && runtime->symbol && !runtime->forgotten;
}

static void forget(void *context, struct code_file *file)
{
	(void)file;
	((struct runtime *)context)->forgotten = true;
}

static void add_at(struct model *model, struct code_file *file, uint64_t offset)
{
	struct raw_frame frame = {file, offset};
	trace_writer_add(model->writer, &(struct raw_sample){MODEL_START_NS, 1, .frame_count = 1,
							     .frames = &frame});
}

static void log_block(void *context, const struct trace_block *block)
{
	buffer_printf(context, "%s%zu samples; ", block->starts_segment ? "segment, " : "",
		      block->sample_count);
}

static void log_name(void *context, const struct late_name *name)
{
	buffer_printf(context, "%s %" PRIx64 " is %s at %" PRIx64 "; ", name->file.path,
		      name->offset, name->function.symbol, name->function.start);
}

static void assert_log(int fd, uint64_t from_ns, const char *expected)
{
	AUTO_BUFFER log = {};
	AUTO(trace_reader) *reader = NULL;
	cr_assert_null(trace_reader_open(fd, "it", &reader));
	cr_assert_null(trace_reader_read(reader, from_ns, UINT64_MAX,
					 &(struct trace_visitor){log_block, log_name, &log}));
	cr_assert_str_eq(buffer_string(&log), expected);
}

static struct model *model_with(struct runtime *runtime)
{
	struct model *model = model_new((struct model_shape){}, -1, 0);
	model->namer = (struct namer){name_late, forget, runtime, NULL};
	return model;
}

Test(trace_names, files_are_asked_about_once_and_jit_code_every_time)
{
	struct runtime runtime = {};
	AUTO(model) *model = model_with(&runtime);
	for (int i = 0; i < 10; i++)
		add_at(model, &model->files[0], 0x10);
	cr_assert_eq(runtime.early_calls, 1);
	for (int i = 0; i < 10; i++)
		add_at(model, &model->files[MODEL_JIT_FILE], 0x10);
	cr_assert_eq(runtime.early_calls, 11);
}

Test(trace_names, a_file_is_asked_about_again_before_it_is_forgotten)
{
	struct runtime runtime = {.symbol = "late"};
	AUTO(model) *model = model_with(&runtime);
	struct code_file *jit = &model->files[MODEL_JIT_FILE];
	add_at(model, &model->files[0], 0x500);
	add_at(model, jit, 0x210);
	add_at(model, jit, 0x120);
	add_at(model, jit, 0x110);
	trace_writer_forget(model->writer, jit);
	cr_assert(runtime.forgotten);
	const char *log = "segment, 4 samples; /lib/file5 110 is late at 100; "
			  "/lib/file5 120 is late at 100; /lib/file5 210 is late at 200; ";
	assert_log(model->fd, 0, log);
	// Names come after their samples, so no time range may skip them.
	assert_log(model->fd, UINT64_MAX, strchr(log, '/'));
}

Test(trace_names, a_reused_address_gets_a_name_for_each_segment)
{
	struct runtime runtime = {.symbol = "first"};
	AUTO(model) *model = model_with(&runtime);
	struct code_file *jit = &model->files[MODEL_JIT_FILE];
	add_at(model, jit, 0x110);
	AUTO_CLOSE int copy = memory_file(NULL, 0);
	cr_assert_null(model_snapshot(model, copy));
	assert_log(copy, 0, "segment, 1 samples; /lib/file5 110 is first at 100; ");
	uint64_t first_name_end = trace_writer_bytes(model->writer);
	runtime.symbol = "second";
	add_at(model, jit, 0x110);
	trace_writer_forget(model->writer, jit);
	assert_log(model->fd, 0,
		   "segment, 1 samples; /lib/file5 110 is first at 100; "
		   "segment, 1 samples; /lib/file5 110 is second at 100; ");

	// Without the first name, the second would be taken for both samples.
	cr_assert_eq(pwrite(model->fd, "damage", 6, (off_t)first_name_end - 6), 6);
	assert_log(model->fd, 0, "segment, 1 samples; segment, 1 samples; ");
}

Test(trace_names, a_forgotten_file_leaves_no_mark_on_the_next_at_its_address)
{
	AUTO(model) *model = model_new((struct model_shape){}, -1, 0);
	struct raw_frame frames[] = {{&model->files[1], 0}, {&model->files[0], 0}};
	struct raw_sample sample = {MODEL_START_NS, 1, .frame_count = 2, .frames = frames};
	trace_writer_add(model->writer, &sample);
	trace_writer_forget(model->writer, &model->files[0]);
	model->files[0].serial = 100;
	trace_writer_add(model->writer, &sample);
	model_flush(model);
	AUTO_READING reading = reading_of(model->fd);
	cr_assert_neq(reading.samples.items[0].digest, reading.samples.items[1].digest);
}
