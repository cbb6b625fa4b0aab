// Turns samples into the columns of a block, and keeps the dictionary of their segment.
#pragma once
#include "mmap/trace/record.h"
#include "mmap/trace/writer.h"

struct encoder_hooks {
	// As the namer's name(). Comes before the dictionary grows and while no sample is half
	// coded, so it may call encoder_pack().
	bool (*name)(void *context, const struct raw_frame *frame, uint64_t time_ns, bool innermost,
		     struct function_name *ret);
	// As the namer's.
	uint32_t (*edition)(void *context, struct code_file *file, uint64_t time_ns);
	void *context;
};

struct encoder;

// `info` must outlive the encoder.
struct encoder *encoder_new(const struct trace_info *info, struct encoder_hooks hooks);
void encoder_free(struct encoder *encoder);

// As trace_writer_expect().
void encoder_expect(const struct encoder *encoder, const struct raw_sample *const *samples,
		    size_t count);
void encoder_add(struct encoder *encoder, const struct raw_sample *sample);
// Call before a file's memory can be used again.
void encoder_forget_files(struct encoder *encoder);

struct encoder_load {
	size_t block_samples, block_bytes; // Waiting for encoder_pack(), uncompressed.
	size_t dictionary_bytes;	   // An estimate of the memory in use.
};

// Good as long as the encoder, and always current.
const struct encoder_load *encoder_load(const struct encoder *encoder);

static inline bool has_losses(const struct trace_losses *losses)
{
	return losses->samples || losses->process_records || losses->throttles ||
	       losses->throttled_ns;
}

// Moves what has gathered into the record's payload.
void encoder_pack(struct encoder *encoder, const struct trace_losses *losses, ZSTD_CCtx *zstd,
		  struct record *record);
// Empties the dictionary for a new segment. Call it only straight after encoder_pack().
void encoder_restart(struct encoder *encoder);
