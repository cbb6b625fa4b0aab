#include "tests/trace/model.h"

#include "base/file.h"
#include "tests/support/random.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

#define FUNCTION_SIZE 4096
#define JIT_BASE UINT64_C(0x7f1200000000)
#define JIT_EPOCH_NS (50 * NS_PER_MS)

static const struct trace_event events[MODEL_EVENTS] = {
	{"cpu-clock", "cycles", 1, 0, 250000, 0, 0, 0, EVENT_NANOSECONDS | EVENT_STACKS},
	{"page-faults", "faults", 1, 2, 0, 0, 7, 0, EVENT_FOLLOWER},
	{"branches", "branches/freq=999/", 0, 4, 0, 999, 0, -1, EVENT_BRANCHES},
	{"sched:sched_switch", "sched:*", 2, UINT64_MAX, 1, 0, 0, -1, EVENT_TEXT},
};

static uint64_t mix(uint64_t digest, uint64_t value)
{
	digest ^= value;
	return random_next(&digest);
}

static uint64_t mix_text(uint64_t digest, const char *text)
{
	size_t length = strlen(text);
	for (size_t at = 0; at < length; at += 8) {
		uint64_t word = 0;
		memcpy(&word, text + at, MIN(length - at, 8));
		digest = mix(digest, word);
	}
	return mix(digest, length);
}

static uint64_t digest_frame(const struct trace_file *file, uint64_t offset,
			     struct function_name name)
{
	const struct file_identity *identity = &file->identity;
	uint64_t digest = mix_text(mix_text(file->kind, file->path), name.symbol);
	digest = mix(mix(mix(digest, identity->size), identity->inode), identity->modified_ns);
	digest = mix(mix(digest, identity->build_id.size), identity->build_id.bytes[7]);
	return mix(mix(digest, offset), name.start);
}

static uint64_t digest_fields(const struct raw_sample *sample)
{
	uint64_t digest = mix(mix(sample->period, sample->event), sample->cpu);
	digest = mix_text(mix(mix(digest, sample->thread.pid), sample->thread.tid),
			  sample->thread.comm);
	return sample->text ? mix_text(digest, sample->text) : digest;
}

// Every eighth function has no name, and JIT code is replaced from time to time.
static bool name(void *context, struct code_file *file, uint64_t offset, uint64_t time_ns,
		 struct function_name *ret)
{
	struct model *model = context;
	uint64_t function = offset / FUNCTION_SIZE;
	if (function % 8 == 7)
		return false;
	uint64_t state = mix(mix(file->serial, function),
			     file->kind == CODE_JIT ? time_ns / JIT_EPOCH_NS : 0);
	size_t length = model->shape.name_length + 8;
	for (size_t at = 0; at < length; at += 8) {
		uint64_t letters = (random_next(&state) & 0x7f7f7f7f7f7f7f7f) | 0x4040404040404040;
		memcpy(model->symbol + at, &letters, sizeof(letters));
	}
	model->symbol[length] = '\0';
	*ret = (struct function_name){model->symbol, function * FUNCTION_SIZE};
	return true;
}

// Every third promises nothing.
static uint32_t edition(void *context, struct code_file *file, uint64_t time_ns)
{
	(void)context;
	(void)file;
	uint32_t epoch = (uint32_t)(time_ns / JIT_EPOCH_NS);
	return epoch % 3 ? epoch : 0;
}

static void forget(void *context, struct code_file *file)
{
	(void)context;
	(void)file;
}

int memory_file(const void *bytes, size_t size)
{
	int fd = memfd_create("test", MFD_CLOEXEC);
	cr_assert(fd >= 0 && file_write_all(fd, bytes, size));
	return fd;
}

char *file_bytes(int fd, size_t *size)
{
	struct stat status;
	cr_assert(!fstat(fd, &status));
	*size = (size_t)status.st_size;
	char *bytes = mem_alloc(*size + 1, 1);
	cr_assert_eq(pread(fd, bytes, *size, 0), status.st_size);
	return bytes;
}

struct model *model_new(struct model_shape shape, int fd, uint64_t ring_size)
{
	static const enum code_kind kinds[MODEL_FILES] = {CODE_ELF,    CODE_ELF,    CODE_VDSO,
							  CODE_KERNEL, CODE_MODULE, CODE_JIT};
	struct model *model = NEW(struct model);
	model->shape = shape;
	model->random = shape.seed;
	model->now_ns = MODEL_START_NS;
	model->symbol = mem_alloc(shape.name_length + 32, 1);
	model->namer = (struct namer){name, forget, model, edition};
	model->info = (struct trace_info){
		"prec -g -- app", "app", "1.0",	 "host",       "6.1", "x86_64", "CPU", 4,
		MODEL_START_NS,	  0,	 events, MODEL_EVENTS, NULL,  0};
	for (uint32_t i = 0; i < MODEL_FILES; i++) {
		model->files[i] = (struct code_file){
			.kind = kinds[i],
			.serial = i + 1,
			.path = str_printf("/lib/file%u", i),
			.identity = {{(uint8_t)(i * 4), {[7] = i > 1 ? 9 : 0}}, i, i << 20, ~i},
		};
	}
	model->fd = fd >= 0 ? fd : memory_file(NULL, 0);
	cr_assert_null(trace_writer_open(model->fd, ring_size, &model->info, &model->namer,
					 &model->writer));
	return model;
}

