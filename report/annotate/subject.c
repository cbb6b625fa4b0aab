#include "report/annotate/subject.h"

#include "base/text.h"

DEFINE_TABLE(name_periods, const char *, uint64_t)

static bool is_called(const struct annotation_subject *subject, const char *name)
{
	static const char *const suffixes[] = {"(",	".constprop.", ".isra.",    ".part.",
					       ".cold", ".llvm.",      ".lto_priv."};
	if (!starts_with(name, subject->name))
		return false;
	const char *rest = name + strlen(subject->name);
	for (size_t i = 0; subject->variants && i < ARRAY_LEN(suffixes); i++) {
		if (starts_with(rest, suffixes[i]))
			return true;
	}
	return !*rest;
}

uint32_t subject_depth(const struct profile *profile, const struct annotation_subject *subject,
		       uint32_t frame)
{
	if (subject->file && subject->file != frame_file(profile, frame)->name)
		return 0;
	const struct profile_function *function = frame_function(profile, frame);
	if (!subject->inlined)
		return is_called(subject, function->name) || is_called(subject, function->symbol)
			       ? ALL_PLACES
			       : 0;
	const struct profile_frame *entry = &profile->frames.items[frame];
	uint32_t depth = entry->place_count - 1;
	while (depth &&
	       !is_called(subject, profile->places.items[entry->first_place + depth - 1].name))
		depth--;
	return depth;
}

struct annotation_subject subject_of_place(const struct profile *profile, uint32_t id)
{
	const struct place *place = &profile->places.items[id];
	return (struct annotation_subject){
		.name = place->inlined ? place->name : frame_function(profile, place->frame)->name,
		.file = frame_file(profile, place->frame)->name,
		.inlined = place->inlined,
	};
}

// A file's unnamed code counts as one function, and blocked time as none.
static uint32_t hottest_place(const struct profile *profile, const struct tallies *tallies)
{
	CLEANUP(name_periods_free) struct name_periods periods = {};
	uint32_t frame = tallies->items->frame;
	uint64_t most = 0;
	vec_for(tally, tallies) {
		const struct profile_file *file = frame_file(profile, tally->frame);
		const char *name = frame_function(profile, tally->frame)->name;
		uint64_t *sum = &name_periods_add(&periods, *name ? name : file->name, NULL)->value;
		*sum += tally->weight.period;
		if (*sum > most && file->kind != CODE_OFF_CPU) {
			most = *sum;
			frame = tally->frame;
		}
	}
	return frame_outer_place(profile, frame);
}

static bool find_sampled(const struct profile *profile, const struct tallies *tallies,
			 struct annotation_subject *subject)
{
	for (int variants = false; variants <= true; variants++) {
		subject->variants = variants;
		vec_for(tally, tallies) {
			if (subject_depth(profile, subject, tally->frame))
				return true;
		}
	}
	return false;
}

static struct error *not_found(const struct profile *profile, const struct profile_event *event,
			       const char *symbol)
{
	const struct tallies *tallies = &event->tallies;
	CLEANUP(name_periods_free) struct name_periods names = {};
	vec_for(tally, tallies) {
		for (uint32_t place = profile->frames.items[tally->frame].first_place;
		     place <= frame_outer_place(profile, tally->frame); place++)
			name_periods_add(&names, profile->places.items[place].name, NULL)->value +=
				tally->weight.period;
	}
	struct suggestion suggestion = {.word = symbol};
	const struct name_periods_entry *longer = NULL;
	vec_for(name, &names) {
		suggestion_consider(&suggestion, name->key);
		if (strcasestr(name->key, symbol) && (!longer || name->value > longer->value))
			longer = name;
	}
	const char *meant = suggestion.best ?: longer ? longer->key : NULL;
	AUTO_BUFFER name = {};
	text_add_printable(&name,
			   meant ?: profile->places.items[hottest_place(profile, tallies)].name);
	bool filtered = event->total.samples < event->unfiltered.samples || profile->time_limited;
	struct error *error = error_new("no sample%s fell in a function called '%s'",
					filtered ? " that passes the filters" : "", symbol);
	if (meant)
		return error_hint(error, "did you mean '%s'?", buffer_string(&name));
	return error_hint(error, "the hottest is '%s', and `prec report` lists the others",
			  buffer_string(&name));
}

static bool find_named(struct profile *profile, const struct tallies *tallies, const char *symbol,
		       struct annotation_subject *ret)
{
	*ret = (struct annotation_subject){.name = symbol};
	if (find_sampled(profile, tallies, ret))
		return true;
	// Unnamed code goes by what a report calls it, or by its file.
	vec_for(tally, tallies) {
		if (!*frame_function(profile, tally->frame)->name &&
		    (!strcmp(frame_name(profile, tally->frame), symbol) ||
		     !strcmp(frame_file(profile, tally->frame)->name, symbol))) {
			*ret = subject_of_place(profile, frame_outer_place(profile, tally->frame));
			return true;
		}
	}
	profile_resolve_source(profile);
	ret->inlined = true;
	return find_sampled(profile, tallies, ret);
}

struct error *subject_find(struct profile *profile, const char *symbol, uint32_t *event,
			   struct annotation_subject *ret)
{
	*event = profile_main_event(profile);
	if (*event == NO_ID || !profile->events.items[*event].tallies.len)
		return error_new("there are no samples to annotate");
	const struct profile_event *first = &profile->events.items[*event];
	if (!symbol) {
		*ret = subject_of_place(profile, hottest_place(profile, &first->tallies));
		return NULL;
	}
	for (; *event < profile->events.len; ++*event) {
		const struct profile_event *candidate = &profile->events.items[*event];
		if (candidate->selected && find_named(profile, &candidate->tallies, symbol, ret))
			return NULL;
	}
	return not_found(profile, first, symbol);
}
