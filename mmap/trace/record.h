// The unit of a trace file: a header in a zstd skippable frame, then a payload of zstd frames.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"

#include <zstd.h>

#define TRACE_VERSION 1

// What every record of every version starts with: a skippable frame of 64 bytes, and our tag.
#define RECORD_SIGNATURE "\x5c\x2a\x4d\x18\x40\0\0\0prec"
#define SIGNATURE_SIZE 12

#define MAX_RECORD_CONTENT (4 << 20)
#define MAX_RECORD_PAYLOAD (5 << 20)

// The numbers are stored in traces. A reader passes over the kinds that it does not know.
enum record_kind {
	RECORD_START = 1, // The file's first record, with the trace_info. Has no sequence number.
	RECORD_INFO = 2,  // A spare copy of the start's payload, ahead of each segment.
	RECORD_BLOCK = 3,
	RECORD_LATE_NAMES = 4,
	RECORD_ENDING = 5,
	RECORD_PADDING = 6, // Covers a ring's unused space. Has no sequence number.
};

#define FIRST_SEQUENCE 1

struct record_header {
	char signature[SIGNATURE_SIZE];
	uint8_t version, kind;
	uint16_t block;	   // How many blocks its segment has before it.
	uint32_t trace_id; // Random, so that no name stored in a payload can pass for a record.
	uint32_t segment;
	uint64_t sequence;
	uint64_t oldest; // The first sequence number still in the file once this record is.
	uint64_t first_us, last_us; // The time that a block or the ending covers.
	uint32_t payload_size, content_size;
	uint32_t payload_crc, header_crc;
};

#define HEADER_SIZE sizeof(struct record_header)
_Static_assert(HEADER_SIZE == 72, "the layout is the format");

// Fills in the signature, the version and the header's checksum.
void record_header_seal(struct record_header *header);
// False unless the HEADER_SIZE bytes are a sound header whose sizes are within the limits.
bool record_header_parse(const void *bytes, struct record_header *header);

// A part of a record's content. Each is compressed by its own statistics.
struct piece {
	const struct buffer *bytes;
	bool numbers; // Repeats in it are mostly chance, so only long ones are worth coding.
};

// A record being written. Zeroed means empty.
struct record {
	struct record_header header;
	struct buffer payload;
	bool hasty; // Packing is to be fast rather than tight.
};

// Replaces the payload with the pieces, compressed, and sets its sizes and checksum.
void record_pack(struct record *record, ZSTD_CCtx *zstd, const struct piece *pieces, size_t count);

bool record_payload_intact(const struct record_header *header, struct cursor payload);
// Replaces `content`. False if the payload is damaged.
bool record_unpack(const struct record_header *header, struct cursor payload, ZSTD_DCtx *zstd,
		   struct buffer *content);
