#include "mmap/trace/scanner.h"

#include "base/file.h"

#include <errno.h>

#define READ_AHEAD 1024
#define CHUNK_SIZE 65536

void scanner_close(struct scanner *scanner)
{
	buffer_free(&scanner->window);
}

void scanner_rewind(struct scanner *scanner)
{
	scanner->next = scanner->garbage = scanner->window_at = scanner->window.len = 0;
}

// Appends up to `size` bytes to the window. False at the end.
static bool read_more(struct scanner *scanner, size_t size)
{
	struct buffer *window = &scanner->window;
	char *room = vec_reserve(window, size) + window->len;
	off_t offset = (off_t)(scanner->window_at + window->len);
	ssize_t got =
		TEMP_FAILURE_RETRY(scanner->streaming ? read(scanner->fd, room, size)
						      : pread(scanner->fd, room, size, offset));
	if (got < 0)
		scanner->errnum = errno;
	else
		window->len += (size_t)got;
	return got > 0;
}

// Makes the window start at `offset`. False if a pipe ends before that.
static bool slide(struct scanner *scanner, uint64_t offset)
{
	struct buffer *window = &scanner->window;
	while (scanner->streaming && offset > scanner->window_at + window->len) {
		scanner->window_at += window->len;
		window->len = 0;
		if (!read_more(scanner, CHUNK_SIZE))
			return false;
	}
	// A file is read afresh, which costs no more than moving the bytes.
	size_t kept = scanner->streaming ? scanner->window_at + window->len - offset : 0;
	if (kept)
		memmove(window->items, window->items + window->len - kept, kept);
	window->len = kept;
	scanner->window_at = offset;
	return true;
}

struct cursor scanner_peek(struct scanner *scanner, uint64_t offset, size_t size)
{
	struct buffer *window = &scanner->window;
	if (offset < scanner->window_at || offset + size > scanner->window_at + window->len) {
		if (!slide(scanner, offset))
			return cursor_over(NULL, 0);
		while (window->len < size && read_more(scanner, size - window->len + READ_AHEAD))
			continue;
	}
	struct cursor bytes = cursor_over(window->items, window->len);
	cursor_take(&bytes, offset - scanner->window_at);
	return bytes;
}

// Moves on to the next signature after the present position, or to the end.
static void skip_garbage(struct scanner *scanner)
{
	for (size_t skip = 1;; skip = 0) {
		struct cursor bytes = scanner_peek(scanner, scanner->next, HEADER_SIZE);
		size_t size = cursor_left(&bytes);
		const uint8_t *found =
			memmem(bytes.at + skip, size - skip, RECORD_SIGNATURE, SIGNATURE_SIZE);
		bool last = size < HEADER_SIZE;
		size_t passed = found  ? (size_t)(found - bytes.at)
				: last ? size
				       : size - (SIGNATURE_SIZE - 1);
		scanner->next += passed;
		scanner->garbage += passed;
		if (found || last)
			return;
		scanner_peek(scanner, scanner->next, CHUNK_SIZE);
	}
}

bool scanner_next(struct scanner *scanner, struct found_record *record)
{
	struct record_header *header = &record->header;
	for (;;) {
		struct cursor bytes = scanner_peek(scanner, scanner->next, HEADER_SIZE);
		if (cursor_left(&bytes) < HEADER_SIZE)
			return false;
		if (!record_header_parse(bytes.at, header) ||
		    (scanner->knows_trace && header->trace_id != scanner->trace_id)) {
			skip_garbage(scanner);
			continue;
		}
		scanner->knows_trace = true;
		scanner->trace_id = header->trace_id;
		record->payload_at = scanner->next + HEADER_SIZE;
		scanner->next = record->payload_at + header->payload_size;
		if (header->kind != RECORD_PADDING)
			return true;
	}
}

struct cursor scanner_payload(struct scanner *scanner, const struct found_record *record)
{
	// From the header on, so that a pipe's window still starts at 0 after its first record.
	size_t size = record->header.payload_size;
	struct cursor bytes =
		scanner_peek(scanner, record->payload_at - HEADER_SIZE, HEADER_SIZE + size);
	cursor_take(&bytes, HEADER_SIZE);
	return cursor_split(&bytes, size);
}

void scanner_spool(struct scanner *scanner, int fd)
{
	do {
		if (!file_write_all(fd, scanner->window.items, scanner->window.len))
			scanner->errnum = errno;
		scanner->window.len = 0;
	} while (!scanner->errnum && read_more(scanner, CHUNK_SIZE));
	scanner->fd = fd;
	scanner->streaming = false;
	scanner_rewind(scanner);
}
