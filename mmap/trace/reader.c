// Recognizes a trace, and follows its records in order while keeping count of the damage.
#include "mmap/trace/reader.h"

#include "base/clock.h"
#include "base/conveyor.h"
#include "mmap/trace/catalog.h"
#include "mmap/trace/decoder.h"
#include "mmap/trace/late_names.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define PERF_DATA_MAGIC "PERFILE2"
#define GZIP_MAGIC "\x1f\x8b\x08"
// A file with no sound record header this near its start is not a trace.
#define SEARCH_BYTES (1 << 20)
#define NO_SEGMENT UINT64_MAX
#define SMALLEST_THREADED (128 << 10)
// Bounds the memory of the records that wait.
#define LARGEST_CONVEYED (640 << 10)

struct trace_reader {
	char *name;
	int spool_fd; // Holds what came from a pipe, if that had to be taken in whole; else -1.
	struct scanner scanner;
	struct catalog catalog; // Unless the scanner is streaming.
	ZSTD_DCtx *zstd;
	struct buffer content;
	struct decoder *decoder;

	struct stored_info stored;
	struct trace_ending ending;
	struct event_totals *totals;
	struct trace_state state;
	bool has_times;
	uint64_t first_sequence;
	uint64_t bad_start_bytes;
};

// Follows a record's content on the conveyor.
struct unpacked {
	struct record_header header;
	bool wanted, sound;
};

// One pass over the records.
struct pass {
	struct trace_reader *reader;
	struct conveyor *conveyor;
	struct courier courier;
	uint64_t from_ns, to_ns;
	uint64_t next_sequence, bytes_read;
	uint64_t segment;	  // Of the last record.
	uint64_t counted_segment; // The last one added to the state's segments,
	uint64_t damaged_segment; // and to its damaged ones.
	uint64_t decoded_segment; // What the decoder holds,
	uint32_t next_block;	  // and the block it needs next.
	// The frames that those were for would take the names of later functions at their
	// addresses.
	bool late_names_lost, has_blocks;
};

static struct error *read_error(const struct trace_reader *reader)
{
	int errnum = reader->scanner.errnum;
	return errnum ? error_os(errnum, "cannot read %s", reader->name) : NULL;
}

static struct cursor content_of(const struct trace_reader *reader)
{
	return cursor_over(reader->content.items, reader->content.len);
}

static uint64_t to_nanoseconds(uint64_t us)
{
	return MIN(us, UINT64_MAX / NS_PER_US) * NS_PER_US;
}

static void note_times(struct trace_reader *reader, const struct record_header *header)
{
	if ((header->kind != RECORD_BLOCK && header->kind != RECORD_ENDING) ||
	    header->first_us > header->last_us)
		return;
	struct trace_state *state = &reader->state;
	uint64_t first_ns = to_nanoseconds(header->first_us);
	uint64_t last_ns = to_nanoseconds(header->last_us);
	state->first_ns = reader->has_times ? MIN(state->first_ns, first_ns) : first_ns;
	state->last_ns = reader->has_times ? MAX(state->last_ns, last_ns) : last_ns;
	reader->has_times = true;
}

static bool take_ending(struct trace_reader *reader, bool unpacked, struct cursor content)
{
	bool sound = unpacked && ending_decode(content, reader->stored.info.event_count,
					       &reader->ending, reader->totals);
	reader->state.ending = sound ? &reader->ending : NULL;
	return sound;
}

static struct error *spool(struct trace_reader *reader)
{
	reader->spool_fd = memfd_create("trace", MFD_CLOEXEC);
	if (reader->spool_fd < 0)
		return error_os(errno, "cannot take in %s", reader->name);
	scanner_spool(&reader->scanner, reader->spool_fd);
	return read_error(reader);
}

static struct error *build_catalog(struct trace_reader *reader)
{
	if (reader->scanner.streaming)
		TRY(spool(reader));
	catalog_build(&reader->catalog, &reader->scanner, reader->stored.ring_size);
	reader->first_sequence = reader->catalog.oldest;
	reader->state.wrapped = reader->first_sequence > FIRST_SEQUENCE;
	reader->state.file_size = reader->catalog.file_size;
	vec_for(entry, &reader->catalog.entries) {
		note_times(reader, &entry->record.header);
		if (entry != &vec_last(&reader->catalog.entries) ||
		    entry->record.header.kind != RECORD_ENDING)
			continue;
		bool unpacked = record_unpack(&entry->record.header,
					      catalog_payload(entry, &reader->scanner),
					      reader->zstd, &reader->content);
		take_ending(reader, unpacked, content_of(reader));
	}
	return read_error(reader);
}

