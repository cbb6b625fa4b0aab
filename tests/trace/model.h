// A made-up recording that is written through the real writer, and what the real reader makes of
// it. Both sides boil each sample down to a digest of everything that it says.
#pragma once
#include "base/clock.h"
#include "mmap/trace/reader.h"
#include "mmap/trace/writer.h"

#define MODEL_START_NS (1000 * NS_PER_S)
#define MODEL_FILES 6
#define MODEL_JIT_FILE 5
#define MODEL_EVENTS 4

struct model_shape {
	uint64_t seed;
	uint32_t functions;   // In each file.
	uint32_t depth;	      // The most frames in a stack.
	uint32_t name_length; // Random letters added to each symbol.
	uint32_t flush_every; // Samples; 0 for never.
	bool fresh_stacks;    // No stack shares its root with the one before.
	bool extras;	      // Texts and branches.
};

struct model_sample {
	uint64_t time_ns, digest;
};

struct model_samples {
	struct model_sample *items;
	size_t len, capacity;
};

struct model {
	struct model_shape shape;
	uint64_t random, now_ns;
	struct trace_info info;
	struct namer namer;
	struct code_file files[MODEL_FILES];
	struct raw_frame stack[MAX_STACK_FRAMES]; // Its frames lie at the end.
	struct raw_sample last;
	char *symbol;

	int fd; // A file in memory.
	struct trace_writer *writer;
	struct model_samples written;
};

// Writes to `fd`, which it then owns, or to a file in memory if that is -1.
struct model *model_new(struct model_shape shape, int fd, uint64_t ring_size);
void model_free(struct model *model);
DEFINE_AUTO(model)

void model_add(struct model *model, size_t count);
void model_flush(struct model *model);
void model_finish(struct model *model);
MUST_USE struct error *model_snapshot(struct model *model, int fd);

struct reading {
	struct error *error; // From opening or reading.
	struct trace_state state;
	bool finished;
	struct trace_losses losses;
	struct model_samples samples;
	size_t blocks;
	VEC(size_t) segment_starts; // How many samples came before each.
};

struct reading reading_of_range(int fd, uint64_t from_ns, uint64_t to_ns);
#define reading_of(fd) reading_of_range(fd, 0, UINT64_MAX)
// Through a file, or through a pipe.
struct reading reading_of_bytes(const void *bytes, size_t size, bool piped);
void reading_free(struct reading *reading);
#define AUTO_READING CLEANUP(reading_free) struct reading

// Fails the test unless the samples read are an unbroken run of those written. Gives its start.
size_t assert_unbroken(const struct model *model, const struct reading *reading);
// Fails the test unless the trace is finished and undamaged.
void assert_complete(const struct reading *reading);

int memory_file(const void *bytes, size_t size);
// The caller frees it.
char *file_bytes(int fd, size_t *size);
