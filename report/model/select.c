// Applies the filters.
#include "base/text.h"
#include "report/model/loader.h"

// What holds for a place, for a frame if it holds for one of its places, and so on up a stack.
enum mark {
	PASSES = 1 << 0,
	FOCUSED = 1 << 1,
	IGNORED = 1 << 2,
};

DEFINE_TABLE(name_marks, const char *, uint8_t)

struct subject {
	const char *text, *alias;
	uint32_t number;
	bool aside; // No sample counts for it.
};

static bool text_matches(enum filter_kind kind, const char *text, struct subject subject)
{
	if (kind == FILTER_SYMBOL_PART)
		return strstr(subject.text, text);
	// The kernel keeps only the start of a long thread name.
	if (kind == FILTER_COMM)
		return !strncmp(subject.text, text, COMM_SIZE - 1);
	if (kind == FILTER_SYMBOL && starts_with(subject.text, text) &&
	    subject.text[strlen(text)] == '(')
		return true;
	return !strcmp(subject.text, text) || (subject.alias && !strcmp(subject.alias, text));
}

static bool item_matches(enum filter_kind kind, const struct filter_item *item,
			 struct subject subject)
{
	if (item->pattern)
		return !regexec(item->pattern, subject.text, 0, NULL, 0);
	if (!subject.text)
		return item->number == subject.number;
	return text_matches(kind, item->text, subject) ||
	       (item->unescaped && text_matches(kind, item->unescaped, subject));
}

static bool list_matches(struct loader *loader, enum filter_kind kind, struct subject subject)
{
	const struct filter_list *list = &loader->options->filter.lists[kind];
	bool any = false;
	for (size_t i = 0; i < list->len; i++) {
		if (!item_matches(kind, &list->items[i], subject))
			continue;
		loader->matched[kind][i] |= subject.aside ? MATCHED_ASIDE : MATCHED;
		any = true;
	}
	return any;
}

static bool passes(struct loader *loader, enum filter_kind kind, struct subject subject)
{
	return !loader->options->filter.lists[kind].len || list_matches(loader, kind, subject);
}

bool loader_accepts_thread(struct loader *loader, const struct profile_thread *thread)
{
	bool comm = passes(loader, FILTER_COMM, (struct subject){.text = thread->comm});
	bool pid = passes(loader, FILTER_PID, (struct subject){.number = thread->pid});
	return passes(loader, FILTER_TID, (struct subject){.number = thread->tid}) && pid && comm;
}

struct error *loader_select_events(struct loader *loader)
{
	struct profile *profile = loader->profile;
	const struct filter_list *list = &loader->options->filter.lists[FILTER_EVENT];
	for (size_t i = 0; i < list->len; i++) {
		uint32_t event;
		TRY(profile_find_event(profile, list->items[i].text, &event));
		profile->events.items[event].selected = true;
		loader->matched[FILTER_EVENT][i] = MATCHED;
	}
	vec_for(event, &profile->events)
		event->selected |= !list->len;
	return NULL;
}

static uint8_t mark_place(struct loader *loader, struct place *place, bool sampled,
			  struct name_marks *known)
{
	const struct profile_file *file = frame_file(loader->profile, place->frame);
	const char *symbol = frame_function(loader->profile, place->frame)->symbol;
	bool aside = !(loader->needs & NEED_MATCHING_CALLERS) && (!sampled || place->inlined);
	struct subject name = {
		.text = place->name, .alias = place->inlined ? NULL : symbol, .aside = aside};
	bool dso =
		passes(loader, FILTER_DSO,
		       (struct subject){.text = file->name, .alias = file->path, .aside = aside});
	bool whole = passes(loader, FILTER_SYMBOL, name);
	bool named = *symbol || place->inlined || !loader->options->filter.named_only;
	place->passes = passes(loader, FILTER_SYMBOL_PART, name) && whole && dso && named;

	name.aside = false;
	bool added;
	uint8_t *marks = &name_marks_add(known, place->name, &added)->value;
	if (added)
		*marks = (uint8_t)((list_matches(loader, FILTER_FOCUS, name) ? FOCUSED : 0) |
				   (list_matches(loader, FILTER_IGNORE, name) ? IGNORED : 0));
	return *marks | (place->passes ? PASSES : 0);
}

struct marks {
	uint8_t *frames, *nodes;
};

static bool *find_sampled_frames(const struct profile *profile)
{
	bool *sampled = mem_alloc(profile->frames.len, sizeof(*sampled));
	vec_for(event, &profile->events) {
		vec_for(tally, &event->tallies)
			sampled[tally->frame] = true;
		vec_for(branch, &event->branches)
			sampled[branch->frame] = true;
	}
	return sampled;
}

