// The bytes of a trace's info, its ending and a file's description. Each structure is preceded by
// its size, so that later writers can append fields.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "mmap/trace/reader.h"

#define MAX_TRACE_METRICS 4096
#define MAX_TRACE_PATH 4096
#define MAX_TRACE_SYMBOL 65536
// A longer command line or target is cut, as each segment repeats them.
#define MAX_TRACE_COMMAND 8192

// At most `most` bytes of the text, then a NUL.
void add_string(struct buffer *out, const char *text, size_t most);
// Fails the cursor if the string has more than `most` bytes.
const char *take_string(struct cursor *in, size_t most);

// A trace_info that was read. Zeroed means empty.
struct stored_info {
	struct trace_info info;
	uint64_t ring_size;
	char *content; // Holds the strings.
	VEC(struct trace_event) events;
	VEC(struct trace_metric) metrics;
};

void info_encode(const struct trace_info *info, uint64_t ring_size, struct buffer *out);
// Leaves `stored` empty on failure.
bool info_decode(const struct buffer *content, struct stored_info *stored);
void stored_info_free(struct stored_info *stored);

void ending_encode(const struct trace_ending *ending, size_t event_count, struct buffer *out);
// `totals` has room for `event_count`.
bool ending_decode(struct cursor in, size_t event_count, struct trace_ending *ending,
		   struct event_totals *totals);

void file_encode(const struct code_file *file, struct buffer *out);
// The path points into the cursor's bytes. Fails the cursor on bad input.
struct trace_file file_decode(struct cursor *in);
