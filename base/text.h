// Untrusted text made safe to show, and values as users type them.
#pragma once
#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"

static inline bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static inline bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);
	return length >= tail && !strcmp(text + length - tail, suffix);
}

// Decodes the UTF-8 character that starts `text` and gives its length, or 0 if it is invalid.
size_t utf8_decode(const char *text, uint32_t *character);

// Appends `text` as one line of valid UTF-8: each byte of a control character, of a character
// that reorders or breaks lines, or of invalid UTF-8 becomes \xNN.
void text_add_printable(struct buffer *out, const char *text);

// Finds the candidate that a mistyped word most likely meant. Start from {.word = ...}.
struct suggestion {
	const char *word;
	const char *best; // NULL while nothing is close. Borrowed from the candidates.
	size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *candidate);

// A whole decimal or 0x number from `least` to `most`.
MUST_USE struct error *parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *ret);
// Such as 250ms, 1.5s, 10m, 2h or 7d, in nanoseconds. A bare number counts `bare_unit`s.
MUST_USE struct error *parse_duration(const char *text, uint64_t bare_unit, uint64_t *ret);
// Such as 4096, 512K, 64M or 1.5GiB, in powers of 1024.
MUST_USE struct error *parse_size(const char *text, uint64_t *ret);

// Such as "1.5 MB", for messages. Returned by value, so it can stand in a printf call.
struct short_text {
	char text[32];
};

struct short_text format_size(uint64_t bytes);
struct short_text format_duration(uint64_t ns);
