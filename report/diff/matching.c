#include "report/diff/matching.h"

#include "report/diff/stable_name.h"
#include "report/intern.h"
#include "report/notes.h"

#include <linux/perf_event.h>

// These two have no padding.
struct plain_name {
	const char *name;
	uint64_t kernel;
};

struct filed_name {
	struct plain_name plain;
	const char *file;
};

// The functions of one name that only one profile has.
struct strays {
	uint32_t counts[SIDES], last[SIDES];
};

DEFINE_SET(filed_name_set, struct filed_name)
DEFINE_TABLE(stray_table, struct plain_name, struct strays)

struct matcher {
	struct matching *matching;
	struct stable_names names;
	struct filed_name_set seen; // In step with the matching's functions.
};

static uint32_t add_function(struct matcher *matcher, enum side side, const char *name,
			     const struct profile_file *file)
{
	struct matching *matching = matcher->matching;
	// A JIT's code goes by its process id, which is another in each run.
	const char *file_name =
		string_pool_keep(&matching->strings, file->kind == CODE_JIT ? "[JIT]" : file->name);
	struct filed_name key = {{string_pool_keep(&matching->strings, name), file_is_kernel(file)},
				 file_name};
	uint32_t id = filed_name_set_intern(&matcher->seen, key);
	if (id == matching->functions.len)
		vec_push(&matching->functions,
			 (struct matched_function){key.plain.name, {}, file_is_kernel(file)});
	matching->functions.items[id].files[side] = file_name;
	return id;
}

static void add_profile(struct matcher *matcher, enum side side)
{
	const struct profile *profile = matcher->matching->profiles[side];
	AUTO_FREE uint32_t *function_ids =
		mem_filled(profile->functions.len, sizeof(uint32_t), 0xff); // NO_ID.
	uint32_t *ids = mem_alloc(profile->places.len, sizeof(*ids));
	matcher->matching->place_functions[side] = ids;
	vec_for(place, &profile->places) {
		const struct profile_file *file = frame_file(profile, place->frame);
		if (place->inlined) {
			*ids++ = add_function(matcher, side,
					      stable_name(&matcher->names, place->name), file);
			continue;
		}
		uint32_t function = profile->frames.items[place->frame].function;
		if (function_ids[function] == NO_ID)
			function_ids[function] = add_function(
				matcher, side,
				stable_function_name(&matcher->names, profile, function), file);
		*ids++ = function_ids[function];
	}
}

// A name that left exactly one file and appeared in exactly one other has moved, or its file has
// been renamed.
static void join_moved_functions(struct matching *matching)
{
	struct matched_function *functions = matching->functions.items;
	CLEANUP(stray_table_free) struct stray_table table = {};
	AUTO_FREE uint32_t *moved_to = mem_alloc(matching->functions.len, sizeof(*moved_to));
	for (uint32_t id = 0; id < matching->functions.len; id++) {
		moved_to[id] = id;
		if (functions[id].files[SIDE_OLD] && functions[id].files[SIDE_NEW])
			continue;
		enum side side = functions[id].files[SIDE_OLD] ? SIDE_OLD : SIDE_NEW;
		struct plain_name key = {functions[id].name, functions[id].kernel};
		struct strays *strays = &stray_table_add(&table, key, NULL)->value;
		strays->counts[side]++;
		strays->last[side] = id;
	}
	vec_for(entry, &table) {
		const struct strays *strays = &entry->value;
		if (strays->counts[SIDE_OLD] != 1 || strays->counts[SIDE_NEW] != 1)
			continue;
		uint32_t from = strays->last[SIDE_OLD], to = strays->last[SIDE_NEW];
		functions[to].files[SIDE_OLD] = functions[from].files[SIDE_OLD];
		moved_to[from] = to;
	}
	uint32_t *old_ids = matching->place_functions[SIDE_OLD];
	for (size_t place = 0; place < matching->profiles[SIDE_OLD]->places.len; place++)
		old_ids[place] = moved_to[old_ids[place]];
}

static void match_functions(struct matching *matching)
{
	struct matcher matcher = {.matching = matching};
	for (enum side side = SIDE_OLD; side < SIDES; side++)
		stable_names_learn(&matcher.names, matching->profiles[side]);
	for (enum side side = SIDE_OLD; side < SIDES; side++)
		add_profile(&matcher, side);
	join_moved_functions(matching);
	stable_names_free(&matcher.names);
	filed_name_set_free(&matcher.seen);
}

static bool same_name(const struct trace_event *a, const struct trace_event *b)
{
	return !strcmp(a->name, b->name);
}

// The numbers of other kinds of event differ between machines, or do not tell events apart.
static bool same_counter(const struct trace_event *a, const struct trace_event *b)
{
	return a->type == b->type && a->config == b->config &&
	       (a->type == PERF_TYPE_HARDWARE || a->type == PERF_TYPE_SOFTWARE ||
		a->type == PERF_TYPE_HW_CACHE);
}

