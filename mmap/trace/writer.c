// Decides when blocks and segments end.
#include "mmap/trace/writer.h"

#include "base/text.h"
#include "mmap/trace/encoder.h"
#include "mmap/trace/late_names.h"
#include "mmap/trace/store.h"

#define BLOCK_SAMPLES 16384
#define BLOCK_BYTES (512 << 10)
#define SEGMENT_BLOCKS 2048
#define SEGMENT_BYTES (4 << 20)
#define DICTIONARY_BYTES (10 << 20)

// A ring loses its start record, the rest of the segment being overwritten, and less than a
// record at the end of the file. These shares of its size keep all that below a quarter.
#define RING_SHARE_START 32
#define RING_SHARE_BLOCK 64
#define RING_SHARE_SEGMENT 16
#define RING_SHARE_NAMES 10
#define RING_SHARE_LATE_NAMES 4

// Empty blocks show that time has passed. They get rarer the longer nothing happens.
#define IDLE_LEAST_US UINT64_C(1000000)
#define IDLE_MOST_US UINT64_C(60000000)
#define IDLE_BACKOFF 8

struct limits {
	size_t block_bytes, symbol_bytes; // Uncompressed.
	uint64_t segment_bytes;		  // The segment ends once it is this large on disk.
	uint64_t names_bytes; // One sample that takes it past this gets no more names for callers.
	uint64_t late_bytes;  // The late names written in one go, which push samples out of a ring.
};

struct trace_writer {
	const struct trace_info *info;
	const struct namer *namer;
	struct limits limits;
	struct store store;
	struct encoder *encoder;
	const struct encoder_load *load;
	ZSTD_CCtx *zstd;
	struct record start, record;
	struct unnamed_code unnamed;
	uint64_t late_bytes; // Written in this round of asking.

	uint32_t segment;
	uint16_t segment_blocks;
	uint64_t segment_bytes;

	// Of the block that is gathering.
	struct trace_losses losses;
	uint64_t first_us, last_us;

	uint64_t written_us, active_us; // Where the last block ended, and the last with content.
	uint64_t samples;
	struct event_totals *totals;
};

static struct limits limits_for(uint64_t ring_size)
{
	uint64_t size = ring_size ? ring_size : UINT64_MAX;
	return (struct limits){
		.block_bytes = MIN(BLOCK_BYTES, size / RING_SHARE_BLOCK),
		.symbol_bytes = MIN(MAX_TRACE_SYMBOL, size / RING_SHARE_BLOCK),
		.segment_bytes = MIN(SEGMENT_BYTES, size / RING_SHARE_SEGMENT),
		.names_bytes = MIN(UINT64_C(2) * SEGMENT_BYTES, size / RING_SHARE_NAMES),
		.late_bytes = size / RING_SHARE_LATE_NAMES,
	};
}

static void pack(struct trace_writer *writer, struct record *record, enum record_kind kind,
		 const struct buffer *content)
{
	record->header = (struct record_header){.kind = (uint8_t)kind, .segment = writer->segment};
	record_pack(record, writer->zstd, &(struct piece){content, false}, 1);
}

static void append(struct trace_writer *writer, struct record *record)
{
	struct record spare = writer->start;
	if (!writer->segment_bytes && spare.payload.len <= writer->limits.segment_bytes / 8) {
		spare.header.kind = RECORD_INFO;
		spare.header.segment = writer->segment;
		store_append(&writer->store, &spare);
		writer->segment_bytes += HEADER_SIZE + spare.payload.len;
	}
	record->header.segment = writer->segment;
	record->header.block = writer->segment_blocks;
	store_append(&writer->store, record);
	writer->segment_bytes += HEADER_SIZE + record->payload.len;
}

static bool has_content(const struct trace_writer *writer)
{
	return writer->load->block_bytes || has_losses(&writer->losses);
}

static void cover(struct trace_writer *writer, uint64_t time_ns)
{
	writer->first_us = MIN(writer->first_us, time_ns / NS_PER_US);
	writer->last_us = MAX(writer->last_us, time_ns / NS_PER_US);
}

static void write_block(struct trace_writer *writer)
{
	if (has_content(writer))
		writer->active_us = writer->last_us;
	writer->record.header = (struct record_header){
		.kind = RECORD_BLOCK, .first_us = writer->first_us, .last_us = writer->last_us};
	encoder_pack(writer->encoder, &writer->losses, writer->zstd, &writer->record);
	append(writer, &writer->record);
	writer->segment_blocks++;
	writer->losses = (struct trace_losses){};
	writer->first_us = writer->written_us = writer->last_us;
}

