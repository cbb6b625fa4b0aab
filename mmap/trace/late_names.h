// JIT code that had no name when it was sampled: which offsets to ask about again, and the content
// of the records that hold the answers.
#pragma once
#include "base/table.h"
#include "mmap/trace/metadata.h"

#define MAX_UNNAMED_OFFSETS (1 << 17)

DEFINE_TABLE(offset_table, uint64_t, uint32_t) // To the last segment that used it.

struct unnamed_file {
	struct code_file *file;
	struct offset_table offsets;
};

DEFINE_TABLE(unnamed_files, uint32_t, struct unnamed_file) // By serial.

// Zeroed means empty.
struct unnamed_code {
	struct unnamed_files files;
	size_t offset_count;
};

// Does nothing for a new offset once MAX_UNNAMED_OFFSETS are held.
void unnamed_code_add(struct unnamed_code *code, const struct raw_frame *frame, uint32_t segment);
// Drops the offsets that no segment from `oldest` on has used.
void unnamed_code_expire(struct unnamed_code *code, uint32_t oldest);
void unnamed_code_free(struct unnamed_code *code);

struct late_name_sink {
	const struct namer *namer;
	size_t content_size; // A record is handed over once it is this large.
	size_t longest_symbol;
	// False if there is no room for more.
	bool (*write)(void *context, const struct buffer *content);
	void *context;
};

// Asks the namer again about the offsets that segments from `since` on have used, and drops those
// that it names.
void unnamed_code_ask(struct unnamed_code *code, uint32_t since, const struct late_name_sink *sink);
// Asks a last time about all of the file's offsets, and drops them.
void unnamed_code_forget(struct unnamed_code *code, const struct code_file *file,
			 const struct late_name_sink *sink);

// Hands the names in a record's content to the visitor. False if it is malformed.
bool late_names_decode(struct cursor content, const struct trace_visitor *visitor);