void model_free(struct model *model)
{
	trace_writer_free(model->writer);
	close(model->fd);
	for (size_t i = 0; i < MODEL_FILES; i++)
		free(model->files[i].path);
	free(model->symbol);
	free(model->written.items);
	free(model);
}

static uint32_t below(struct model *model, uint64_t limit)
{
	return random_below(&model->random, limit);
}

static struct raw_frame random_frame(struct model *model)
{
	struct code_file *file = &model->files[below(model, MODEL_FILES)];
	uint64_t function = below(model, 1 + below(model, model->shape.functions));
	uint64_t offset = function * FUNCTION_SIZE + below(model, 4) * 100;
	return (struct raw_frame){file, offset + (file->kind == CODE_JIT ? JIT_BASE : 0)};
}

static void move_on(struct model *model, struct raw_sample *sample)
{
	model->now_ns += 200000 + below(model, 100000);
	sample->time_ns = model->now_ns - (below(model, 16) || !model->written.len ? 0 : 300000);
	sample->event = (uint16_t)(below(model, 4) ? 0 : 2 + below(model, 2));
	sample->period =
		sample->event == 2 ? random_next(&model->random) >> below(model, 64) : 1000;
	if (!below(model, 20) || !model->written.len) {
		uint32_t thread = below(model, 40);
		sample->cpu = (uint16_t)(thread ? thread % 4 : UNKNOWN_CPU);
		sample->thread =
			(struct trace_thread){.pid = thread / 3 * 0x13000000, .tid = ~thread};
		snprintf(sample->thread.comm, COMM_SIZE, "%.*s", (int)below(model, COMM_SIZE),
			 "a thread's name");
	}
	sample->stack_end = below(model, 8) ? STACK_WHOLE : below(model, STACK_ENDS);
	uint32_t depth = 1 + below(model, model->shape.depth);
	uint32_t kept = model->shape.fresh_stacks ? 0 : below(model, sample->frame_count + 1);
	for (uint32_t i = kept; i < depth; i++)
		model->stack[MAX_STACK_FRAMES - 1 - i] = random_frame(model);
	sample->frame_count = (uint16_t)depth;
	sample->frames = &model->stack[MAX_STACK_FRAMES - depth];
}

static uint64_t mix_raw_frames(struct model *model, uint64_t digest, const struct raw_frame *frames,
			       size_t count)
{
	for (const struct raw_frame *frame = frames; frame < frames + count; frame++) {
		struct code_file *file = frame->file;
		struct function_name function = {"", 0};
		name(model, file, frame->offset, model->last.time_ns, &function);
		struct trace_file described = {file->kind, file->path, file->identity};
		digest = mix(digest, digest_frame(&described, frame->offset, function));
	}
	return digest;
}

static void add_one(struct model *model)
{
	struct raw_sample *sample = &model->last;
	if (model->written.len && !sample->event && !below(model, 4)) {
		sample->event = 1;
		sample->period = below(model, 300);
	} else {
		move_on(model, sample);
	}
	struct raw_frame branches[2 * 8];
	char text[32];
	snprintf(text, sizeof(text), "%.*s", (int)below(model, 20), "prev=a\tnext=b prio=120");
	sample->text = model->shape.extras && sample->event == 3 ? text : NULL;
	sample->branch_count =
		(uint16_t)(model->shape.extras && sample->event == 2 ? below(model, 9) : 0);
	sample->branches = branches;
	for (int i = 0; i < 2 * sample->branch_count; i++)
		branches[i] = random_frame(model);
	trace_writer_add(model->writer, sample);

	uint64_t digest =
		mix_raw_frames(model, digest_fields(sample), sample->frames, sample->frame_count);
	digest = mix_raw_frames(model, mix(digest, sample->stack_end), branches,
				(size_t)2 * sample->branch_count);
	vec_push(&model->written,
		 (struct model_sample){sample->time_ns / NS_PER_US * NS_PER_US, digest});
	sample->text = NULL;
	sample->branches = NULL;
}

void model_add(struct model *model, size_t count)
{
	while (count--) {
		add_one(model);
		if (model->shape.flush_every && model->written.len % model->shape.flush_every == 0)
			model_flush(model);
	}
}

void model_flush(struct model *model)
{
	cr_assert_null(trace_writer_flush(model->writer, model->now_ns));
}

struct error *model_snapshot(struct model *model, int fd)
{
	AUTO(trace_snapshot) *snapshot = NULL;
	TRY(trace_writer_snapshot(model->writer, model->now_ns, &snapshot));
	return trace_snapshot_write(snapshot, fd);
}