static bool segment_is_full(const struct trace_writer *writer)
{
	return writer->segment_bytes >= writer->limits.segment_bytes ||
	       writer->segment_blocks >= SEGMENT_BLOCKS ||
	       writer->load->dictionary_bytes >= DICTIONARY_BYTES;
}

// Only between samples, with nothing gathered.
static void start_segment(struct trace_writer *writer)
{
	encoder_restart(writer->encoder);
	writer->segment++;
	writer->segment_bytes = writer->segment_blocks = 0;
}

static bool write_late_names(void *context, const struct buffer *content)
{
	struct trace_writer *writer = context;
	// Names hold for the frames ahead of them.
	if (writer->load->block_bytes)
		write_block(writer);
	pack(writer, &writer->record, RECORD_LATE_NAMES, content);
	append(writer, &writer->record);
	if (segment_is_full(writer))
		start_segment(writer);
	writer->late_bytes += writer->record.payload.len;
	return writer->late_bytes < writer->limits.late_bytes;
}

static struct late_name_sink late_name_sink(struct trace_writer *writer)
{
	writer->late_bytes = 0;
	return (struct late_name_sink){writer->namer, writer->limits.block_bytes,
				       writer->limits.symbol_bytes, write_late_names, writer};
}

// Late names follow, for the JIT code that was last sampled in segment `since` or later. They
// cannot come earlier: a frame keeps one name throughout its segment.
static void end_segment(struct trace_writer *writer, uint32_t since)
{
	start_segment(writer);
	if (writer->store.ring_size)
		unnamed_code_expire(&writer->unnamed, store_oldest_segment(&writer->store));
	struct late_name_sink sink = late_name_sink(writer);
	unnamed_code_ask(&writer->unnamed, since, &sink);
}

static void end_block(struct trace_writer *writer)
{
	write_block(writer);
	if (segment_is_full(writer))
		end_segment(writer, writer->segment);
}

static bool name_frame(void *context, const struct raw_frame *frame, uint64_t time_ns,
		       bool innermost, struct function_name *ret)
{
	struct trace_writer *writer = context;
	const struct namer *namer = writer->namer;
	// The names of one deep stack can outgrow a block, and even a small ring.
	if (writer->load->block_bytes >= writer->limits.block_bytes)
		write_block(writer);
	if (!innermost && (writer->segment_bytes >= writer->limits.names_bytes ||
			   writer->load->dictionary_bytes >= (size_t)2 * DICTIONARY_BYTES))
		return false;
	if (namer->name(namer->context, frame->file, frame->offset, time_ns, ret))
		return *ret->symbol && strlen(ret->symbol) <= writer->limits.symbol_bytes;
	if (frame->file->kind == CODE_JIT)
		unnamed_code_add(&writer->unnamed, frame, writer->segment);
	return false;
}

static uint32_t edition(void *context, struct code_file *file, uint64_t time_ns)
{
	const struct namer *namer = ((struct trace_writer *)context)->namer;
	return namer->edition ? namer->edition(namer->context, file, time_ns) : 0;
}

static struct error *pack_start(struct trace_writer *writer, uint64_t ring_size,
				struct record *start)
{
	AUTO_BUFFER content = {};
	info_encode(writer->info, ring_size, &content);
	if (writer->info->event_count > MAX_TRACE_EVENTS ||
	    writer->info->metric_count > MAX_TRACE_METRICS || content.len > MAX_RECORD_CONTENT)
		return error_hint(
			error_new("a trace holds at most %d events and %d metrics, described in %s",
				  MAX_TRACE_EVENTS, MAX_TRACE_METRICS,
				  format_size(MAX_RECORD_CONTENT).text),
			"record fewer at a time");
	pack(writer, start, RECORD_START, &content);
	uint64_t least = roundup(start->payload.len * RING_SHARE_START, (size_t)MIN_RING_SIZE);
	if (ring_size && ring_size < least)
		return error_hint(
			error_new("a ring of %s is too small", format_size(ring_size).text),
			"this recording needs at least --ring %zuM", (size_t)(least >> 20));
	return NULL;
}

struct error *trace_writer_open(int fd, uint64_t ring_size, const struct trace_info *info,
				const struct namer *namer, struct trace_writer **ret)
{
	AUTO(trace_writer) *writer = NEW(struct trace_writer);
	writer->info = info;
	writer->namer = namer;
	writer->limits = limits_for(ring_size);
	writer->encoder = encoder_new(info, (struct encoder_hooks){name_frame, edition, writer});
	writer->load = encoder_load(writer->encoder);
	writer->zstd = mem_check(ZSTD_createCCtx());
	writer->totals = mem_alloc(info->event_count + 1, sizeof(*writer->totals));
	writer->first_us = UINT64_MAX;
	if (info->start_ns)
		cover(writer, info->start_ns);
	writer->written_us = writer->active_us = writer->last_us;
	TRY(pack_start(writer, ring_size, &writer->start));
	TRY(store_open(&writer->store, fd, ring_size, &writer->start));
	*ret = TAKE(writer);
	return NULL;
}

