// Files that are cut, damaged or not traces at all, and writes that fail.
#include "mmap/trace/record.h"
#include "tests/support/random.h"
#include "tests/support/shell.h"
#include "tests/trace/model.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

TestSuite(trace_damage, .timeout = 300);

static const struct model_shape small = {
	.seed = 1, .functions = 4, .depth = 4, .flush_every = 12, .extras = true};

static const struct model_shape bulky = {
	.seed = 3, .functions = 3000, .depth = 6, .name_length = 200, .flush_every = 20};

static void assert_refused(const void *bytes, size_t size, const char *message)
{
	for (int piped = 0; piped < 2; piped++) {
		AUTO_READING reading = reading_of_bytes(bytes, size, piped);
		cr_assert_not_null(reading.error);
		assert_contains(reading.error->message, message);
		cr_assert_not_null(reading.error->hint);
	}
}

Test(trace_damage, each_kind_of_wrong_file_has_its_own_error)
{
	assert_refused("", 0, "it is empty");
	assert_refused("\x1f\x8b\x08 packed", 10, "it is compressed with gzip");
	assert_refused("#!/bin/sh\n", 10, "it is not a prec trace");
	assert_refused("PERFILE2\x68\0\0\0", 12, "it is a perf.data file");
	AUTO_FREE char *zeros = mem_alloc(3 << 20, 1);
	assert_refused(zeros, 3 << 20, "it is not a prec trace");

	AUTO(model) *model = model_new(small, -1, 0);
	model_finish(model);
	size_t size;
	AUTO_FREE char *bytes = file_bytes(model->fd, &size);
	assert_refused(bytes, 5, "cut short or damaged within its header");
	assert_refused(bytes, 80, "cut short or damaged within its header");
	bytes[offsetof(struct record_header, version)] = 2;
	assert_refused(bytes, size, "trace format 2, newer than");

	AUTO_CLOSE int folder = open("/", O_RDONLY);
	AUTO_READING reading = reading_of(folder);
	cr_assert(strstr(reading.error->message, "is a directory"));
}

Test(trace_damage, a_cut_at_any_offset_leaves_every_whole_block)
{
	AUTO(model) *model = model_new(small, -1, 0);
	uint64_t start_size = trace_writer_bytes(model->writer), block_ends[4];
	for (size_t i = 0; i < ARRAY_LEN(block_ends); i++) {
		model_add(model, small.flush_every);
		block_ends[i] = trace_writer_bytes(model->writer);
	}
	model_finish(model);
	size_t size, blocks = 0;
	AUTO_FREE char *bytes = file_bytes(model->fd, &size);
	for (size_t cut = 0; cut < size; cut++) {
		blocks += blocks < ARRAY_LEN(block_ends) && cut == block_ends[blocks];
		AUTO_READING reading = reading_of_bytes(bytes, cut, cut % 7 == 0);
		if (cut < start_size) {
			cr_assert_not_null(reading.error);
			continue;
		}
		cr_assert(!assert_unbroken(model, &reading) && !reading.finished &&
				  reading.samples.len == blocks * small.flush_every &&
				  !reading.state.damaged_segments && !reading.state.skipped_bytes,
			  "cut at %zu", cut);
	}
}

Test(trace_damage, a_flip_at_any_offset_is_counted_and_spares_the_blocks_before)
{
	AUTO(model) *model = model_new(small, -1, 0);
	uint64_t block_bounds[4] = {trace_writer_bytes(model->writer)};
	for (size_t i = 1; i < ARRAY_LEN(block_bounds); i++) {
		model_add(model, small.flush_every);
		block_bounds[i] = trace_writer_bytes(model->writer);
	}
	model_finish(model);
	size_t size, blocks = 0;
	AUTO_FREE char *bytes = file_bytes(model->fd, &size);
	for (size_t at = 0; at < size; at++) {
		blocks += blocks < 3 && at == block_bounds[blocks + 1];
		if (at == offsetof(struct record_header, version))
			continue;
		bytes[at] = (char)(bytes[at] ^ 1 << at % 8);
		AUTO_READING reading = reading_of_bytes(bytes, size, at % 7 == 0);
		bytes[at] = (char)(bytes[at] ^ 1 << at % 8);
		// The start record and its spare copy, which is as large, stand in for each other.
		size_t expected = at < 2 * block_bounds[0] ? 3 : blocks;
		cr_assert(!assert_unbroken(model, &reading) &&
				  reading.samples.len == expected * small.flush_every &&
				  reading.state.damaged_segments == 1 &&
				  reading.state.skipped_bytes,
			  "flip at %zu: %zu samples, %zu damaged", at, reading.samples.len,
			  (size_t)reading.state.damaged_segments);
	}
}

