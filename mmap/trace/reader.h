// Reads a trace, finished or not, from a file or a pipe. All of it is untrusted: every id that the
// reader hands out has been checked against the dictionary.
#pragma once
#include "base/error.h"
#include "mmap/trace/trace.h"

struct trace_file {
	enum code_kind kind;
	const char *path;
	struct file_identity identity;
};

struct trace_function {
	uint32_t file;
	uint64_t start;
	const char *symbol; // Mangled. "" stands for unnamed code, starts at 0, and may recur.
};

struct trace_frame {
	uint32_t function;
	uint64_t offset; // In the file.
};

// Stacks form a tree. Its first STACK_ENDS nodes are the roots, one for each enum stack_end, and
// have no frame. Any other node's parent has a lower id.
struct trace_node {
	uint32_t parent, frame;
};

// A segment's dictionary so far. Blocks only append to it, and ids are positions.
struct trace_dictionary {
	VEC(struct trace_thread) threads;
	VEC(struct trace_file) files;
	VEC(struct trace_function) functions;
	VEC(struct trace_frame) frames;
	VEC(struct trace_node) nodes;
};

struct trace_sample {
	uint64_t time_ns, period; // Times keep microseconds.
	uint32_t thread;
	uint32_t frame;	  // Where it was taken.
	uint32_t callers; // The node of the innermost caller; a root if there is none.
	uint16_t event, cpu;
	uint32_t first_branch, branch_count; // In the block's `branches`.
	const char *text;		     // Or NULL.
};

struct trace_branch {
	uint32_t from, to; // Frames.
};

// A stored block, or a part of one. Good during the call that hands it over.
struct trace_block {
	bool starts_segment; // The dictionary has begun anew.
	const struct trace_dictionary *dictionary;
	const struct trace_sample *samples; // In runs from one CPU, not in time order.
	size_t sample_count;
	const struct trace_branch *branches;
	struct trace_losses losses;
	uint64_t bytes_read, bytes_total; // For progress; the total is 0 for a pipe.
};

// A name that a runtime gave only after the frame was written, such as from a perf map dumped at
// exit. It holds for the frames at that offset, of the JIT file with that path and identity, that
// earlier blocks handed over and that are still unnamed. It says nothing of later blocks: by then
// the address may hold another function.
struct late_name {
	struct trace_file file;
	uint64_t offset;
	struct function_name function;
};

// The calls come one at a time, but may be on another thread.
struct trace_visitor {
	void (*block)(void *context, const struct trace_block *block);
	void (*late_name)(void *context, const struct late_name *name); // May be NULL.
	void *context;
};

// What reading found.
struct trace_state {
	const struct trace_ending
		*ending; // NULL if the recording is unfinished or its end is gone.
	bool wrapped;	 // A ring that has overwritten its oldest segments.
	uint64_t ring_size, file_size, segments, blocks;
	uint64_t damaged_segments, skipped_bytes;
	uint64_t first_ns, last_ns; // The time that the file covers, whatever range was asked for.
};

struct trace_reader;

// `fd` is borrowed, and `name` is for messages. An empty, foreign or newer file each have their
// own error. A pipe is read as it comes.
MUST_USE struct error *trace_reader_open(int fd, const char *name, struct trace_reader **ret);
void trace_reader_free(struct trace_reader *reader);
DEFINE_AUTO(trace_reader)

// Both belong to the reader.
const struct trace_info *trace_reader_info(const struct trace_reader *reader);
const struct trace_state *trace_reader_state(const struct trace_reader *reader);

// Fills in the state's first_ns and last_ns without decoding samples, so that a range can be
// given from the end. Takes in a pipe whole.
MUST_USE struct error *trace_reader_measure(struct trace_reader *reader);

// Hands over the blocks, oldest first, with only their samples from `from_ns` to `to_ns`, and
// skips the segments outside. A wait is cut to its part in the range. Damage is counted in the
// state and is no error.
MUST_USE struct error *trace_reader_read(struct trace_reader *reader, uint64_t from_ns,
					 uint64_t to_ns, const struct trace_visitor *visitor);