void trace_writer_free(struct trace_writer *writer)
{
	if (!writer)
		return;
	store_close(&writer->store);
	encoder_free(writer->encoder);
	ZSTD_freeCCtx(writer->zstd);
	buffer_free(&writer->start.payload);
	buffer_free(&writer->record.payload);
	unnamed_code_free(&writer->unnamed);
	free(writer->totals);
	free(writer);
}

void trace_writer_prefer_speed(struct trace_writer *writer)
{
	writer->record.hasty = true;
}

void trace_writer_expect(const struct trace_writer *writer, const struct raw_sample *const *samples,
			 size_t count)
{
	encoder_expect(writer->encoder, samples, count);
}

void trace_writer_add(struct trace_writer *writer, const struct raw_sample *sample)
{
	if (writer->store.errnum)
		return;
	uint16_t blocks = writer->segment_blocks;
	// Before and after, as a block may end inside the sample.
	cover(writer, sample->time_ns);
	encoder_add(writer->encoder, sample);
	cover(writer, sample->time_ns);
	writer->samples++;
	writer->totals[sample->event].sampled += sample->period;

	const struct encoder_load *load = writer->load;
	if (load->block_samples >= BLOCK_SAMPLES ||
	    load->block_bytes >= writer->limits.block_bytes ||
	    load->dictionary_bytes >= DICTIONARY_BYTES || writer->segment_blocks != blocks)
		end_block(writer);
}

void trace_writer_add_losses(struct trace_writer *writer, const struct trace_losses *losses)
{
	writer->losses.samples += losses->samples;
	writer->losses.process_records += losses->process_records;
	writer->losses.throttles += losses->throttles;
	writer->losses.throttled_ns += losses->throttled_ns;
}

void trace_writer_forget(struct trace_writer *writer, struct code_file *file)
{
	struct late_name_sink sink = late_name_sink(writer);
	unnamed_code_forget(&writer->unnamed, file, &sink);
	encoder_forget_files(writer->encoder);
	writer->namer->forget(writer->namer->context, file);
}

struct error *trace_writer_flush(struct trace_writer *writer, uint64_t now_ns)
{
	cover(writer, now_ns);
	uint64_t patience_us = (writer->written_us - writer->active_us) / IDLE_BACKOFF;
	patience_us = MIN(MAX(patience_us, IDLE_LEAST_US), IDLE_MOST_US);
	if (has_content(writer) || writer->last_us - writer->written_us >= patience_us)
		end_block(writer);
	return store_error(&writer->store);
}

// Writes what has gathered, and leaves the ending in the writer's record.
static void pack_ending(struct trace_writer *writer, struct trace_ending ending)
{
	cover(writer, ending.end_ns);
	if (has_content(writer))
		end_block(writer);
	for (size_t i = 0; i < writer->info->event_count; i++)
		writer->totals[i].counted = ending.totals ? ending.totals[i].counted : 0;
	ending.totals = writer->totals;
	AUTO_BUFFER content = {};
	ending_encode(&ending, writer->info->event_count, &content);
	pack(writer, &writer->record, RECORD_ENDING, &content);
	writer->record.header.block = writer->segment_blocks;
	writer->record.header.first_us = writer->first_us;
	writer->record.header.last_us = writer->last_us;
}

struct error *trace_writer_finish(struct trace_writer *writer, const struct trace_ending *ending)
{
	pack_ending(writer, *ending);
	store_append(&writer->store, &writer->record);
	return store_error(&writer->store);
}

struct error *trace_writer_snapshot(struct trace_writer *writer, uint64_t now_ns,
				    struct trace_snapshot **ret)
{
	TRY(trace_writer_flush(writer, now_ns));
	if (writer->unnamed.offset_count)
		end_segment(writer, 0);
	pack_ending(writer, (struct trace_ending){.end_ns = now_ns});
	TRY(store_error(&writer->store));
	struct record start = {};
	struct error *error = pack_start(writer, 0, &start);
	if (!error)
		*ret = store_snapshot(&writer->store, &start, &writer->record);
	buffer_free(&start.payload);
	return error;
}

uint64_t trace_writer_copy_progress(const struct trace_writer *writer)
{
	return writer->store.pinned;
}

uint64_t trace_writer_samples(const struct trace_writer *writer)
{
	return writer->samples;
}

uint64_t trace_writer_bytes(const struct trace_writer *writer)
{
	return store_file_size(&writer->store);
}
