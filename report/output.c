#include "report/output.h"

#include <math.h>
#include <wchar.h>

#define GAP "..."
#define GAP_WIDTH (sizeof(GAP) - 1)
#define DEEPEST_KEPT 4

void output_flush(struct buffer *out, FILE *file)
{
	if (out->len)
		fwrite(out->items, 1, out->len, file);
	out->len = 0;
}

void output_replace(struct buffer *out, size_t start, const char *characters, char with)
{
	for (char *at = buffer_string(out) + start; (at = strpbrk(at, characters));)
		*at++ = with;
}

static void add_digits(struct buffer *out, uint64_t value, size_t least)
{
	char digits[20];
	size_t at = sizeof(digits);
	for (; value || sizeof(digits) - at < least; value /= 10)
		digits[--at] = (char)('0' + value % 10);
	buffer_add(out, digits + at, sizeof(digits) - at);
}

void output_number(struct buffer *out, uint64_t value)
{
	add_digits(out, value, 1);
}

void output_fixed(struct buffer *out, double value, unsigned decimals)
{
	if (!(value >= 0 && value < 1e9)) {
		buffer_printf(out, "%.*f", (int)decimals, value);
		return;
	}
	uint64_t scale = 1;
	for (unsigned i = 0; i < decimals; i++)
		scale *= 10;
	uint64_t scaled = (uint64_t)llround(value * (double)scale);
	add_digits(out, scaled / scale, 1);
	if (decimals) {
		buffer_add_char(out, '.');
		add_digits(out, scaled % scale, decimals);
	}
}

void output_percent(struct buffer *out, double percent)
{
	output_fixed(out, percent, 2);
	buffer_add_char(out, '%');
}

// Steps over one character, and gives its columns.
static size_t take_character(const char **text)
{
	if ((uint8_t) * *text < 0x80) {
		++*text;
		return 1;
	}
	uint32_t character;
	*text += utf8_decode(*text, &character) ?: 1;
	int width = wcwidth((wchar_t)character);
	return width < 0 ? 1 : (size_t)width;
}

size_t output_width(const char *text, size_t length)
{
	size_t width = 0;
	for (const char *end = text + length; text < end;)
		width += take_character(&text);
	return width;
}

// A bracket that starts a name or a path, as in Rust's <T as Trait>::f, holds more than arguments,
// and those of operator<< are no brackets.
static bool opens_arguments(const char *name, size_t at)
{
	if (!at || strchr(" <(", name[at - 1]))
		return false;
	return at < 8 || memcmp(name + at - 8, "operator", 8) != 0;
}

static void drop_arguments(struct buffer *out, const char *name, size_t kept_depth)
{
	size_t depth = 0, hidden = 0;
	for (size_t at = 0; name[at]; at++) {
		bool closes = name[at] == '>' && at && name[at - 1] != '-';
		if (hidden) {
			hidden = hidden + (name[at] == '<') - closes;
			if (!hidden)
				buffer_add_text(out, GAP ">");
			continue;
		}
		buffer_add_char(out, name[at]);
		if (name[at] == '<' && opens_arguments(name, at)) {
			hidden = depth == kept_depth;
			depth += !hidden;
		} else if (closes && depth) {
			depth--;
		}
	}
	if (hidden)
		buffer_add_text(out, GAP);
}

// Of the name that ends the buffer and begins at `start`.
static void drop_parameters(struct buffer *out, size_t start)
{
	char *name = buffer_string(out) + start, *close = strrchr(name, ')');
	// After "(anonymous namespace)" or Go's "(*T)" the name goes on.
	if (!close || close[1] == ':' || close[1] == '.')
		return;
	char *open = close;
	for (size_t depth = 1; depth; depth = depth + (*open == ')') - (*open == '(')) {
		if (open-- == name)
			return;
	}
	if ((size_t)(close - open) <= GAP_WIDTH + 1)
		return;
	size_t tail = strlen(close);
	char *end = mempcpy(open + 1, GAP, GAP_WIDTH);
	memmove(end, close, tail + 1);
	out->len = (size_t)(end - out->items) + tail;
}

// The end of a qualified name says the most, so it gets the larger part.
static void drop_middle(struct buffer *out, const char *name, size_t width, size_t most)
{
	size_t room = most - MIN(most, GAP_WIDTH), head = 0;
	const char *at = name;
	for (const char *next = at; *next; at = next) {
		size_t more = take_character(&next);
		if (head + more > room / 3)
			break;
		head += more;
	}
	buffer_add(out, name, (size_t)(at - name));
	buffer_add(out, GAP, most - room);
	while (width > room)
		width -= take_character(&at);
	buffer_add_text(out, at);
}

size_t output_name(struct buffer *out, const char *name, size_t width)
{
	size_t start = out->len;
	text_add_printable(out, name);
	size_t taken = output_width(buffer_string(out) + start, out->len - start);
	if (taken <= width)
		return taken;

	AUTO_FREE char *whole = str_copy(out->items + start);
	for (size_t depth = DEEPEST_KEPT + 1; depth-- && taken > width;) {
		out->len = start;
		drop_arguments(out, whole, depth);
		taken = output_width(buffer_string(out) + start, out->len - start);
	}
	if (taken > width)
		drop_parameters(out, start);
	taken = output_width(buffer_string(out) + start, out->len - start);
	if (taken <= width)
		return taken;
	AUTO_FREE char *bare = str_copy(out->items + start);
	out->len = start;
	drop_middle(out, bare, taken, width);
	return output_width(buffer_string(out) + start, out->len - start);
}