static bool take_info(struct trace_reader *reader, const struct found_record *record)
{
	return (record->header.kind == RECORD_START || record->header.kind == RECORD_INFO) &&
	       record_unpack(&record->header, scanner_payload(&reader->scanner, record),
			     reader->zstd, &reader->content) &&
	       info_decode(&reader->content, &reader->stored);
}

static bool has_record_near_start(struct scanner *scanner)
{
	struct cursor bytes = scanner_peek(scanner, 0, SEARCH_BYTES);
	struct record_header header;
	for (; cursor_left(&bytes) >= HEADER_SIZE; cursor_take(&bytes, 1)) {
		if (record_header_parse(bytes.at, &header))
			return true;
	}
	return false;
}

// For a file whose start record is of no use: any segment can stand in for it.
static struct error *find_spare_info(struct trace_reader *reader, bool has_signature)
{
	struct scanner *scanner = &reader->scanner;
	if (!has_signature && !has_record_near_start(scanner))
		return error_hint(error_new("%s is not a prec trace", reader->name),
				  "name a file that 'prec record' wrote, with -i FILE");
	if (scanner->streaming)
		TRY(spool(reader));
	scanner_rewind(scanner);
	struct found_record record;
	while (scanner_next(scanner, &record)) {
		if (take_info(reader, &record))
			return NULL;
		if (record.header.kind == RECORD_START)
			reader->bad_start_bytes = HEADER_SIZE + record.header.payload_size;
	}
	return error_hint(error_new("%s is cut short or damaged within its header", reader->name),
			  "nothing in it can be read; copy or record it again");
}

static struct error *read_start(struct trace_reader *reader)
{
	struct scanner *scanner = &reader->scanner;
	struct cursor bytes = scanner_peek(scanner, 0, HEADER_SIZE);
	size_t size = cursor_left(&bytes);
	if (!size)
		return error_hint(error_new("%s is empty", reader->name),
				  "the recording never started; run 'prec record' again");
	if (size >= strlen(PERF_DATA_MAGIC) &&
	    !memcmp(bytes.at, PERF_DATA_MAGIC, strlen(PERF_DATA_MAGIC)))
		return error_hint(
			error_new("%s is a perf.data file, not a prec trace", reader->name),
			"read it with 'perf report', or record with 'prec record'");
	if (size >= strlen(GZIP_MAGIC) && !memcmp(bytes.at, GZIP_MAGIC, strlen(GZIP_MAGIC)))
		return error_hint(error_new("%s is compressed with gzip", reader->name),
				  "read it as in: zcat FILE | prec report -i -");
	bool has_signature = !memcmp(bytes.at, RECORD_SIGNATURE, MIN(size, SIGNATURE_SIZE));
	if (has_signature && size > SIGNATURE_SIZE && bytes.at[SIGNATURE_SIZE] > TRACE_VERSION)
		return error_hint(
			error_new("%s is in trace format %d, newer than the format %d of this prec",
				  reader->name, bytes.at[SIGNATURE_SIZE], TRACE_VERSION),
			"upgrade prec to read it");

	struct found_record start;
	if (size >= HEADER_SIZE && record_header_parse(bytes.at, &start.header) &&
	    start.header.kind == RECORD_START && scanner_next(scanner, &start) &&
	    take_info(reader, &start)) {
		reader->first_sequence = start.header.oldest;
		return NULL;
	}
	return find_spare_info(reader, has_signature);
}

struct error *trace_reader_open(int fd, const char *name, struct trace_reader **ret)
{
	struct stat status;
	if (fstat(fd, &status))
		return error_os(errno, "cannot read %s", name);
	if (S_ISDIR(status.st_mode))
		return error_hint(
			error_new("%s is a directory, and not one of perf record --threads", name),
			"name the trace itself");
	AUTO(trace_reader) *reader = NEW(struct trace_reader);
	reader->name = str_copy(name);
	reader->spool_fd = -1;
	reader->scanner = (struct scanner){.fd = fd, .streaming = !S_ISREG(status.st_mode)};
	reader->zstd = mem_check(ZSTD_createDCtx());

	AUTO(error) *unrecognized = read_start(reader);
	TRY(read_error(reader));
	TRY(TAKE(unrecognized));
	const struct trace_info *info = &reader->stored.info;
	reader->decoder = decoder_new(info->event_count);
	reader->totals = mem_alloc(info->event_count + 1, sizeof(*reader->totals));
	reader->state = (struct trace_state){
		.wrapped = reader->first_sequence > FIRST_SEQUENCE,
		.ring_size = reader->stored.ring_size,
		.first_ns = info->start_ns,
		.last_ns = info->start_ns,
	};
	// A ring's records are not in order, so it cannot be read as it comes.
	if (!reader->scanner.streaming || reader->stored.ring_size)
		TRY(build_catalog(reader));
	*ret = TAKE(reader);
	return NULL;
}

