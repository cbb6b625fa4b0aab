#include "parse/view/raw_code.h"

#include "base/buffer.h"
#include "parse/attr.h"

#include <inttypes.h>

// AMD's event numbers have 12 bits, and the top four lie above the other fields.
#define SPLIT_EVENT_BITS UINT64_C(0xf000000ff)

// The format's bits, if it can be read and they all lie in config; else 0.
static uint64_t config_bits(const struct pmu *pmu, struct pmu_format *format)
{
	if (!format || failed(pmu_format_read(pmu, format)))
		return 0;
	union event_attr elsewhere = format->mask;
	elsewhere.fields.config = 0;
	return format_largest(&elsewhere) ? 0 : format->mask.fields.config;
}

// Takes terms from the lowest bit up, the widest where formats overlap. Gives the bits that no
// format has.
static uint64_t decode(struct pmu *pmu, uint64_t config, struct raw_reading *reading)
{
	struct pmu_formats *formats = pmu_formats(pmu);
	union event_attr left = {.words = {}};
	left.fields.config = config;
	for (uint64_t bit = 1; bit; bit <<= 1) {
		struct pmu_format *widest = NULL;
		vec_for(format, formats) {
			if (left.fields.config & bit && config_bits(pmu, format) & bit &&
			    (!widest ||
			     format_largest(&format->mask) > format_largest(&widest->mask)))
				widest = format;
		}
		if (!widest)
			continue;
		vec_push(&reading->terms,
			 (struct event_term){widest->name, widest->bits,
					     format_extract(&left, &widest->mask), false});
		format_clear(&left, &widest->mask);
	}
	return left.fields.config;
}

static void suggest_split_event(const struct pmu *pmu, uint64_t event, uint64_t mask,
				struct raw_reading *reading)
{
	AUTO_FREE char *umask = mask ? str_printf(",umask=0x%" PRIx64, mask) : str_copy("");
	uint64_t code = (event & 0xff) | mask << 8 | event >> 8 << 32;
	vec_push(&reading->notes,
		 str_printf("if you meant the 12-bit event 0x%" PRIx64
			    "%s, write %s/event=0x%" PRIx64 "%s/ or r%" PRIx64,
			    event, mask ? " with a unit mask" : "", pmu->name, event, umask, code));
}

struct raw_reading raw_reading_of(struct pmu_set *pmus, const struct event *event)
{
	struct raw_reading reading = {};
	const struct perf_event_attr *attr = &event->attr.fields;
	if (attr->type != PERF_TYPE_RAW && attr->type < PERF_TYPE_MAX)
		return reading;
	struct pmu *pmu = pmu_set_find_type(pmus, attr->type);
	if (!pmu || event->terms.len || !attr->config || !pmu_formats(pmu)->len)
		return reading;

	uint64_t config = attr->config, outside = decode(pmu, config, &reading);
	struct buffer text = {};
	buffer_printf(&text, "%s/", pmu->name);
	vec_for(term, &reading.terms)
		buffer_printf(&text, "%s%s=0x%" PRIx64, term == reading.terms.items ? "" : ",",
			      term->name, term->value);
	buffer_add_char(&text, '/');
	reading.decoding = buffer_string(&text);
	if (outside)
		vec_push(&reading.notes,
			 str_printf("the bits 0x%" PRIx64 " lie outside the formats of %s; "
				    "without them it is r%" PRIx64 " or %s",
				    outside, pmu->name, config & ~outside, reading.decoding));

	bool split = config_bits(pmu, pmu_format_find(pmu, "event")) == SPLIT_EVENT_BITS;
	if (split && config > 0xff && config <= 0xfff)
		suggest_split_event(pmu, config, 0, &reading);
	// Five digits: the event and its mask run together, in either order.
	if (split && outside && config > 0xffff && config <= 0xfffff) {
		suggest_split_event(pmu, config >> 8, config & 0xff, &reading);
		if (config & 0xf00)
			suggest_split_event(pmu, config & 0xfff, config >> 12, &reading);
	}
	return reading;
}

void raw_reading_free(struct raw_reading *reading)
{
	free(reading->decoding);
	vec_free(&reading->terms);
	name_list_free(&reading->notes);
}
