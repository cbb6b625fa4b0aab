// Errors are returned objects, NULL meaning success. Only cmd/ prints one.
#pragma once
#include "base/memory.h"

struct error {
	int errnum;    // 0 unless the system gave one.
	char *message; // The cause: lower case, no full stop.
	char *hint;    // The next step, or NULL.
};

MUST_USE NEVER_NULL PRINTF_LIKE(1) struct error *error_new(const char *format, ...);
// Ends the message with the text for `errnum`.
MUST_USE NEVER_NULL PRINTF_LIKE(2) struct error *error_os(int errnum, const char *format, ...);
// Both change `error` and return it.
MUST_USE NEVER_NULL PRINTF_LIKE(2) struct error *error_hint(struct error *error, const char *format,
							    ...);
MUST_USE NEVER_NULL PRINTF_LIKE(2) struct error *error_prefix(struct error *error,
							      const char *format, ...);

// Takes NULL.
void error_free(struct error *error);
DEFINE_AUTO(error)

// For a caller that needs no reason: frees the error and says whether there was one.
static inline bool failed(struct error *error)
{
	if (!error)
		return false;
	error_free(error);
	return true;
}

#define TRY(call)                              \
	do {                                   \
		struct error *tried_ = (call); \
		if (tried_)                    \
			return tried_;         \
	} while (0)

// Where lower layers send what the user should know although the work goes on. One line each.
struct notices {
	void (*say)(void *context, const char *line);
	void *context;
};

// `notices` may be NULL.
PRINTF_LIKE(2) void notice(const struct notices *notices, const char *format, ...);
