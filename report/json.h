// JSON written as it is made, for outputs too large to build as objects first.
//
// Commas are implied: each call adds one unless the buffer ends where a value may start. So flush
// with json_spill(), never output_spill(), until the document is finished.
#pragma once
#include "report/output.h"

// `key` is trusted, and NULL in an array or at the top. `bracket` is { or [.
void json_open(struct buffer *out, const char *key, char bracket);
void json_close(struct buffer *out, char bracket);

// The result is ASCII, and safe inside an HTML script element. Invalid UTF-8 becomes U+FFFD, and
// NULL becomes null.
void json_put_string(struct buffer *out, const char *key, const char *text);
void json_put_count(struct buffer *out, const char *key, uint64_t value);
void json_put_int(struct buffer *out, const char *key, int64_t value);
// Null unless finite.
void json_put_real(struct buffer *out, const char *key, double value);
// To six decimals, and much faster.
void json_put_percent(struct buffer *out, const char *key, double percent);
void json_put_bool(struct buffer *out, const char *key, bool value);

// An untrusted key. Give its value next, with a NULL key.
void json_put_key(struct buffer *out, const char *key);
// Starts the next value on a line of its own.
void json_break_line(struct buffer *out);

void json_spill(struct buffer *out, FILE *file);
