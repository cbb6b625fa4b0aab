// The parts that build an annotation: a body's instructions, and the text of the sources.
#pragma once
#include "report/annotate/annotation.h"

// The samples at one instruction.
struct hit {
	uint32_t function, depth; // As from subject_depth().
	uint64_t offset;
	struct weight weight;
};

struct hit_run {
	const struct hit *items; // Of one function, by offset.
	size_t len;
	struct weight weight;
};

// A file of the profile, opened for its instructions.
struct machine_code;
struct machine_code *machine_code_open(struct annotation *annotation, const struct profile *profile,
				       uint32_t file, const struct annotation_options *options);
void machine_code_free(struct machine_code *code);
struct source_file *machine_code_source(const struct machine_code *code);

// Appends an instruction for each hit. With `whole` it adds the rest of their function, and
// otherwise those between hits that lie close together.
void machine_code_add_instructions(struct machine_code *code, struct hit_run hits, bool whole);

// Reads the sources that are shown, and notes those that are missing or newer than their binary.
void annotation_read_sources(struct annotation *annotation, const char *source_folder,
			     const char *symfs);
