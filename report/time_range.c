#include "report/time_range.h"

#include "base/text.h"

#include <ctype.h>

#define WHOLE_SHARE UINT64_C(1000000000)

static bool parse_bound(char *text, struct time_bound *bound)
{
	text += strspn(text, " ");
	size_t length = strlen(text);
	while (length && text[length - 1] == ' ')
		text[--length] = '\0';
	*bound = (struct time_bound){};
	if (!length)
		return true;
	if (text[length - 1] != '%') {
		bound->base = isalpha((uint8_t)text[length - 1]) ? TIME_AFTER_START : TIME_CLOCK;
		return !failed(parse_duration(text, NS_PER_S, &bound->value));
	}
	char *end;
	double percent = strtod(text, &end);
	if (!isdigit((uint8_t)*text) || end != text + length - 1 || percent > 100)
		return false;
	*bound = (struct time_bound){TIME_SHARE, (uint64_t)(percent * (WHOLE_SHARE / 100.0))};
	return true;
}

static bool parse_range(char *text, struct time_range *range)
{
	char *second = text + strcspn(text, ",-/"), separator = *second;
	if (separator)
		*second++ = '\0';
	if (!parse_bound(text, &range->from))
		return false;
	bool share = range->from.base == TIME_SHARE;
	if (separator == ',' || (separator == '-' && share))
		return parse_bound(second, &range->to);
	if (!share) {
		range->to = (struct time_bound){};
		return !separator && range->from.base != TIME_OPEN;
	}
	uint64_t slice = 1, size = range->from.value;
	if (!size || (separator && failed(parse_number(second, 1, WHOLE_SHARE / size, &slice))))
		return false;
	*range = (struct time_range){{TIME_SHARE, size * (slice - 1)}, {TIME_SHARE, size * slice}};
	return true;
}

struct error *time_range_parse(const char *text, struct time_range *ret)
{
	AUTO_FREE char *copy = str_copy(text);
	if (!parse_range(copy, ret))
		return error_hint(
			error_new("'%s' is not a range of time", text),
			"write 2s,5s from the start, 10%%-20%%, or 8123.4,8125 on the samples' clock");
	if (ret->from.base == ret->to.base && ret->from.value > ret->to.value)
		return error_new("'%s' ends before it starts", text);
	return NULL;
}

struct error *time_range_parse_last(const char *text, struct time_range *ret)
{
	*ret = (struct time_range){.from.base = TIME_BEFORE_END};
	return parse_duration(text, NS_PER_S, &ret->from.value);
}

bool time_range_is_relative(const struct time_range *range)
{
	return range->from.base > TIME_CLOCK || range->to.base > TIME_CLOCK;
}

static uint64_t resolve(struct time_bound bound, uint64_t first_ns, uint64_t last_ns, uint64_t open)
{
	switch (bound.base) {
	case TIME_CLOCK:
		return bound.value;
	case TIME_AFTER_START:
		return first_ns + MIN(bound.value, UINT64_MAX - first_ns);
	case TIME_BEFORE_END:
		return last_ns - MIN(bound.value, last_ns);
	case TIME_SHARE:
		if (!bound.value)
			return 0;
		return first_ns +
		       (uint64_t)((__uint128_t)(last_ns - first_ns) * bound.value / WHOLE_SHARE);
	default:
		return open;
	}
}

void time_range_resolve(const struct time_range *range, uint64_t first_ns, uint64_t last_ns,
			uint64_t *from_ns, uint64_t *to_ns)
{
	*from_ns = resolve(range->from, first_ns, last_ns, 0);
	*to_ns = resolve(range->to, first_ns, last_ns, UINT64_MAX);
}
