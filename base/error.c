#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// The text of the enclosing function's `format` and the arguments after it.
#define FORMATTED(format)                                            \
	({                                                           \
		char *text_;                                         \
		va_list arguments_;                                  \
		va_start(arguments_, format);                        \
		int length_ = vasprintf(&text_, format, arguments_); \
		va_end(arguments_);                                  \
		(char *)mem_check(length_ < 0 ? NULL : text_);       \
	})

struct error *error_new(const char *format, ...)
{
	struct error *error = NEW(struct error);
	error->message = FORMATTED(format);
	return error;
}

struct error *error_os(int errnum, const char *format, ...)
{
	AUTO_FREE char *action = FORMATTED(format);
	struct error *error = error_new("%s: %s", action, strerror(errnum));
	error->errnum = errnum;
	return error;
}

struct error *error_hint(struct error *error, const char *format, ...)
{
	// Freed last, as the new one may quote it.
	char *old = error->hint;
	error->hint = FORMATTED(format);
	free(old);
	return error;
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
	AUTO_FREE char *prefix = FORMATTED(format);
	AUTO_FREE char *old = error->message;
	error->message = str_printf("%s: %s", prefix, old);
	return error;
}

void error_free(struct error *error)
{
	if (!error)
		return;
	free(error->message);
	free(error->hint);
	free(error);
}

void notice(const struct notices *notices, const char *format, ...)
{
	if (!notices || !notices->say)
		return;
	AUTO_FREE char *line = FORMATTED(format);
	notices->say(notices->context, line);
}
