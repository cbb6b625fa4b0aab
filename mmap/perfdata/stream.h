// Splits a stretch of a source into records, in the order of the file, and unpacks those that perf
// compressed.
#pragma once
#include "base/buffer.h"
#include "mmap/perfdata/format.h"
#include "mmap/perfdata/source.h"

#include <zstd.h>

struct stream {
	struct source *source;
	struct source_reader reader;
	struct cursor bytes; // What has been read and not used,
	uint64_t next;	     // and the offset after it.
	uint64_t end;
	uint64_t payload; // The size of what follows the last record outside it.
	uint64_t *joined; // For a record that is not in one aligned piece.

	ZSTD_DCtx *zstd;
	ZSTD_inBuffer packed;
	bool unpacking;
	uint8_t *unpacked_room;
	struct cursor unpacked;

	bool cut; // It has ended within a record, before `end`, or at bytes that make no sense.
};

#define STREAM_OPEN_END UINT64_MAX

// Also restarts a stream that was in use; else it must be zeroed.
void stream_start(struct stream *stream, struct source *source, bool leads, uint64_t start,
		  uint64_t end);
void stream_free(struct stream *stream);

const struct perf_event_header *stream_next_slowly(struct stream *stream);

// An aligned, whole record that lasts until the next call; or NULL, and then it is not to be called
// again.
static inline const struct perf_event_header *stream_next(struct stream *stream)
{
	struct cursor *bytes = stream->unpacking ? &stream->unpacked : &stream->bytes;
	if (stream->payload || cursor_left(bytes) < sizeof(uint64_t) ||
	    (uintptr_t)bytes->at % sizeof(uint64_t))
		return stream_next_slowly(stream);
	const struct perf_event_header *record = (const void *)bytes->at;
	if (record->type >= TOOL_ATTR || record->size < sizeof(*record) ||
	    record->size > cursor_left(bytes))
		return stream_next_slowly(stream);
	bytes->at += record->size;
	return record;
}

// Appends the last record's payload, which is otherwise skipped. That record is then gone.
void stream_take_payload(struct stream *stream, struct buffer *out);
