// Feeds the trace reader. Most of the input becomes the content of records with sound checksums
// and compression, so that it reaches the decoders; the rest goes into the file as it is. Some
// traces also go on to a view.
#include "base/file.h"
#include "mmap/trace/columns.h"
#include "mmap/trace/metadata.h"
#include "mmap/trace/record.h"
#include "tests/fuzz/views.h"

#include <fcntl.h>
#include <sys/mman.h>

#define PIPE_ROOM 65536
#define SPARE_ZEROS 64

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct builder {
	ZSTD_CCtx *zstd;
	struct buffer file;
	struct record record;
	struct record_header next;
	struct buffer planes[PLANES];
};

enum action {
	ADD_TO_PLANE, // And all numbers from ACTIONS up, as it is the one needed most.
	END_BLOCK,
	ADD_RECORD,
	ADD_BYTES,
	CHANGE_HEADER,
	ACTIONS
};

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void add_record(struct builder *builder, uint8_t kind, const struct buffer *content)
{
	struct record *record = &builder->record;
	record->header = builder->next;
	record->header.kind = kind;
	record_pack(record, builder->zstd, &(struct piece){content, false}, 1);
	record_header_seal(&record->header);
	buffer_add(&builder->file, &record->header, HEADER_SIZE);
	buffer_add(&builder->file, record->payload.items, record->payload.len);
	builder->next.sequence++;
	if (kind == RECORD_BLOCK)
		builder->next.block++;
}

static void add_start(struct builder *builder, bool ring)
{
	const struct trace_event events[] = {
		{.name = "e",
		 .requested = "e",
		 .leader = -1,
		 .flags = EVENT_NANOSECONDS | EVENT_STACKS},
		{.name = "f", .requested = "f", .leader = -1, .flags = EVENT_BRANCHES | EVENT_TEXT},
	};
	AUTO_BUFFER content = {};
	info_encode(&(struct trace_info){"", "", "", "", "", "", "", .events = events,
					 .event_count = 2},
		    ring, &content);
	add_record(builder, RECORD_START, &content);
}

// Zero is a valid value almost everywhere, so columns that the input left short get some.
static void end_block(struct builder *builder, bool lenient)
{
	for (unsigned column = 0; lenient && column < NUMBER_COLUMNS; column++) {
		if (column != COLUMN_FLAGS && column != COLUMN_FUNCTION_FILE)
			memset(vec_extend(&builder->planes[first_plane(column)], SPARE_ZEROS), 0,
			       SPARE_ZEROS);
	}
	AUTO_BUFFER content = {};
	buffer_add_varint(&content, PLANES);
	for (size_t i = 0; i < PLANES; i++)
		buffer_add_varint(&content, builder->planes[i].len);
	for (size_t i = 0; i < PLANES; i++) {
		buffer_add(&content, builder->planes[i].items, builder->planes[i].len);
		builder->planes[i].len = 0;
	}
	add_record(builder, RECORD_BLOCK, &content);
}

// The least that a sample needs: a thread, a file and two functions.
static void add_dictionary(struct builder *builder)
{
	buffer_add(&builder->planes[COLUMN_THREADS], "\2\0t", 4);
	file_encode(&(struct code_file){.path = "f"}, &builder->planes[COLUMN_FILES]);
	buffer_add(&builder->planes[first_plane(COLUMN_FUNCTION_FILE)], "\0", 2);
	buffer_add(&builder->planes[COLUMN_SYMBOLS], "s\0", 3);
}

static void act(struct builder *builder, struct cursor *in)
{
	uint8_t action = cursor_u8(in), which = cursor_u8(in);
	struct cursor argument = cursor_split(in, cursor_u8(in) % 64);
	AUTO_BUFFER bytes = {};
	buffer_add(&bytes, argument.at, cursor_left(&argument));
	switch (action % (2 * ACTIONS)) {
	case END_BLOCK:
		end_block(builder, which);
		break;
	case ADD_RECORD:
		add_record(builder, which % 8, &bytes);
		break;
	case ADD_BYTES:
		buffer_add(&builder->file, bytes.items, bytes.len);
		break;
	case CHANGE_HEADER:
		for (size_t i = 0; i < bytes.len; i++)
			((char *)&builder->next)[(which + i) % HEADER_SIZE] = bytes.items[i];
		break;
	default:
		buffer_add(&builder->planes[which % PLANES], bytes.items, bytes.len);
	}
}

