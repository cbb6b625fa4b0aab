#include "report/flame/flame.h"

#include "base/text.h"
#include "report/notes.h"

const struct flame_color flame_colors[FLAME_KINDS] = {
	[FLAME_USER] = {"user", 14, 22, 92},	   [FLAME_INLINED] = {"inlined", 47, 8, 80},
	[FLAME_KERNEL] = {"kernel", 196, 18, 72},  [FLAME_JIT] = {"JIT", 112, 40, 48},
	[FLAME_OFF_CPU] = {"off-CPU", 258, 1, 58}, [FLAME_UNKNOWN] = {"unknown", 20, 1, 8},
	[FLAME_THREAD] = {"thread", 215, 1, 16},
};

struct error *flame_format_parse(const char *text, enum flame_format *ret)
{
	if (strcasecmp(text, "html") != 0 && strcasecmp(text, "svg") != 0)
		return error_new("'%s' is neither html nor svg", text);
	*ret = strcasecmp(text, "svg") != 0 ? FLAME_PAGE : FLAME_SVG;
	return NULL;
}

struct error *flame_format_of(const char *path, enum flame_format *ret)
{
	static const char *const others[] = {".png", ".jpg", ".jpeg", ".gif", ".pdf", ".json"};
	const char *extension = strrchr(path, '.') ?: "";
	for (size_t i = 0; i < ARRAY_LEN(others); i++) {
		if (!strcasecmp(extension, others[i]))
			return error_hint(
				error_new("flame writes no %s files", extension),
				"end the name in .html or .svg, or see `prec export --help`");
	}
	*ret = strcasecmp(extension, ".svg") != 0 ? FLAME_PAGE : FLAME_SVG;
	return NULL;
}

static void keep_note(void *context, const char *line)
{
	string_pool_intern(context, line);
}

static void add_notes(const struct profile *profile, bool compared, const struct notices *notes)
{
	if (compared) {
		say_notes_of_one(profile, notes);
	} else {
		profile_say_notes(profile, notes);
		profile_say_if_empty(profile, notes);
	}
	vec_for(event, &profile->events) {
		if (!event->selected || !event->total.samples)
			continue;
		if (!(event->about.flags & EVENT_STACKS))
			notice(notes,
			       "'%s' in %s has no stacks; record with -g to see who calls what",
			       event->about.name, profile->traces.items[0].name);
		if (event->total.samples < event->unfiltered.samples)
			notice(notes,
			       "the filters keep %.2f%% of '%s' in %s, and shares are of that",
			       percent_of(event->total.period, event->unfiltered.period),
			       event->about.name, profile->traces.items[0].name);
	}
	profile_say_hints(profile, false, notes);
}

static void list_events(struct flame *flame, bool with_samples)
{
	const struct profile *profile = flame->profiles[SIDE_NEW];
	size_t count = flame->matching ? flame->matching->events.len : profile->events.len;
	for (uint32_t i = 0; i < count; i++) {
		struct event_pair pair = flame->matching ? flame->matching->events.items[i]
							 : (struct event_pair){{NO_ID, i}};
		const struct profile_event *event = &profile->events.items[pair.ids[SIDE_NEW]];
		if (event->selected && (event->total.samples > 0) == with_samples)
			vec_push(&flame->events, pair);
	}
}

struct error *flame_new(const struct profile *old, const struct profile *new, const char *title,
			enum flame_format format, struct flame **ret)
{
	AUTO(flame) *flame = NEW(struct flame);
	*flame = (struct flame){{old, new}, .title = title ?: new->traces.items[0].info->target};
	struct notices notes = {keep_note, &flame->notes};
	if (old) {
		TRY(matching_new(old, new, &notes, &flame->matching));
		add_notes(old, true, &notes);
	}
	add_notes(new, old != NULL, &notes);
	list_events(flame, true);
	size_t sampled = flame->events.len;
	list_events(flame, false);
	if (!flame->events.len)
		return error_new("%s has no events", new->traces.items[0].name);
	if (format == FLAME_SVG && sampled > 1)
		notice(&notes, "this shows only the event '%s'; --event picks another",
		       new->events.items[flame->events.items[0].ids[SIDE_NEW]].about.name);
	*ret = TAKE(flame);
	return NULL;
}

void flame_free(struct flame *flame)
{
	if (flame->matching)
		matching_free(flame->matching);
	vec_free(&flame->events);
	flame_function_set_free(&flame->functions);
	string_pool_free(&flame->notes);
	free(flame);
}

static enum flame_kind kind_of(const struct profile_file *file, bool inlined)
{
	switch (file->kind) {
	case CODE_KERNEL:
	case CODE_MODULE:
		return FLAME_KERNEL;
	case CODE_JIT:
		return FLAME_JIT;
	case CODE_OFF_CPU:
		return FLAME_OFF_CPU;
	case CODE_UNKNOWN:
		return FLAME_UNKNOWN;
	default:
		return inlined ? FLAME_INLINED : FLAME_USER;
	}
}

uint32_t flame_place_function(struct flame *flame, enum side side, uint32_t id)
{
	const struct place *place = &flame->profiles[side]->places.items[id];
	const struct profile_file *file = frame_file(flame->profiles[side], place->frame);
	struct flame_function function = {place->name, file->name, kind_of(file, place->inlined)};
	const struct matching *matching = flame->matching;
	if (matching) {
		// One build may inline what the other calls.
		const struct matched_function *matched =
			&matching->functions.items[matching->place_functions[side][id]];
		function = (struct flame_function){matched->name, matched_file(matched),
						   kind_of(file, false)};
	}
	return flame_function_set_intern(&flame->functions, function);
}

uint32_t flame_thread_function(struct flame *flame, enum side side, uint32_t thread)
{
	const char *name =
		flame->matching ? "all" : flame->profiles[side]->threads.items[thread].comm;
	return flame_function_set_intern(&flame->functions,
					 (struct flame_function){name, "", FLAME_THREAD});
}

void markup_add_text(struct buffer *out, const char *text)
{
	AUTO_BUFFER printable = {};
	text_add_printable(&printable, text);
	for (const char *at = buffer_string(&printable); *at; at++) {
		if (strchr("<>&\"'", *at)) {
			buffer_printf(out, "&#%d;", *at);
		} else if (starts_with(at, "\xef\xbf\xbe") || starts_with(at, "\xef\xbf\xbf")) {
			buffer_add_text(out, "&#xfffd;"); // Valid UTF-8, but not XML.
			at += 2;
		} else {
			buffer_add_char(out, *at);
		}
	}
}