// What was read must be the whole, less one stretch that lies within one segment.
static void assert_one_segment_lost(const struct reading *whole, const struct reading *rest)
{
	const struct model_sample *all = whole->samples.items, *some = rest->samples.items;
	size_t first = 0, lost = whole->samples.len - rest->samples.len;
	while (first < rest->samples.len && all[first].digest == some[first].digest &&
	       all[first].time_ns == some[first].time_ns)
		first++;
	cr_assert(!memcmp(all + first + lost, some + first,
			  (rest->samples.len - first) * sizeof(*all)));
	vec_for(start, &whole->segment_starts)
		cr_assert(*start <= first || *start >= first + lost);
	if (lost)
		cr_assert(rest->state.damaged_segments == 1 && rest->state.skipped_bytes);
}

Test(trace_damage, a_flip_costs_only_its_segment_in_a_ring_and_in_its_copy)
{
	AUTO(model) *model = model_new(bulky, -1, MIN_RING_SIZE);
	model_add(model, 6000);
	AUTO_CLOSE int copy = memory_file(NULL, 0);
	cr_assert_null(model_snapshot(model, copy));
	model_finish(model);
	uint64_t random = 1;
	for (int plain = 0; plain < 2; plain++) {
		size_t size;
		AUTO_FREE char *bytes = file_bytes(plain ? copy : model->fd, &size);
		AUTO_READING whole = reading_of_bytes(bytes, size, false);
		cr_assert(whole.state.wrapped && whole.state.segments > 8);
		for (int round = 0; round < 40; round++) {
			// Every other flip hits a header.
			char *at = bytes + (round ? random_below(&random, size) : 0);
			char *header = memmem(at, (size_t)(bytes + size - at), RECORD_SIGNATURE,
					      SIGNATURE_SIZE);
			if (round % 2 && header)
				at = header + 13 + random_below(&random, HEADER_SIZE - 13);
			*at = (char)~*at;
			AUTO_READING rest = reading_of_bytes(bytes, size, round % 5 == 0);
			*at = (char)~*at;
			cr_assert_null(rest.error);
			assert_one_segment_lost(&whole, &rest);
		}
	}
}

Test(trace_damage, later_segments_outlive_a_wiped_start)
{
	AUTO(model) *model = model_new(bulky, -1, MIN_RING_SIZE);
	model_add(model, 1000);
	model_finish(model);
	size_t size;
	AUTO_FREE char *bytes = file_bytes(model->fd, &size);
	AUTO_READING whole = reading_of_bytes(bytes, size, false);
	memset(bytes, 0, 8192);
	AUTO_READING rest = reading_of_bytes(bytes, size, true);
	cr_assert_eq(assert_unbroken(model, &rest), whole.segment_starts.items[1]);
	assert_one_segment_lost(&whole, &rest);
}

Test(trace_damage, a_second_trace_in_the_file_is_not_mixed_in)
{
	AUTO(model) *first = model_new(small, -1, 0);
	AUTO(model) *second = model_new(small, dup(first->fd), 0);
	model_add(first, 24);
	model_add(second, 48);
	model_finish(first);
	AUTO_READING reading = reading_of(first->fd);
	cr_assert_eq(reading.samples.len, 24);
	cr_assert_eq(reading.state.skipped_bytes, trace_writer_bytes(second->writer));
}