static void check_dictionary(const struct trace_dictionary *dictionary)
{
	vec_for(thread, &dictionary->threads)
		require(!thread->comm[COMM_SIZE - 1]);
	vec_for(file, &dictionary->files)
		require(file->kind < CODE_KINDS && strlen(file->path) <= MAX_TRACE_PATH &&
			file->identity.build_id.size <= MAX_BUILD_ID);
	vec_for(function, &dictionary->functions)
		require(function->file < dictionary->files.len &&
			(*function->symbol || !function->start));
	vec_for(frame, &dictionary->frames)
		require(frame->function < dictionary->functions.len);
	for (size_t id = STACK_ENDS; id < dictionary->nodes.len; id++)
		require(dictionary->nodes.items[id].parent < id &&
			dictionary->nodes.items[id].frame < dictionary->frames.len);
}

static void check_block(void *context, const struct trace_block *block)
{
	const struct trace_info *info = context;
	const struct trace_dictionary *dictionary = block->dictionary;
	check_dictionary(dictionary);
	for (size_t i = 0; i < block->sample_count; i++) {
		const struct trace_sample *sample = &block->samples[i];
		require(sample->event < info->event_count &&
			sample->thread < dictionary->threads.len &&
			sample->frame < dictionary->frames.len &&
			sample->callers < dictionary->nodes.len &&
			(!sample->text || strlen(sample->text) <= MAX_SAMPLE_TEXT));
		for (size_t j = 0; j < sample->branch_count; j++) {
			const struct trace_branch *branch =
				&block->branches[sample->first_branch + j];
			require(MAX(branch->from, branch->to) < dictionary->frames.len);
		}
	}
}

static void check_late_name(void *context, const struct late_name *name)
{
	(void)context;
	require(*name->function.symbol && strlen(name->file.path) <= MAX_TRACE_PATH);
}

static void read_trace(const struct buffer *file, bool piped, uint64_t from_ns)
{
	int ends[2];
	if (piped && file->len <= PIPE_ROOM) {
		require(!pipe2(ends, O_NONBLOCK));
	} else {
		ends[0] = memfd_create("trace", 0);
		ends[1] = dup(ends[0]);
	}
	AUTO_CLOSE int fd = ends[0];
	require(file_write_all(ends[1], file->items, file->len));
	close(ends[1]);
	AUTO(trace_reader) *reader = NULL;
	if (failed(trace_reader_open(fd, "it", &reader)))
		return;
	struct trace_info info = *trace_reader_info(reader);
	for (size_t i = 0; i < info.event_count; i++)
		require(info.events[i].leader >= -1 &&
			info.events[i].leader < (int)info.event_count);
	require(!trace_reader_read(reader, from_ns, UINT64_MAX,
				   &(struct trace_visitor){check_block, check_late_name, &info}));
}

static void show_trace(const struct buffer *file, unsigned view)
{
	AUTO_CLOSE int fd = memfd_create("trace", 0);
	require(file_write_all(fd, file->items, file->len));
	show_view(fd, view);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static ZSTD_CCtx *zstd;
	zstd = zstd ? zstd : ZSTD_createCCtx();
	struct builder builder = {.zstd = zstd, .next.oldest = FIRST_SEQUENCE};
	struct cursor in = cursor_over(data, size);
	uint8_t options = cursor_u8(&in), view = options & 32 ? cursor_u8(&in) : 0;
	if (options & 1)
		add_start(&builder, options & 2);
	if (options & 4)
		add_dictionary(&builder);
	while (cursor_left(&in))
		act(&builder, &in);
	end_block(&builder, true);
	read_trace(&builder.file, options & 8, options & 16 ? 5000 : 0);
	if (options & 32)
		show_trace(&builder.file, view);

	buffer_free(&builder.file);
	buffer_free(&builder.record.payload);
	for (size_t i = 0; i < PLANES; i++)
		buffer_free(&builder.planes[i]);
	return 0;
}
