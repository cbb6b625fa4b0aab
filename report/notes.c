#include "report/notes.h"

#include <inttypes.h>
#include <stdio.h>

// A gap in coverage is worth a line from this share on, and a cause from this share of the gap.
#define NOTABLE_GAP 0.1
#define NOTABLE_CAUSE 0.2
// /proc gives CPU time in ticks.
#define NOTABLE_UNSEEN_NS (50 * NS_PER_MS)
#define MOST_CHANGED_FILES 5

// Notes on one trace name it only if there are several.
struct trace_notes {
	const struct profile *profile;
	const struct profile_trace *trace;
	const struct notices *to;
	const char *prefix;
};

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

struct short_text format_clock(uint64_t ns)
{
	struct short_text result;
	snprintf(result.text, sizeof(result.text), "%" PRIu64 ".%06" PRIu64, ns / NS_PER_S,
		 ns % NS_PER_S / NS_PER_US);
	return result;
}

static void say_state(const struct trace_notes *notes)
{
	const struct trace_state *state = notes->trace->state;
	const char *name = notes->trace->name;
	if (!state->ending)
		notice(notes->to,
		       "%s is incomplete: it is still being written, prec was killed, or the file was cut; every whole block is shown",
		       name);
	else if (state->ending->input_cut)
		notice(notes->to,
		       "%s is incomplete: the recording was cut short; all of it is shown", name);
	if (state->damaged_segments)
		notice(notes->to, "%s is damaged: skipped %s in %" PRIu64 " segment%s", name,
		       format_size(state->skipped_bytes).text, state->damaged_segments,
		       plural(state->damaged_segments));
	else if (state->skipped_bytes)
		notice(notes->to, "%s: skipped %s that hold no whole block", name,
		       format_size(state->skipped_bytes).text);
	if (state->wrapped)
		notice(notes->to,
		       "%s is a ring that has wrapped: it holds the last %s, from %s to %s", name,
		       format_duration(state->last_ns - state->first_ns).text,
		       format_clock(state->first_ns).text, format_clock(state->last_ns).text);
}

static void say_losses(const struct trace_notes *notes)
{
	const struct trace_losses *losses = &notes->trace->losses;
	if (losses->samples)
		notice(notes->to,
		       "%slost %" PRIu64 " sample%s; record with a larger -m or a lower -F",
		       notes->prefix, losses->samples, plural(losses->samples));
	if (losses->process_records)
		notice(notes->to,
		       "%slost %" PRIu64 " process record%s, so some samples may lack names",
		       notes->prefix, losses->process_records, plural(losses->process_records));
	if (losses->throttles)
		notice(notes->to,
		       "%sthe kernel throttled sampling %" PRIu64
		       " time%s, for %s in all; record with a lower -F",
		       notes->prefix, losses->throttles, plural(losses->throttles),
		       format_duration(losses->throttled_ns).text);
}

static double kernel_share(const struct trace_ending *ending)
{
	double time = (double)ending->user_ns + (double)ending->system_ns;
	return time > 0 ? (double)ending->system_ns / time : 0;
}

// The totals are always those of the whole recording, but the losses only those of what was read.
static bool is_partial(const struct trace_notes *notes)
{
	const struct trace_state *state = notes->trace->state;
	return notes->profile->time_limited || state->wrapped || state->damaged_segments;
}

// The share of the count that each cause may have taken.
static void add_causes(struct buffer *out, const struct trace_notes *notes,
		       const struct trace_event *event, double counted, double period, double gap)
{
	const struct profile_trace *trace = notes->trace;
	const struct trace_ending *ending = trace->state->ending;
	bool timed = event->flags & EVENT_NANOSECONDS;
	// A clock counts on in the kernel where it may not sample; other events do not.
	bool hidden = timed && event->flags & EVENT_USER_ONLY;
	double tasks = (double)ending->tasks_ended * period / 2 / counted;
	double lost = (double)trace->losses.samples * period / counted;
	double throttled = timed ? (double)trace->losses.throttled_ns / counted
				 : (trace->losses.throttles ? gap : 0);
	double unexplained = is_partial(notes) ? 0 : gap - tasks - lost - throttled;
	double kernel = ending->user_ns || ending->system_ns ? kernel_share(ending) : unexplained;
	double user = ending->user_ns || ending->system_ns ? 1 - kernel : unexplained;
	const struct {
		double share;
		const char *text;
	} causes[] = {
		{hidden ? kernel : 0, "time in the kernel, which was not sampled"},
		{timed && event->flags & EVENT_KERNEL_ONLY ? user : 0,
		 "time in user mode, which was not sampled"},
		{tasks, "tasks that ended before their period did (a higher -F sees more of them)"},
		{lost, "lost samples"},
		{throttled, "throttling"},
	};
	for (size_t i = 0; i < ARRAY_LEN(causes); i++) {
		if (causes[i].share >= gap * NOTABLE_CAUSE)
			buffer_printf(out, "%s%s", out->len ? ", and " : "the rest is ",
				      causes[i].text);
	}
	if (!out->len)
		buffer_printf(out, "%s does not show why",
			      is_partial(notes) ? "this part of it" : "the trace");
}

