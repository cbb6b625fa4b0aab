#include "mmap/trace/record.h"

#include <libdeflate.h>

#define HASTY_LEVEL (-100)
#define LEVEL 1 // Level 6 makes traces 2% smaller, for 4% more of the recorder's time.
#define NUMBERS_MIN_MATCH 7
// The windows set the size of the compressor's tables.
#define TEXT_WINDOW_LOG 17
#define NUMBERS_WINDOW_LOG 15
// Below these sizes a frame, or a Huffman table, of its own costs more than it saves.
#define SMALL_CONTENT 512
#define SMALL_PIECE 96

static uint32_t checksum(const void *bytes, size_t size)
{
	return libdeflate_crc32(0, bytes, size);
}

static uint32_t header_checksum(const struct record_header *header)
{
	return checksum(header, offsetof(struct record_header, header_crc));
}

void record_header_seal(struct record_header *header)
{
	memcpy(header->signature, RECORD_SIGNATURE, sizeof(header->signature));
	header->version = TRACE_VERSION;
	header->header_crc = header_checksum(header);
}

bool record_header_parse(const void *bytes, struct record_header *header)
{
	memcpy(header, bytes, HEADER_SIZE);
	return !memcmp(header->signature, RECORD_SIGNATURE, SIGNATURE_SIZE) &&
	       header->version == TRACE_VERSION && header->header_crc == header_checksum(header) &&
	       header->content_size <= MAX_RECORD_CONTENT &&
	       (header->payload_size <= MAX_RECORD_PAYLOAD || header->kind == RECORD_PADDING);
}

static size_t total_size(const struct piece *pieces, size_t count)
{
	size_t size = 0;
	for (size_t i = 0; i < count; i++)
		size += pieces[i].bytes->len;
	return size;
}

static void feed(ZSTD_CCtx *zstd, const struct buffer *bytes, ZSTD_EndDirective directive,
		 struct buffer *out)
{
	ZSTD_inBuffer input = {bytes->items, bytes->len, 0};
	size_t left;
	do {
		vec_reserve(out, ZSTD_compressBound(bytes->len));
		ZSTD_outBuffer output = {out->items, out->capacity, out->len};
		left = ZSTD_compressStream2(zstd, &output, &input, directive);
		// With valid parameters, only an allocation can fail.
		mem_check(ZSTD_isError(left) ? NULL : zstd);
		out->len = output.pos;
	} while (input.pos < input.size || (left && directive != ZSTD_e_continue));
}

static void add_frame(ZSTD_CCtx *zstd, const struct piece *pieces, size_t count, bool hasty,
		      struct buffer *out)
{
	size_t size = total_size(pieces, count), unflushed = 0;
	if (!size)
		return;
	bool numbers = pieces[0].numbers;
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, hasty ? HASTY_LEVEL : LEVEL);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, numbers ? NUMBERS_MIN_MATCH : 0);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog,
			       numbers ? NUMBERS_WINDOW_LOG : TEXT_WINDOW_LOG);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setPledgedSrcSize(zstd, size);
	for (size_t i = 0; i + 1 < count; i++) {
		unflushed += pieces[i].bytes->len;
		bool flush = unflushed >= SMALL_PIECE;
		feed(zstd, pieces[i].bytes, flush ? ZSTD_e_flush : ZSTD_e_continue, out);
		unflushed = flush ? 0 : unflushed;
	}
	feed(zstd, pieces[count - 1].bytes, ZSTD_e_end, out);
}

void record_pack(struct record *record, ZSTD_CCtx *zstd, const struct piece *pieces, size_t count)
{
	size_t size = total_size(pieces, count);
	record->payload.len = 0;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count &&
		       (size < SMALL_CONTENT || pieces[end].numbers == pieces[first].numbers))
			end++;
		add_frame(zstd, pieces + first, end - first, record->hasty, &record->payload);
	}
	record->header.content_size = (uint32_t)size;
	record->header.payload_size = (uint32_t)record->payload.len;
	record->header.payload_crc = checksum(record->payload.items, record->payload.len);
}

bool record_payload_intact(const struct record_header *header, struct cursor payload)
{
	return !payload.failed &&
	       checksum(payload.at, cursor_left(&payload)) == header->payload_crc;
}

bool record_unpack(const struct record_header *header, struct cursor payload, ZSTD_DCtx *zstd,
		   struct buffer *content)
{
	if (!record_payload_intact(header, payload))
		return false;
	content->len = 0;
	// Decoding in one pass needs no window, so the content's size bounds the memory.
	return ZSTD_decompressDCtx(zstd, vec_extend(content, header->content_size),
				   header->content_size, payload.at,
				   cursor_left(&payload)) == header->content_size;
}