// `partners` has for each event of a profile the other profile's, or NO_ID.
static void pair_events(const struct matching *matching, struct id_list partners[SIDES],
			bool (*alike)(const struct trace_event *, const struct trace_event *))
{
	const struct profile_event *olds = matching->profiles[SIDE_OLD]->events.items;
	const struct profile_event *news = matching->profiles[SIDE_NEW]->events.items;
	for (uint32_t id = 0; id < partners[SIDE_NEW].len; id++) {
		for (uint32_t old = 0; old < partners[SIDE_OLD].len; old++) {
			if (olds[old].selected && news[id].selected &&
			    partners[SIDE_OLD].items[old] == NO_ID &&
			    partners[SIDE_NEW].items[id] == NO_ID &&
			    alike(&olds[old].about, &news[id].about)) {
				partners[SIDE_OLD].items[old] = id;
				partners[SIDE_NEW].items[id] = old;
			}
		}
	}
}

static const char *trace_name(const struct matching *matching, enum side side)
{
	return matching->profiles[side]->traces.items[0].name;
}

static void say_unlike(const struct matching *matching, struct event_pair pair,
		       const struct notices *notices)
{
	const struct trace_event *old = &matched_event(matching, pair, SIDE_OLD)->about;
	const struct trace_event *new = &matched_event(matching, pair, SIDE_NEW)->about;
	if (!same_name(old, new))
		notice(notices, "'%s' of %s is compared with '%s' of %s", old->name,
		       trace_name(matching, SIDE_OLD), new->name, trace_name(matching, SIDE_NEW));
	if ((old->flags ^ new->flags) & EVENT_USER_ONLY)
		notice(notices, "%s has no kernel samples of '%s', which raises its other shares",
		       trace_name(matching, old->flags & EVENT_USER_ONLY ? SIDE_OLD : SIDE_NEW),
		       new->name);
}

static struct error *no_common_event(const struct matching *matching)
{
	AUTO_BUFFER text = {};
	for (enum side side = SIDE_OLD; side < SIDES; side++) {
		buffer_printf(&text, "%s%s has", side == SIDE_NEW ? "; " : "",
			      trace_name(matching, side));
		vec_for(event, &matching->profiles[side]->events) {
			buffer_add_text(&text, " '");
			text_add_printable(&text, event->about.name);
			buffer_add_char(&text, '\'');
		}
	}
	return error_hint(error_new("the traces have no event in common: %s", buffer_string(&text)),
			  "record both with the same -e");
}

static void match_events(struct matching *matching, const struct notices *notices)
{
	struct id_list partners[SIDES] = {};
	for (enum side side = SIDE_OLD; side < SIDES; side++)
		vec_pad_ids(&partners[side], matching->profiles[side]->events.len);
	pair_events(matching, partners, same_name);
	pair_events(matching, partners, same_counter);
	for (uint32_t id = 0; id < partners[SIDE_NEW].len; id++) {
		struct event_pair pair = {{partners[SIDE_NEW].items[id], id}};
		if (pair.ids[SIDE_OLD] == NO_ID)
			continue;
		vec_push(&matching->events, pair);
		say_unlike(matching, pair, notices);
	}
	for (enum side side = SIDE_OLD; side < SIDES; side++) {
		for (size_t id = 0; id < partners[side].len && matching->events.len; id++) {
			const struct profile_event *event =
				&matching->profiles[side]->events.items[id];
			if (event->selected && partners[side].items[id] == NO_ID)
				notice(notices, "'%s' is only in %s, and is left out",
				       event->about.name, trace_name(matching, side));
		}
		vec_free(&partners[side]);
	}
}

struct error *matching_new(const struct profile *old, const struct profile *new,
			   const struct notices *notices, struct matching **ret)
{
	AUTO(matching) *matching = NEW(struct matching);
	matching->profiles[SIDE_OLD] = old;
	matching->profiles[SIDE_NEW] = new;
	match_events(matching, notices);
	if (!matching->events.len)
		return no_common_event(matching);
	match_functions(matching);
	*ret = TAKE(matching);
	return NULL;
}

void matching_free(struct matching *matching)
{
	vec_free(&matching->events);
	vec_free(&matching->functions);
	free(matching->place_functions[SIDE_OLD]);
	free(matching->place_functions[SIDE_NEW]);
	string_pool_free(&matching->strings);
	free(matching);
}

struct named_notices {
	const char *name;
	const struct notices *to;
};

static void say_named(void *context, const char *line)
{
	const struct named_notices *named = context;
	if (starts_with(line, named->name))
		notice(named->to, "%s", line);
	else
		notice(named->to, "%s: %s", named->name, line);
}

void say_notes_of_one(const struct profile *profile, const struct notices *to)
{
	struct notices named = {say_named,
				&(struct named_notices){profile->traces.items[0].name, to}};
	profile_say_notes(profile, profile->traces.len == 1 ? &named : to);
	profile_say_if_empty(profile, &named);
}
