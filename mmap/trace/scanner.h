// Finds the records of a file or a pipe in the order in which they lie, passing over damage.
#pragma once
#include "mmap/trace/record.h"

// Start from {.fd, .streaming}. The descriptor is borrowed.
struct scanner {
	int fd;
	bool streaming; // Offsets may then only rise.
	int errnum;	// Of a read that failed; it looks like the end of the input.
	bool knows_trace;
	uint32_t trace_id; // That of the first record found. Any other is damage.
	uint64_t next;	   // Where the next record should be.
	uint64_t garbage;  // Bytes passed over that belong to no record.
	struct buffer window;
	uint64_t window_at;
};

struct found_record {
	struct record_header header;
	uint64_t payload_at;
};

void scanner_close(struct scanner *scanner);
// Starts over on a file, which may have changed.
void scanner_rewind(struct scanner *scanner);

// At least `size` bytes, unless the input ends first. Good until the scanner's next call.
struct cursor scanner_peek(struct scanner *scanner, uint64_t offset, size_t size);
// False at the end. Padding is not handed out.
bool scanner_next(struct scanner *scanner, struct found_record *record);
// As scanner_peek; the cursor has failed if the payload is cut short.
struct cursor scanner_payload(struct scanner *scanner, const struct found_record *record);

// Copies a pipe, of which only the start has been peeked at, into the empty file `fd`, and goes
// on with that.
void scanner_spool(struct scanner *scanner, int fd);