void model_finish(struct model *model)
{
	for (size_t i = 0; i < MODEL_FILES; i++)
		trace_writer_forget(model->writer, &model->files[i]);
	cr_assert_null(trace_writer_finish(model->writer,
					   &(struct trace_ending){.end_ns = model->now_ns}));
}

static uint64_t mix_frame(uint64_t digest, const struct trace_dictionary *dictionary, uint32_t id)
{
	const struct trace_frame *frame = &dictionary->frames.items[id];
	const struct trace_function *function = &dictionary->functions.items[frame->function];
	return mix(digest, digest_frame(&dictionary->files.items[function->file], frame->offset,
					(struct function_name){function->symbol, function->start}));
}

static uint64_t digest_sample(const struct trace_block *block, const struct trace_sample *sample)
{
	const struct trace_dictionary *dictionary = block->dictionary;
	uint64_t digest = digest_fields(&(struct raw_sample){
		.period = sample->period,
		.event = sample->event,
		.cpu = sample->cpu,
		.thread = dictionary->threads.items[sample->thread],
		.text = sample->text,
	});
	digest = mix_frame(digest, dictionary, sample->frame);
	uint32_t node = sample->callers;
	for (; node >= STACK_ENDS; node = dictionary->nodes.items[node].parent)
		digest = mix_frame(digest, dictionary, dictionary->nodes.items[node].frame);
	digest = mix(digest, node);
	for (uint32_t i = 0; i < sample->branch_count; i++) {
		const struct trace_branch *branch = &block->branches[sample->first_branch + i];
		digest = mix_frame(mix_frame(digest, dictionary, branch->from), dictionary,
				   branch->to);
	}
	return digest;
}

static void take_block(void *context, const struct trace_block *block)
{
	struct reading *reading = context;
	if (block->starts_segment)
		vec_push(&reading->segment_starts, reading->samples.len);
	for (size_t i = 0; i < block->sample_count; i++)
		vec_push(&reading->samples,
			 (struct model_sample){block->samples[i].time_ns,
					       digest_sample(block, &block->samples[i])});
	reading->blocks++;
	reading->losses.samples += block->losses.samples;
	reading->losses.process_records += block->losses.process_records;
	reading->losses.throttles += block->losses.throttles;
	reading->losses.throttled_ns += block->losses.throttled_ns;
}

struct reading reading_of_range(int fd, uint64_t from_ns, uint64_t to_ns)
{
	struct reading reading = {};
	AUTO(trace_reader) *reader = NULL;
	reading.error = trace_reader_open(fd, "it", &reader);
	if (reading.error)
		return reading;
	reading.error = trace_reader_read(reader, from_ns, to_ns,
					  &(struct trace_visitor){take_block, NULL, &reading});
	reading.state = *trace_reader_state(reader);
	reading.finished = TAKE(reading.state.ending);
	return reading;
}

struct feed {
	int fd;
	const void *bytes;
	size_t size;
};

static void *feed_pipe(void *context)
{
	struct feed *feed = context;
	(void)!file_write_all(feed->fd, feed->bytes, feed->size);
	close(feed->fd);
	return NULL;
}

struct reading reading_of_bytes(const void *bytes, size_t size, bool piped)
{
	if (!piped) {
		AUTO_CLOSE int fd = memory_file(bytes, size);
		return reading_of(fd);
	}
	int ends[2];
	pthread_t feeder;
	cr_assert(!pipe(ends));
	struct feed feed = {ends[1], bytes, size};
	cr_assert(!pthread_create(&feeder, NULL, feed_pipe, &feed));
	struct reading reading = reading_of(ends[0]);
	for (char rest[4096]; read(ends[0], rest, sizeof(rest)) > 0;)
		continue;
	pthread_join(feeder, NULL);
	close(ends[0]);
	return reading;
}

void reading_free(struct reading *reading)
{
	error_free(reading->error);
	free(reading->samples.items);
	free(reading->segment_starts.items);
}

size_t assert_unbroken(const struct model *model, const struct reading *reading)
{
	cr_assert_null(reading->error, "%s", reading->error->message);
	const struct model_samples *written = &model->written, *found = &reading->samples;
	if (!found->len)
		return 0;
	size_t first = 0, same = 0, size = sizeof(*found->items);
	while (first < written->len && memcmp(&written->items[first], found->items, size) != 0)
		first++;
	while (same < found->len && first + same < written->len &&
	       !memcmp(&written->items[first + same], &found->items[same], size))
		same++;
	cr_assert_eq(same, found->len, "sample %zu of the %zu read is wrong", same, found->len);
	return first;
}

void assert_complete(const struct reading *reading)
{
	cr_assert_null(reading->error, "%s", reading->error->message);
	cr_assert(reading->finished);
	cr_assert_eq(reading->state.damaged_segments, 0);
	cr_assert_eq(reading->state.skipped_bytes, 0);
}
