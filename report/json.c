#include "report/json.h"

#include <math.h>

static void start_value(struct buffer *out, const char *key)
{
	char last = out->len ? vec_last(out) : '\n';
	if (last != '{' && last != '[' && last != ':' && last != '\n')
		buffer_add_char(out, ',');
	if (key) {
		buffer_add_char(out, '"');
		buffer_add_text(out, key);
		buffer_add_text(out, "\":");
	}
}

void json_open(struct buffer *out, const char *key, char bracket)
{
	start_value(out, key);
	buffer_add_char(out, bracket);
}

void json_close(struct buffer *out, char bracket)
{
	buffer_add_char(out, bracket);
}

static bool is_plain(const char *at)
{
	uint8_t c = (uint8_t)*at;
	// "</script" ends a script element, and "<!--" changes how its end is found.
	if (c == '<')
		return at[1] != '/' && at[1] != '!';
	return c >= 0x20 && c < 0x7f && c != '"' && c != '\\';
}

static size_t add_escaped(struct buffer *out, const char *text)
{
	uint32_t c;
	size_t length = utf8_decode(text, &c);
	if (!length)
		buffer_add_text(out, "\\ufffd");
	else if (c == '"' || c == '\\')
		buffer_printf(out, "\\%c", *text);
	else if (c < 0x10000)
		buffer_printf(out, "\\u%04x", c);
	else
		buffer_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
	return length ?: 1;
}

void json_put_string(struct buffer *out, const char *key, const char *text)
{
	start_value(out, key);
	if (!text) {
		buffer_add_text(out, "null");
		return;
	}
	buffer_add_char(out, '"');
	while (*text) {
		const char *plain = text;
		while (is_plain(text))
			text++;
		buffer_add(out, plain, (size_t)(text - plain));
		if (*text)
			text += add_escaped(out, text);
	}
	buffer_add_char(out, '"');
}

void json_put_count(struct buffer *out, const char *key, uint64_t value)
{
	start_value(out, key);
	output_number(out, value);
}

void json_put_int(struct buffer *out, const char *key, int64_t value)
{
	start_value(out, key);
	if (value < 0)
		buffer_add_char(out, '-');
	output_number(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_put_real(struct buffer *out, const char *key, double value)
{
	start_value(out, key);
	if (isfinite(value))
		buffer_printf(out, "%.15g", value);
	else
		buffer_add_text(out, "null");
}

void json_put_percent(struct buffer *out, const char *key, double percent)
{
	start_value(out, key);
	output_fixed(out, percent, 6);
	while (vec_last(out) == '0' && out->items[out->len - 2] != '.')
		out->len--;
}

void json_put_bool(struct buffer *out, const char *key, bool value)
{
	start_value(out, key);
	buffer_add_text(out, value ? "true" : "false");
}

void json_put_key(struct buffer *out, const char *key)
{
	json_put_string(out, NULL, key);
	buffer_add_char(out, ':');
}

void json_break_line(struct buffer *out)
{
	start_value(out, NULL);
	buffer_add_char(out, '\n');
}

void json_spill(struct buffer *out, FILE *file)
{
	if (!out->len)
		return;
	// The last character stays, as it decides on the next comma.
	char last = out->items[--out->len];
	output_spill(out, file);
	buffer_add_char(out, last);
}
