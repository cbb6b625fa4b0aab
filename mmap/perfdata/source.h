// The bytes of one file or pipe, for two readers of which one runs ahead. What the leader has read
// is kept for the follower; past a limit, the follower reads it again if it can. Nothing is mapped,
// so a file that is cut short meanwhile just ends.
#pragma once
#include "base/cursor.h"

struct chunk;

// Set the first three members and leave the rest zeroed.
struct source {
	int fd; // Borrowed.
	bool is_pipe;
	size_t budget; // How many bytes may be kept.

	struct chunk *oldest, *newest, *unused;
	size_t kept;
	uint64_t piped; // The offset that a pipe has reached.
	int errnum;	// Of a read that failed.
};

void source_free(struct source *source);

// Zeroed is a follower.
struct source_reader {
	bool leads;
	struct chunk *own;
};

void source_reader_free(struct source_reader *reader);

// Some bytes from that offset on, aligned as the offset is, or none at the end. They last until the
// reader's next call, whose offset must be past them.
struct cursor source_read(struct source *source, struct source_reader *reader, uint64_t offset);

// Whether the leader has to wait for the follower.
static inline bool source_is_full(const struct source *source)
{
	return source->is_pipe && source->kept >= source->budget;
}