void trace_reader_free(struct trace_reader *reader)
{
	if (!reader)
		return;
	free(reader->name);
	close_guard(&reader->spool_fd);
	scanner_close(&reader->scanner);
	catalog_free(&reader->catalog);
	ZSTD_freeDCtx(reader->zstd);
	buffer_free(&reader->content);
	decoder_free(reader->decoder);
	stored_info_free(&reader->stored);
	free(reader->totals);
	free(reader);
}

const struct trace_info *trace_reader_info(const struct trace_reader *reader)
{
	return &reader->stored.info;
}

const struct trace_state *trace_reader_state(const struct trace_reader *reader)
{
	return &reader->state;
}

struct error *trace_reader_measure(struct trace_reader *reader)
{
	return reader->scanner.streaming ? build_catalog(reader) : NULL;
}

static void count_damage(struct pass *pass, uint64_t segment, uint64_t bytes)
{
	pass->reader->state.damaged_segments += segment != pass->damaged_segment;
	pass->reader->state.skipped_bytes += bytes;
	pass->damaged_segment = segment;
}

// Blames the records missing ahead of this one on the segments that must have held them.
static void count_gap(struct pass *pass, const struct record_header *header)
{
	uint64_t segment = header->segment;
	if (pass->segment != NO_SEGMENT && segment > pass->segment) {
		bool starts = header->kind == RECORD_INFO;
		uint64_t whole = segment - pass->segment - 1;
		pass->reader->state.damaged_segments += whole - (starts && whole);
		segment -= starts;
	}
	count_damage(pass, segment, 0);
	pass->late_names_lost |= pass->has_blocks;
}

// `lead_ns` counts as before the record's first time.
static bool in_range(const struct pass *pass, const struct record_header *header, uint64_t lead_ns)
{
	return header->first_us > header->last_us ||
	       (MAX(to_nanoseconds(header->first_us), lead_ns) - lead_ns <= pass->to_ns &&
		to_nanoseconds(header->last_us) >= pass->from_ns);
}

static bool take_block(struct pass *pass, const struct unpacked *record, struct cursor content)
{
	struct trace_reader *reader = pass->reader;
	const struct record_header *header = &record->header;
	bool follows =
		header->segment == pass->decoded_segment && header->block == pass->next_block;
	pass->decoded_segment = NO_SEGMENT;
	if (header->block && !follows)
		return false;
	if (!header->block) {
		courier_settle(&pass->courier);
		decoder_restart(reader->decoder);
	}
	struct delivery delivery = {
		.courier = &pass->courier,
		.from_ns = pass->from_ns,
		.to_ns = pass->to_ns,
		.with_losses = in_range(pass, header, 0),
		.first.starts_segment = !header->block,
		.first.bytes_read = pass->bytes_read,
		.first.bytes_total = reader->scanner.streaming ? 0 : reader->catalog.file_size,
	};
	if (!record->sound || !decoder_decode(reader->decoder, content, &delivery))
		return false;
	pass->decoded_segment = header->segment;
	pass->next_block = header->block + 1;
	pass->has_blocks = true;
	return true;
}

static bool take_record(struct pass *pass, const struct unpacked *record, struct cursor content)
{
	switch (record->header.kind) {
	case RECORD_BLOCK:
		return take_block(pass, record, content);
	case RECORD_LATE_NAMES:
		courier_settle(&pass->courier);
		pass->late_names_lost = pass->late_names_lost || !record->sound ||
					!late_names_decode(content, pass->courier.visitor);
		return !pass->late_names_lost;
	case RECORD_ENDING:
		return take_ending(pass->reader, record->sound, content);
	default:
		return record->sound;
	}
}

static void take_unpacked(void *context, struct cursor content)
{
	struct pass *pass = context;
	struct unpacked record;
	content.end -= sizeof(record);
	memcpy(&record, content.end, sizeof(record));
	const struct record_header *header = &record.header;
	struct trace_state *state = &pass->reader->state;
	uint64_t size = HEADER_SIZE + header->payload_size;
	pass->bytes_read += size;
	if (header->sequence < pass->next_sequence) {
		count_damage(pass, header->segment, size);
		return;
	}
	if (header->sequence > pass->next_sequence)
		count_gap(pass, header);
	pass->next_sequence = header->sequence + 1;
	pass->segment = header->segment;
	if (header->kind == RECORD_BLOCK) {
		state->blocks++;
		state->segments += header->segment != pass->counted_segment;
		pass->counted_segment = header->segment;
	}
	if (record.wanted && !take_record(pass, &record, content))
		count_damage(pass, header->segment, size);
}

