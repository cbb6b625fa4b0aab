// One function's samples by source line and by instruction. An annotation owns its strings, which
// are untrusted, and outlives the profile.
#pragma once
#include "report/annotate/subject.h"

#include <stdio.h>

struct annotation_options {
	bool intel;
	const char *source_folder; // Looked in before the path that was compiled in; or NULL.
};

struct annotated_line {
	uint32_t source, number; // The number is 0 for code that the compiler gave no line.
	struct weight self;
	struct weight total; // With the code that was inlined at this line.
	bool own;	     // Of the function itself, and not of one inlined into it.
};

struct annotated_source {
	const char *path;
	uint64_t built_ns; // When its binary was written, at the latest.
	bool shown;	   // It holds the function or samples. Only then is it read.
	bool newer;
	struct buffer content;
	VEC(const char *) lines; // Empty if it could not be read.
};

struct annotated_instruction {
	uint64_t offset;
	uint64_t address; // As in the symbol table; the offset if there is no binary.
	uint32_t size;	  // 0 if unknown.
	uint32_t line;	  // The innermost, or NO_ID.
	const char *text; // NULL without a disassembly.
	struct weight weight;

	uint64_t target;    // The address that it jumps to or calls, or 0.
	uint32_t jump;	    // The instruction there if it is in this body, else NO_ID.
	const char *callee; // The function there if it is another, else NULL.
	bool is_target;
	bool after_gap; // What comes before it is left out.
};

// A stretch of machine code that holds the subject.
struct annotated_body {
	const char *name, *file;
	struct weight weight;
	size_t first, count; // Its instructions.
};

struct annotation {
	struct string_pool strings;
	const char *name, *event;
	struct weight weight;		   // Lines and instructions are shares of this,
	uint64_t whole;			   // and it is a share of this period.
	VEC(struct annotated_body) bodies; // Hottest first.
	VEC(struct annotated_instruction) instructions;
	VEC(struct annotated_source) sources;
	VEC(struct annotated_line) lines; // In no order.
	VEC(const char *) notes;	  // What is missing or in doubt.
};

// It has no bodies if no sample fell in the subject.
struct annotation *annotation_new(const struct profile *profile, uint32_t event,
				  const struct annotation_subject *subject,
				  const struct annotation_options *options);
void annotation_free(struct annotation *annotation);
DEFINE_AUTO(annotation)

// Said once, however often it is added.
PRINTF_LIKE(2) void annotation_note(struct annotation *annotation, const char *format, ...);

// The ids of the lines by source and number, or those with samples from the hottest down.
struct id_list annotation_lines_in_order(const struct annotation *annotation);
struct id_list annotation_hottest_lines(const struct annotation *annotation);

// NULL if that line cannot be shown.
static inline const char *source_line_text(const struct annotated_source *source, uint32_t number)
{
	return number && number <= source->lines.len ? source->lines.items[number - 1] : NULL;
}

void annotation_print_json(const struct annotation *annotation, FILE *file);
