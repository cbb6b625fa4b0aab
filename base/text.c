#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

size_t utf8_decode(const char *text, uint32_t *character)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	uint32_t value = (uint8_t)text[0];
	*character = value;
	if (value < 0x80)
		return 1;
	if (value < 0xc0 || value >= 0xf8)
		return 0;
	size_t length = value < 0xe0 ? 2 : value < 0xf0 ? 3 : 4;
	value &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (text[i] & 0x3f);
	}
	*character = value;
	bool surrogate = value >= 0xd800 && value < 0xe000;
	return value < smallest[length] || value > 0x10ffff || surrogate ? 0 : length;
}

static bool is_printable(uint32_t c)
{
	bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
	bool moves_text = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
	return !control && !moves_text;
}

void text_add_printable(struct buffer *out, const char *text)
{
	const char *clean = text;
	while (*text) {
		if (*text >= ' ' && *text <= '~') {
			text++;
			continue;
		}
		uint32_t character;
		size_t length = utf8_decode(text, &character);
		if (length && is_printable(character)) {
			text += length;
			continue;
		}
		buffer_add(out, clean, (size_t)(text - clean));
		buffer_printf(out, "\\x%02x", (uint8_t)*text);
		clean = ++text;
	}
	buffer_add(out, clean, (size_t)(text - clean));
}

#define LONGEST_SUGGESTED 96

// Insertions, deletions, changes and swaps of neighbours, without regard to case.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t rows[3][LONGEST_SUGGESTED + 1] = {};
	for (size_t i = 0; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3],
		       *two_above = rows[(i + 1) % 3];
		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			bool differs = tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]);
			row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differs);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
	size_t length = strlen(suggestion->word), candidate_length = strlen(candidate);
	if (MAX(length, candidate_length) > LONGEST_SUGGESTED)
		return;
	size_t distance = edit_distance(suggestion->word, length, candidate, candidate_length);
	if (distance <= MIN(1 + length / 5, 3) &&
	    (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

struct error *parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *ret)
{
	char *end;
	errno = 0;
	uint64_t value = strtoull(text, &end, starts_with(text, "0x") ? 16 : 10);
	if (!isdigit((uint8_t)*text) || *end)
		return error_new("'%s' is not a whole number", text);
	if (errno || value < least || value > most)
		return error_new("%s is not between %" PRIu64 " and %" PRIu64, text, least, most);
	*ret = value;
	return NULL;
}

struct unit {
	const char *name;
	uint64_t factor;
};

static bool parse_with_unit(const char *text, const struct unit *units, size_t count, uint64_t *ret)
{
	size_t digits = strspn(text, "0123456789.");
	char *end;
	long double number = strtold(text, &end);
	if (!digits || end != text + digits)
		return false;
	end += strspn(end, " ");
	for (size_t i = 0; i < count; i++) {
		if (!strcasecmp(end, units[i].name) && number * units[i].factor < INT64_MAX) {
			*ret = (uint64_t)(number * units[i].factor + 0.5L);
			return true;
		}
	}
	return false;
}

struct error *parse_duration(const char *text, uint64_t bare_unit, uint64_t *ret)
{
	const struct unit units[] = {
		{"", bare_unit},	 {"ns", 1},
		{"us", NS_PER_US},	 {"ms", NS_PER_MS},
		{"s", NS_PER_S},	 {"m", 60 * NS_PER_S},
		{"min", 60 * NS_PER_S},	 {"h", 3600 * NS_PER_S},
		{"d", 86400 * NS_PER_S},
	};
	if (parse_with_unit(text, units, ARRAY_LEN(units), ret))
		return NULL;
	return error_hint(error_new("'%s' is not a length of time", text),
			  "write it like 250ms, 10s, 5m or 2h");
}

struct error *parse_size(const char *text, uint64_t *ret)
{
	static const struct unit units[] = {
		{"", 1},	  {"B", 1},	   {"K", 1 << 10},   {"KB", 1 << 10},
		{"KiB", 1 << 10}, {"M", 1 << 20},  {"MB", 1 << 20},  {"MiB", 1 << 20},
		{"G", 1 << 30},	  {"GB", 1 << 30}, {"GiB", 1 << 30},
	};
	if (parse_with_unit(text, units, ARRAY_LEN(units), ret))
		return NULL;
	return error_hint(error_new("'%s' is not a size", text), "write it like 512K, 64M or 2G");
}

// In the largest of the rising `units` that the value reaches.
static struct short_text format_with_unit(uint64_t value, const struct unit *units, size_t count)
{
	size_t i = 0;
	while (i + 1 < count && value >= units[i + 1].factor)
		i++;
	struct short_text result;
	snprintf(result.text, sizeof(result.text), "%.*f %s", i > 0,
		 (double)value / (double)units[i].factor, units[i].name);
	return result;
}

struct short_text format_size(uint64_t bytes)
{
	static const struct unit units[] = {
		{"B", 1}, {"KB", 1 << 10}, {"MB", 1 << 20}, {"GB", 1 << 30}};
	return format_with_unit(bytes, units, ARRAY_LEN(units));
}

struct short_text format_duration(uint64_t ns)
{
	static const struct unit units[] = {
		{"ns", 1}, {"us", NS_PER_US}, {"ms", NS_PER_MS}, {"s", NS_PER_S}};
	return format_with_unit(ns, units, ARRAY_LEN(units));
}
