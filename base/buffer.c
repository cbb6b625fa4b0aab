#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	for (size_t needed = 64;;) {
		vec_reserve(buffer, needed);
		size_t room = buffer->capacity - buffer->len;
		va_list arguments;
		va_start(arguments, format);
		int length = vsnprintf(buffer->items + buffer->len, room, format, arguments);
		va_end(arguments);
		needed = (size_t)MAX(length, 0) + 1;
		if (needed <= room) {
			buffer->len += needed - 1;
			return;
		}
	}
}