static void say_gap(const struct trace_notes *notes, size_t position)
{
	const struct trace_event *event = &notes->trace->info->events[position];
	struct event_totals totals = notes->trace->state->ending->totals[position];
	bool timed = event->flags & EVENT_NANOSECONDS;
	double period = (double)event->period, counted = (double)totals.counted;
	if (timed && event->frequency)
		period = (double)NS_PER_S / (double)event->frequency;
	double missed = counted - (double)totals.sampled;
	// Any run ends with a few unfinished periods.
	if (period <= 0 || missed < counted * NOTABLE_GAP || missed < 4 * period)
		return;
	AUTO_BUFFER causes = {};
	add_causes(&causes, notes, event, counted, period, missed / counted);
	AUTO_FREE char *whole =
		timed ? str_printf("%s of CPU time", format_duration(totals.counted).text)
		      : str_printf("%" PRIu64 " events", totals.counted);
	notice(notes->to, "%ssamples of '%s' cover %.0f%% of the %s counted%s: %s", notes->prefix,
	       event->name, percent_of(totals.sampled, totals.counted), whole,
	       is_partial(notes) ? " in the whole recording" : "", buffer_string(&causes));
}

// By user time alone, as a task has no counters while the kernel takes it apart.
static void say_unseen_time(const struct trace_notes *notes)
{
	const struct trace_info *info = notes->trace->info;
	const struct trace_ending *ending = notes->trace->state->ending;
	if (!ending || is_partial(notes))
		return;
	bool known = false;
	uint64_t seen_ns = 0;
	for (size_t i = 0; i < info->event_count; i++) {
		struct event_totals totals = ending->totals[i];
		if (info->events[i].flags & EVENT_NANOSECONDS &&
		    (totals.counted || !totals.sampled)) {
			known = true;
			seen_ns = MAX(seen_ns, totals.counted);
		}
	}
	double unseen = (double)ending->user_ns - (double)seen_ns -
			(double)notes->trace->losses.throttled_ns;
	if (known && unseen >= NOTABLE_UNSEEN_NS && unseen >= (double)ending->user_ns * NOTABLE_GAP)
		notice(notes->to,
		       "%sthe counters saw only %s of the target's %s of CPU time: the rest was left out, as by -i, or was in a set-user-ID or unreadable program, which only -a can sample",
		       notes->prefix, format_duration(seen_ns).text,
		       format_duration(ending->user_ns + ending->system_ns).text);
}

static void say_events(const struct trace_notes *notes)
{
	const struct trace_info *info = notes->trace->info;
	const struct trace_ending *ending = notes->trace->state->ending;
	bool denied = false, hidden = false;
	for (size_t i = 0; i < info->event_count; i++) {
		const struct trace_event *event = &info->events[i];
		const struct profile_event *merged =
			&notes->profile->events.items[notes->trace->events[i]];
		if (!merged->selected)
			continue;
		if (event->flags & EVENT_STAND_IN)
			notice(notes->to,
			       "%s'%s' stands in for '%s', which the machine could not count",
			       notes->prefix, event->name, event->requested);
		if (merged->about.flags & EVENT_STACKS && !(event->flags & EVENT_STACKS))
			notice(notes->to,
			       "%s'%s' has no stacks here, so its samples count for no caller; record each trace with -g",
			       notes->prefix, event->name);
		denied |= (event->flags & EVENT_KERNEL_DENIED) != 0;
		if (!ending || event->flags & EVENT_FOLLOWER)
			continue;
		say_gap(notes, i);
		hidden |= event->flags & EVENT_USER_ONLY &&
			  !(event->flags & EVENT_NANOSECONDS && ending->totals[i].counted);
	}
	if (denied)
		notice(notes->to,
		       "%suser mode only: sampling the kernel takes root, CAP_PERFMON or kernel.perf_event_paranoid=1",
		       notes->prefix);
	if (hidden && kernel_share(ending) >= NOTABLE_GAP && ending->system_ns >= 10 * NS_PER_MS)
		notice(notes->to,
		       "%suser-mode samples cover %.0f%% of the CPU time: the rest is time in the kernel, which was not sampled",
		       notes->prefix, 100 - 100 * kernel_share(ending));
}

