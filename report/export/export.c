#include "report/export/export.h"

#include "base/text.h"

#define FORMAT_ADDRESS(name) &export_##name,
const struct export_format *const export_formats[] = {EXPORT_FORMATS(FORMAT_ADDRESS) NULL};

struct error *export_format_find(const char *name, const struct export_format **ret)
{
	struct suggestion suggestion = {.word = name};
	AUTO_BUFFER names = {};
	for (const struct export_format *const *format = export_formats; *format; format++) {
		if (!strcasecmp(name, (*format)->name)) {
			*ret = *format;
			return NULL;
		}
		suggestion_consider(&suggestion, (*format)->name);
		buffer_printf(&names, "%s%s", names.len ? ", " : "", (*format)->name);
	}
	struct error *error = error_new("there is no format '%s'", name);
	if (suggestion.best)
		return error_hint(error, "did you mean '%s'?", suggestion.best);
	return error_hint(error, "the formats are: %s", buffer_string(&names));
}

uint32_t export_choose_event(const struct profile *profile, const struct notices *notices)
{
	uint32_t event = profile_main_event(profile);
	if (event != NO_ID &&
	    profile_sample_count(profile) > profile->events.items[event].total.samples)
		notice(notices, "this holds only the event '%s'; --event picks another",
		       profile->events.items[event].about.name);
	return event;
}

uint64_t export_real_start_ns(const struct profile *profile)
{
	// Merged traces need not share a clock.
	if (profile->traces.len != 1 || !profile->samples.len ||
	    profile_has_flag(profile, EVENT_UNTIMED))
		return 0;
	const struct trace_info *info = profile->traces.items[0].info;
	if (!info->start_real_ns)
		return 0;
	return info->start_real_ns + profile->samples.items[0].time_ns - info->start_ns;
}