static struct marks mark_stacks(struct loader *loader)
{
	struct profile *profile = loader->profile;
	struct marks marks = {mem_alloc(profile->frames.len, 1), mem_alloc(profile->nodes.len, 1)};
	CLEANUP(name_marks_free) struct name_marks known = {};
	AUTO_FREE bool *sampled = find_sampled_frames(profile);
	for (uint32_t frame = 0; frame < profile->frames.len; frame++) {
		for (uint32_t place = frame_inner_place(profile, frame);
		     place <= frame_outer_place(profile, frame); place++)
			marks.frames[frame] |= mark_place(loader, &profile->places.items[place],
							  sampled[frame], &known);
	}
	for (size_t id = STACK_WHOLE + 1; id < profile->nodes.len; id++) {
		const struct profile_node *node = &profile->nodes.items[id];
		marks.nodes[id] = id < STACK_ENDS
					  ? marks.frames[TRUNCATED_FRAME] & (FOCUSED | IGNORED)
					  : marks.nodes[node->parent] | marks.frames[node->frame];
	}
	return marks;
}

static bool keeps(const struct loader *loader, struct marks marks, const struct tally *tally)
{
	const struct profile *profile = loader->profile;
	unsigned stack = marks.frames[tally->frame] | marks.nodes[tally->callers];
	bool passed =
		loader->needs & NEED_MATCHING_CALLERS
			? stack & PASSES
			: profile->places.items[frame_outer_place(profile, tally->frame)].passes;
	return passed && !(stack & IGNORED) &&
	       (stack & FOCUSED || !loader->options->filter.lists[FILTER_FOCUS].len);
}

// Gives each tally's new id, or NO_ID.
static uint32_t *keep_tallies(const struct loader *loader, struct marks marks,
			      struct tallies *tallies)
{
	uint32_t *ids = mem_alloc(tallies->len + 1, sizeof(*ids)), kept = 0;
	for (size_t i = 0; i < tallies->len; i++) {
		ids[i] = keeps(loader, marks, &tallies->items[i]) ? kept++ : NO_ID;
		if (ids[i] != NO_ID)
			tallies->items[ids[i]] = tallies->items[i];
	}
	tallies->len = kept;
	return ids;
}

static void filter_by_names(struct loader *loader)
{
	struct profile *profile = loader->profile;
	struct marks marks = mark_stacks(loader);
	AUTO_FREE uint32_t **ids = mem_alloc(profile->events.len + 1, sizeof(*ids));
	for (size_t i = 0; i < profile->events.len; i++) {
		ids[i] = keep_tallies(loader, marks, &profile->events.items[i].tallies);
		free(keep_tallies(loader, marks, &profile->events.items[i].branches));
	}
	size_t kept = 0;
	vec_for(sample, &profile->samples) {
		sample->tally = ids[sample->event][sample->tally];
		if (sample->tally != NO_ID)
			profile->samples.items[kept++] = *sample;
	}
	profile->samples.len = kept;
	for (size_t i = 0; i < profile->events.len; i++)
		free(ids[i]);
	free(marks.frames);
	free(marks.nodes);
}

static void add_unmatched(struct profile *profile, const char *option, const char *value)
{
	AUTO_FREE char *text = str_printf("%s %s", option, value);
	vec_push(&profile->unmatched, string_pool_keep(&profile->strings, text));
}

static void add_unmatched_item(struct loader *loader, enum filter_kind kind, size_t item)
{
	const char *why = "";
	if (loader->matched[kind][item] == MATCHED_ASIDE)
		why = ", which has no samples of its own (--focus finds callers and inlined functions),";
	else if ((kind == FILTER_FOCUS || kind == FILTER_IGNORE) &&
		 !profile_has_flag(loader->profile, EVENT_STACKS))
		why = ", as the samples have no callers (record with -g),";
	AUTO_FREE char *value =
		str_printf("%s%s", loader->options->filter.lists[kind].items[item].text, why);
	add_unmatched(loader->profile, filter_option(kind), value);
}

static void list_unmatched(struct loader *loader)
{
	const struct filter *filter = &loader->options->filter;
	loader->profile->time_limited = time_range_is_set(&filter->time);
	// Where these two leave nothing, the other filters had nothing to match.
	if (!loader->cpu_matched) {
		loader->profile->time_unmatched =
			!loader->time_matched && loader->profile->time_limited;
		if (loader->time_matched)
			add_unmatched(
				loader->profile, "the list of",
				loader->has_cpus
					? "--cpu"
					: "--cpu, as the samples have no CPU (perf record needs --sample-cpu),");
		else if (loader->profile->time_unmatched)
			add_unmatched(loader->profile, "the range of", "time");
		return;
	}
	for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++) {
		if (kind == FILTER_DSO && !loader->profile->threads.len)
			return;
		for (size_t i = 0; i < filter->lists[kind].len; i++) {
			if (!(loader->matched[kind][i] & MATCHED))
				add_unmatched_item(loader, kind, i);
		}
	}
}

void loader_select_tallies(struct loader *loader)
{
	struct profile *profile = loader->profile;
	const struct filter *filter = &loader->options->filter;
	const struct filter_list *lists = filter->lists;
	if (filter->named_only || lists[FILTER_DSO].len || lists[FILTER_SYMBOL].len ||
	    lists[FILTER_SYMBOL_PART].len || lists[FILTER_FOCUS].len || lists[FILTER_IGNORE].len)
		filter_by_names(loader);
	vec_for(event, &profile->events) {
		vec_for(tally, &event->tallies) {
			weight_add(&event->total, tally->weight);
			event->stack_ends[profile->nodes.items[tally->callers].end] +=
				tally->weight.samples;
		}
	}
	list_unmatched(loader);
}
