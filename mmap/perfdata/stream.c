#include "mmap/perfdata/stream.h"

#include "mmap/record.h"

#define RECORD_ROOM ((size_t)UINT16_MAX + 1)
#define UNPACKED_ROOM (4 * RECORD_ROOM)
// With 2>&1, perf's messages land among its records.
#define MESSAGE_START "[ perf r"

void stream_free(struct stream *stream)
{
	source_reader_free(&stream->reader);
	ZSTD_freeDCtx(stream->zstd);
	free(stream->unpacked_room);
	free(stream->joined);
}

void stream_start(struct stream *stream, struct source *source, bool leads, uint64_t start,
		  uint64_t end)
{
	stream_free(stream);
	*stream = (struct stream){
		.source = source,
		.reader.leads = leads,
		.bytes = cursor_over(NULL, 0),
		.unpacked = cursor_over(NULL, 0),
		.next = start,
		.end = end,
		// The second half is for unpacked records, as the first may hold their packed form.
		.joined = mem_resize(NULL, 2, RECORD_ROOM),
	};
}

// False at the end.
static bool refill(struct stream *stream)
{
	if (cursor_left(&stream->bytes))
		return true;
	if (stream->next >= stream->end)
		return false;
	struct cursor read = source_read(stream->source, &stream->reader, stream->next);
	stream->bytes = cursor_split(&read, MIN(cursor_left(&read), stream->end - stream->next));
	stream->next += cursor_left(&stream->bytes);
	return cursor_left(&stream->bytes);
}

static bool copy_out(struct stream *stream, void *to, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		if (!refill(stream))
			return false;
		part = MIN(size - done, cursor_left(&stream->bytes));
		memcpy((char *)to + done, stream->bytes.at, part);
		stream->bytes.at += part;
	}
	return true;
}

void stream_take_payload(struct stream *stream, struct buffer *out)
{
	while (stream->payload && refill(stream)) {
		size_t part = MIN(stream->payload, cursor_left(&stream->bytes));
		buffer_add(out, cursor_take(&stream->bytes, part), part);
		stream->payload -= part;
	}
}

// Reads its last byte, to be sure that it is all there.
static bool skip_payload(struct stream *stream)
{
	uint64_t size = TAKE_AS(stream->payload, 0), at_hand = cursor_left(&stream->bytes);
	cursor_take(&stream->bytes, MIN(size, at_hand));
	if (size <= at_hand)
		return true;
	char last;
	return !__builtin_add_overflow(stream->next, size - at_hand - 1, &stream->next) &&
	       stream->next < INT64_MAX && copy_out(stream, &last, 1);
}

static const struct perf_event_header *give_up(struct stream *stream)
{
	stream->cut = true;
	return NULL;
}

static const struct perf_event_header *next_in_file(struct stream *stream)
{
	struct perf_event_header *joined = (void *)stream->joined;
	if (!skip_payload(stream))
		return give_up(stream);
	for (;;) {
		if (!refill(stream)) {
			stream->cut |=
				cursor_left(&stream->unpacked) ||
				(stream->end != STREAM_OPEN_END && stream->next < stream->end);
			return NULL;
		}
		if (!copy_out(stream, joined, sizeof(*joined)))
			return give_up(stream);
		if (memcmp(joined, MESSAGE_START, sizeof(*joined)) != 0)
			break;
		for (char c = 0; c != '\n' && copy_out(stream, &c, 1);)
			continue;
	}
	if (joined->size < sizeof(*joined) ||
	    !copy_out(stream, joined + 1, joined->size - sizeof(*joined)))
		return give_up(stream);
	return joined;
}

// False if the packed record has no more to give.
static bool unpack_more(struct stream *stream)
{
	size_t left = cursor_left(&stream->unpacked);
	memmove(stream->unpacked_room, stream->unpacked.at, left);
	ZSTD_outBuffer out = {stream->unpacked_room, UNPACKED_ROOM, left};
	size_t before = stream->packed.pos;
	stream->cut |= ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &stream->packed));
	stream->unpacked = cursor_over(stream->unpacked_room, out.pos);
	return !stream->cut && (out.pos > left || stream->packed.pos > before);
}

// A record may begin in one packed record and end in a later one.
static const struct perf_event_header *next_unpacked(struct stream *stream)
{
	do {
		struct cursor peek = stream->unpacked;
		uint64_t size = cursor_u64(&peek) >> 48;
		if (!peek.failed && size < sizeof(struct perf_event_header))
			return give_up(stream);
		if (!peek.failed && size <= cursor_left(&stream->unpacked)) {
			stream->unpacked.at += size;
			return memcpy((char *)stream->joined + RECORD_ROOM,
				      stream->unpacked.at - size, size);
		}
	} while (unpack_more(stream));
	return NULL;
}

static void start_unpacking(struct stream *stream, const struct perf_event_header *record)
{
	struct cursor body = record_body(record);
	if (record->type == TOOL_COMPRESSED2)
		body = cursor_split(&body, cursor_u64(&body));
	if (!stream->zstd) {
		stream->zstd = mem_check(ZSTD_createDCtx());
		stream->unpacked_room = mem_resize(NULL, 1, UNPACKED_ROOM);
	}
	stream->packed = (ZSTD_inBuffer){body.at, cursor_left(&body), 0};
	stream->unpacking = true;
	stream->cut |= body.failed;
}

const struct perf_event_header *stream_next_slowly(struct stream *stream)
{
	for (;;) {
		const struct perf_event_header *record =
			stream->unpacking ? next_unpacked(stream) : NULL;
		if (record || stream->cut)
			return record;
		stream->unpacking = false;
		if (!(record = next_in_file(stream)))
			return NULL;
		struct cursor body = record_body(record);
		if (record->type == TOOL_TRACING_DATA)
			stream->payload = cursor_u32(&body);
		else if (record->type == TOOL_AUX_DATA)
			stream->payload = cursor_u64(&body);
		if (record->type != TOOL_COMPRESSED && record->type != TOOL_COMPRESSED2)
			return record;
		start_unpacking(stream, record);
	}
}