Test(trace_damage, a_decompression_bomb_is_damage)
{
	AUTO_BUFFER zeros = {};
	memset(vec_extend(&zeros, 64 << 20), 0, 64 << 20);
	struct record bomb = {};
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	record_pack(&bomb, zstd, &(struct piece){&zeros, false}, 1);
	ZSTD_freeCCtx(zstd);
	const uint32_t claims[] = {64 << 20, UINT32_MAX, MAX_RECORD_CONTENT, 100};
	for (size_t i = 0; i < ARRAY_LEN(claims); i++) {
		AUTO(model) *model = model_new(small, -1, 0);
		struct record_header header;
		cr_assert_eq(pread(model->fd, &header, HEADER_SIZE, 0), HEADER_SIZE);
		header.kind = RECORD_BLOCK;
		header.sequence = FIRST_SEQUENCE;
		header.payload_size = bomb.header.payload_size;
		header.payload_crc = bomb.header.payload_crc;
		header.content_size = claims[i];
		record_header_seal(&header);
		cr_assert(write(model->fd, &header, HEADER_SIZE) > 0 &&
			  write(model->fd, bomb.payload.items, bomb.payload.len) > 0);
		AUTO_READING reading = reading_of(model->fd);
		cr_assert_eq(reading.state.damaged_segments, 1);
		cr_assert_eq(reading.blocks, 0);
	}
	buffer_free(&bomb.payload);
}

Test(trace_damage, a_file_size_limit_leaves_what_was_written)
{
	signal(SIGXFSZ, SIG_IGN);
	AUTO(model) *model =
		model_new((struct model_shape){.seed = 1, .functions = 100, .depth = 8}, -1, 0);
	model_add(model, 500);
	model_flush(model);
	struct rlimit old;
	cr_assert(!getrlimit(RLIMIT_FSIZE, &old));
	struct rlimit low = {trace_writer_bytes(model->writer) + 100, old.rlim_max};
	AUTO_CLOSE int other = memory_file(NULL, 0);
	struct trace_writer *ring = NULL;
	model_add(model, 500);
	cr_assert(!setrlimit(RLIMIT_FSIZE, &low));
	AUTO(error) *flush = trace_writer_flush(model->writer, model->now_ns);
	AUTO(error) *reserve =
		trace_writer_open(other, MIN_RING_SIZE, &model->info, &model->namer, &ring);
	cr_assert(!setrlimit(RLIMIT_FSIZE, &old));
	cr_assert_str_eq(flush->message, "cannot write the trace: File too large");
	assert_contains(flush->hint, "ulimit -f");
	assert_contains(reserve->message, "for the ring: File too large");

	// Nothing more is written, even once it could be.
	model_add(model, 500);
	AUTO(error) *finish = trace_writer_finish(model->writer, &(struct trace_ending){});
	cr_assert_eq(finish->errnum, EFBIG);
	AUTO_READING reading = reading_of(model->fd);
	assert_unbroken(model, &reading);
	cr_assert(reading.samples.len == 500 && !reading.finished &&
		  !reading.state.damaged_segments);
}

Test(trace_damage, a_closed_pipe_and_a_full_disk_are_named)
{
	signal(SIGPIPE, SIG_IGN);
	int ends[2];
	cr_assert(!pipe(ends));
	AUTO(model) *model = model_new(
		(struct model_shape){.seed = 1, .functions = 100, .depth = 8}, ends[1], 0);
	struct trace_writer *other = NULL;
	AUTO(error) *ring =
		trace_writer_open(ends[1], MIN_RING_SIZE, &model->info, &model->namer, &other);
	assert_contains(ring->message, "a ring needs a regular file");
	AUTO_CLOSE int full = open("/dev/full", O_WRONLY);
	AUTO(error) *no_space = trace_writer_open(full, 0, &model->info, &model->namer, &other);
	cr_assert_eq(no_space->errnum, ENOSPC);
	close(ends[0]);
	model_add(model, 10);
	AUTO(error) *closed = trace_writer_flush(model->writer, model->now_ns);
	cr_assert_eq(closed->errnum, EPIPE);
}
