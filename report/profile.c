#include "report/profile.h"

#include "base/text.h"
#include "report/model/loader.h"

void profile_free(struct profile *profile)
{
	vec_for(trace, &profile->traces) {
		trace_reader_free(trace->reader);
		free(trace->events);
	}
	vec_for(event, &profile->events) {
		vec_free(&event->tallies);
		vec_free(&event->branches);
	}
	vec_for(metric, &profile->metrics)
		free(metric->events);
	vec_free(&profile->traces);
	vec_free(&profile->events);
	vec_free(&profile->metrics);
	vec_free(&profile->threads);
	vec_free(&profile->files);
	vec_free(&profile->functions);
	vec_free(&profile->frames);
	vec_free(&profile->nodes);
	vec_free(&profile->places);
	vec_free(&profile->samples);
	vec_free(&profile->branches);
	vec_free(&profile->unmatched);
	string_pool_free(&profile->strings);
	free(profile);
}

uint32_t profile_main_event(const struct profile *profile)
{
	uint32_t first = NO_ID;
	for (uint32_t id = 0; id < profile->events.len; id++) {
		const struct profile_event *event = &profile->events.items[id];
		if (event->selected && event->total.samples)
			return id;
		if (event->selected && first == NO_ID)
			first = id;
	}
	return first;
}

uint64_t profile_sample_count(const struct profile *profile)
{
	uint64_t count = 0;
	vec_for(event, &profile->events)
		count += event->selected ? event->total.samples : 0;
	return count;
}

bool profile_event_follows(const struct profile *profile, const struct profile_event *event)
{
	const struct trace_event *about = &event->about;
	if (!(about->flags & EVENT_FOLLOWER) || about->leader < 0)
		return false;
	const struct profile_event *leader = &profile->events.items[about->leader];
	return leader->selected && !(leader->about.flags & EVENT_FOLLOWER);
}

uint64_t profile_stacks_ending(const struct profile *profile, enum stack_end end)
{
	uint64_t count = 0;
	vec_for(event, &profile->events) {
		if (event->selected && !profile_event_follows(profile, event))
			count += event->stack_ends[end];
	}
	return count;
}

uint64_t profile_truncated(const struct profile *profile)
{
	uint64_t count = 0;
	for (enum stack_end end = STACK_WHOLE + 1; end < STACK_ENDS; end++)
		count += profile_stacks_ending(profile, end);
	return count;
}

struct trace_losses profile_losses(const struct profile *profile)
{
	struct trace_losses losses = {};
	vec_for(trace, &profile->traces)
		losses_add(&losses, &trace->losses);
	return losses;
}

bool trace_is_complete(const struct profile_trace *trace)
{
	const struct trace_state *state = trace->state;
	return state->ending && !state->ending->input_cut && !state->damaged_segments &&
	       !state->skipped_bytes;
}

bool profile_is_complete(const struct profile *profile)
{
	vec_for(trace, &profile->traces) {
		if (!trace_is_complete(trace))
			return false;
	}
	return true;
}

// 3 for its name, 2 for what was typed, 1 for either without its terms and modifiers.
static int event_likeness(const struct trace_event *event, const char *name)
{
	size_t length = strlen(name);
	const char *spellings[] = {event->name, event->requested};
	int best = 0;
	for (int i = 0; i < 2; i++) {
		if (!starts_with(spellings[i], name))
			continue;
		char next = spellings[i][length];
		best = MAX(best, !next ? 3 - i : next == ':' || next == '/');
	}
	return best;
}

struct error *profile_find_event(const struct profile *profile, const char *name, uint32_t *ret)
{
	int best = 0;
	bool tied = false;
	AUTO_BUFFER names = {};
	for (uint32_t id = 0; id < profile->events.len; id++) {
		const struct trace_event *event = &profile->events.items[id].about;
		buffer_add_text(&names, id ? ", " : "");
		text_add_printable(&names, event->name);
		int likeness = event_likeness(event, name);
		tied = likeness == best || (tied && likeness < best);
		if (likeness > best) {
			best = likeness;
			*ret = id;
		}
	}
	if (best == 3 || (best && !tied))
		return NULL;
	return error_hint(error_new("%s event in the trace matches '%s'",
				    best ? "more than one" : "no", name),
			  "its events are %s", buffer_string(&names));
}

bool profile_has_flag(const struct profile *profile, enum event_flag flag)
{
	vec_for(event, &profile->events) {
		if (event->selected && event->about.flags & flag)
			return true;
	}
	return false;
}