static void say_truncation(const struct profile *profile, const struct notices *to)
{
	static const char *const reasons[STACK_ENDS] = {
		[STACK_COPY_TOO_SMALL] =
			"deeper than the copy of the stack; --call-graph dwarf,65528 copies the most, and -fno-omit-frame-pointer reaches beyond it",
		[STACK_NO_RULE] =
			"in code with neither unwind tables nor frame pointers; build it with -fasynchronous-unwind-tables, or run Java with -XX:+PreserveFramePointer",
		[STACK_TOO_DEEP] =
			"at the limit on frames; raise max-stack, or kernel.perf_event_max_stack for --call-graph fp",
		[STACK_SHED] =
			"cut short while prec was behind; record with a larger -m or a lower -F",
		[STACK_CHAIN_BROKE] =
			"the kernel's chain of callers broke off; record with prec -g",
		[STACK_UNREADABLE] =
			"the callers are past an untouched page (build with -fno-omit-frame-pointer), on another stack (sigaltstack, Go before 1.21) or being replaced (exec, swapcontext, an exception)",
	};
	uint64_t all = profile_truncated(profile) + profile_stacks_ending(profile, STACK_WHOLE);
	for (enum stack_end end = STACK_WHOLE + 1; end < STACK_ENDS; end++) {
		uint64_t count = profile_stacks_ending(profile, end);
		if (count)
			notice(to, "%s%.2f%% of stacks (%" PRIu64 ") are truncated: %s",
			       count * 10000 < all ? "under " : "",
			       MAX(percent_of(count, all), 0.01), count, reasons[end]);
	}
}

static void say_changed_files(const struct profile *profile, const struct notices *to)
{
	size_t changed = 0;
	vec_for(file, &profile->files) {
		if (profile->resolved && file->sought && file->status == SOURCE_CHANGED &&
		    ++changed <= MOST_CHANGED_FILES)
			notice(to,
			       "%s has changed since the recording, so no lines or inlined frames are shown for it; put the one that ran, or its container's root, under --symfs",
			       file->path);
	}
	if (changed > MOST_CHANGED_FILES)
		notice(to, "%zu more files have changed", changed - MOST_CHANGED_FILES);
}

void profile_say_notes(const struct profile *profile, const struct notices *to)
{
	vec_for(trace, &profile->traces) {
		AUTO_FREE char *prefix = str_printf("%s: ", trace->name);
		struct trace_notes notes = {profile, trace, to,
					    profile->traces.len > 1 ? prefix : ""};
		if (!profile->live)
			say_state(&notes);
		say_losses(&notes);
		say_events(&notes);
		say_unseen_time(&notes);
	}
	vec_for(event, &profile->events) {
		if (event->selected && event->over_limit)
			notice(to, "nr=%" PRIu64 " leaves out %" PRIu64 " later sample%s of '%s'",
			       event->about.most_shown, event->over_limit,
			       plural(event->over_limit), event->about.name);
	}
	say_truncation(profile, to);
	say_changed_files(profile, to);
	// A live view stays up without samples, and an idle stretch is not the fault of its range.
	bool shown = profile_sample_count(profile) || (profile->live && !profile->time_unmatched);
	for (size_t i = 0; shown && i < profile->unmatched.len; i++)
		notice(to, "%s matches nothing", profile->unmatched.items[i]);
}

void profile_say_if_empty(const struct profile *profile, const struct notices *to)
{
	if (profile_sample_count(profile))
		return;
	uint64_t unfiltered = 0;
	vec_for(event, &profile->events)
		unfiltered += event->selected ? event->unfiltered.samples : 0;
	vec_for(filter, &profile->unmatched)
		notice(to, "%s matches nothing", *filter);
	if (unfiltered || profile->unmatched.len)
		notice(to, "no samples match the filters");
	vec_for(trace, &profile->traces) {
		const struct trace_state *state = trace->state;
		bool empty = !unfiltered && !profile->unmatched.len;
		if (empty && trace->losses.samples)
			notice(to, "%s has no samples, as all were lost", trace->name);
		else if (empty)
			notice(to,
			       "%s has no samples: the target was idle or too short, or the event did not occur; try a higher -F or a lower -c",
			       trace->name);
		else if (profile->time_unmatched && state->last_ns)
			notice(to, "%s runs from %s to %s; --time 0s,1s would be its first second",
			       trace->name, format_clock(state->first_ns).text,
			       format_clock(state->last_ns).text);
	}
}
