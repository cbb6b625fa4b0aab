// Building a view's text quickly, and fitting untrusted names into columns.
#pragma once
#include "base/text.h"

#include <stdio.h>

// Writes and empties the buffer. A failure stays in the file's error flag.
void output_flush(struct buffer *out, FILE *file);

// The same once enough has gathered: call it after each line.
static inline void output_spill(struct buffer *out, FILE *file)
{
	if (out->len >= 1 << 16)
		output_flush(out, file);
}

static inline void output_repeat(struct buffer *out, char c, size_t count)
{
	memset(vec_extend(out, count), c, count);
}

// Replaces any of `characters` from `start` on, so that a name cannot pose as a separator.
void output_replace(struct buffer *out, size_t start, const char *characters, char with);

void output_number(struct buffer *out, uint64_t value);
// Rounded to at most 9 decimals.
void output_fixed(struct buffer *out, double value, unsigned decimals);
// Such as "12.50%".
void output_percent(struct buffer *out, double percent);

// The columns that printable text takes on a terminal.
size_t output_width(const char *text, size_t length);

#define ANY_WIDTH SIZE_MAX

// Appends the name as text_add_printable() does, in at most `width` columns: template arguments go
// first, the deepest before the others, then parameters, then the middle. Gives the columns taken.
size_t output_name(struct buffer *out, const char *name, size_t width);
