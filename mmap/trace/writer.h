// Writes a trace. One thread uses a writer.
#pragma once
#include "base/error.h"
#include "mmap/trace/snapshot.h"
#include "mmap/trace/trace.h"

#define MIN_RING_SIZE (1 << 20)
#define MOST_EXPECTED 32

// A sample whose addresses have been resolved to files.
struct raw_sample {
	uint64_t time_ns, period;
	struct trace_thread thread;
	uint16_t event, cpu;
	uint16_t frame_count; // At least 1.
	uint16_t branch_count;
	enum stack_end stack_end;
	const struct raw_frame *frames;	  // Innermost first.
	const struct raw_frame *branches; // A pair for each branch: from, to.
	const char *text;		  // A tracepoint's fields, or NULL.
};

struct trace_writer;

// `fd` is borrowed: an empty file open to read and write, or a pipe if `ring_size` is 0. With a
// `ring_size` the space is reserved now. The caller deals with SIGPIPE and SIGXFSZ. `info` and
// `namer` must outlive the writer.
MUST_USE struct error *trace_writer_open(int fd, uint64_t ring_size, const struct trace_info *info,
					 const struct namer *namer, struct trace_writer **ret);
void trace_writer_free(struct trace_writer *writer);
DEFINE_AUTO(trace_writer)

// Blocks are hardly compressed from now on.
void trace_writer_prefer_speed(struct trace_writer *writer);

// A hint that up to MOST_EXPECTED samples come next, so that their cache misses can overlap.
void trace_writer_expect(const struct trace_writer *writer, const struct raw_sample *const *samples,
			 size_t count);
// Samples come in runs from one CPU, each roughly in time order. Writes a block when enough has
// gathered. After a failed write they are dropped, and flush and finish give the error.
void trace_writer_add(struct trace_writer *writer, const struct raw_sample *sample);
void trace_writer_add_losses(struct trace_writer *writer, const struct trace_losses *losses);

// No later sample will use the file. Calls the namer's forget().
void trace_writer_forget(struct trace_writer *writer, struct code_file *file);

// Writes what has gathered as a block. `now_ns` is on the samples' clock.
MUST_USE struct error *trace_writer_flush(struct trace_writer *writer, uint64_t now_ns);
// Flushes and marks the trace complete. Call it after every file is forgotten. The writer fills
// in `sampled` itself.
MUST_USE struct error *trace_writer_finish(struct trace_writer *writer,
					   const struct trace_ending *ending);

// Flushes, and sets aside what the trace holds. Free the snapshot before the next, and before the
// writer.
MUST_USE struct error *trace_writer_snapshot(struct trace_writer *writer, uint64_t now_ns,
					     struct trace_snapshot **ret);

// For any thread. Changes as long as a snapshot is being copied.
uint64_t trace_writer_copy_progress(const struct trace_writer *writer);

// What has been added, and the size of the file.
uint64_t trace_writer_samples(const struct trace_writer *writer);
uint64_t trace_writer_bytes(const struct trace_writer *writer);