// `payload` is NULL for a block that the range does not need.
static void follow(struct pass *pass, const struct record_header *header,
		   const struct cursor *payload)
{
	struct buffer *content = &pass->reader->content;
	struct unpacked record = {*header, .wanted = payload};
	bool is_used = header->kind == RECORD_BLOCK || header->kind == RECORD_LATE_NAMES ||
		       header->kind == RECORD_ENDING;
	content->len = 0;
	if (payload)
		record.sound =
			is_used ? record_unpack(header, *payload, pass->reader->zstd, content)
				: record_payload_intact(header, *payload);
	buffer_add(content, &record, sizeof(record));
	if (content->len <= LARGEST_CONVEYED) {
		conveyor_send(pass->conveyor, content->items, content->len);
		return;
	}
	conveyor_drain(pass->conveyor);
	take_unpacked(pass, content_of(pass->reader));
}

static void follow_stream(struct pass *pass)
{
	struct trace_reader *reader = pass->reader;
	struct scanner *scanner = &reader->scanner;
	struct found_record record;
	while (scanner_next(scanner, &record)) {
		struct cursor payload = scanner_payload(scanner, &record);
		if (payload.failed)
			break;
		note_times(reader, &record.header);
		follow(pass, &record.header, &payload);
	}
	reader->state.file_size = scanner->window_at + scanner->window.len;
}

static void follow_catalog(struct pass *pass)
{
	struct trace_reader *reader = pass->reader;
	struct catalog *catalog = &reader->catalog;
	// A block in the range needs the dictionary of those before it in its segment.
	uint64_t wanted_segment = NO_SEGMENT;
	for (size_t i = catalog->entries.len; i--;) {
		struct catalog_entry *entry = &catalog->entries.items[i];
		const struct record_header *header = &entry->record.header;
		if (header->kind == RECORD_BLOCK && in_range(pass, header, LONGEST_WAIT_NS))
			wanted_segment = header->segment;
		entry->wanted = header->kind != RECORD_BLOCK || header->segment == wanted_segment;
	}
	vec_for(entry, &catalog->entries) {
		struct cursor payload;
		if (entry->wanted)
			payload = catalog_payload(entry, &reader->scanner);
		follow(pass, &entry->record.header, entry->wanted ? &payload : NULL);
	}
}

static void decode_ahead(void *context, struct conveyor *to_visitor)
{
	struct pass *pass = context;
	pass->courier.conveyor = to_visitor;
	follow_catalog(pass);
}

static bool has_stacks(const struct trace_info *info)
{
	for (size_t i = 0; i < info->event_count; i++) {
		if (info->events[i].flags & EVENT_STACKS)
			return true;
	}
	return false;
}

// A large file's work is split between two threads where it halves best. Stacks keep the visitor
// busy, so it gets this thread to itself. Bare samples would take longer to hand over than to
// visit, so there the cut is after unpacking. Whatever fills a pipe is slower than all of it.
static void follow_all(struct pass *pass)
{
	const struct trace_reader *reader = pass->reader;
	bool large = !reader->scanner.streaming && reader->catalog.file_size >= SMALLEST_THREADED;
	bool stacks = has_stacks(&reader->stored.info);
	pass->conveyor =
		conveyor_new("prec-decoder", large && !stacks ? 0 : SIZE_MAX, take_unpacked, pass);
	if (reader->scanner.streaming)
		follow_stream(pass);
	else if (!large || !stacks ||
		 !conveyor_receive("prec-decoder", decode_ahead, pass, courier_deliver,
				   (void *)pass->courier.visitor))
		follow_catalog(pass);
	conveyor_free(pass->conveyor);
	buffer_free(&pass->courier.batch);
}

struct error *trace_reader_read(struct trace_reader *reader, uint64_t from_ns, uint64_t to_ns,
				const struct trace_visitor *visitor)
{
	struct trace_state *state = &reader->state;
	state->segments = state->blocks = state->damaged_segments = 0;
	state->skipped_bytes = reader->bad_start_bytes;
	struct pass pass = {
		.reader = reader,
		.from_ns = from_ns,
		.to_ns = to_ns,
		.courier.visitor = visitor,
		.next_sequence = reader->first_sequence,
		.segment = NO_SEGMENT,
		.counted_segment = NO_SEGMENT,
		.damaged_segment = NO_SEGMENT,
		.decoded_segment = NO_SEGMENT,
	};
	bool streaming = reader->scanner.streaming;
	follow_all(&pass);
	state->skipped_bytes += streaming ? reader->scanner.garbage : reader->catalog.damaged_bytes;
	// Damage at either end of the file leaves no gap in the sequence.
	if (state->skipped_bytes && !state->damaged_segments)
		state->damaged_segments = 1;
	return read_error(reader);
}
