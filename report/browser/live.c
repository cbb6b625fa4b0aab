#include "report/browser/live.h"

#include "report/browser/browser.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>

#define DEFAULT_WINDOW_NS (10 * NS_PER_S)
// By then the recorder has written its first block.
#define FIRST_LOOK_NS (700 * NS_PER_MS)
#define WAIT_MS 50

static struct error *load(void *context, unsigned needs, bool advance, struct profile **ret)
{
	struct live_view *live = context;
	uint64_t began_ns = live->now_ns();
	if (advance)
		live->shown_until_ns = live->ended_ns ?: began_ns;
	// Profiles of changing sizes leave holes in the heap, which would add up over hours.
	malloc_trim(0);
	struct profile_options asked = live->reading;
	struct time_range *range = &asked.filter.time;
	if (!time_range_is_set(range))
		range->from = (struct time_bound){TIME_BEFORE_END, DEFAULT_WINDOW_NS};
	uint64_t from_ns, to_ns;
	time_range_resolve(range, live->started_ns, live->shown_until_ns, &from_ns, &to_ns);
	to_ns = MIN(to_ns, live->shown_until_ns);
	*range = (struct time_range){{TIME_CLOCK, from_ns}, {TIME_CLOCK, to_ns}};
	asked.needs = needs;
	struct error *error = profile_load(
		&(struct profile_input){.fd = live->trace_fd, .name = "the live trace"}, 1, &asked,
		ret);
	// Where loading is slow, it takes at most half of the time.
	if (advance)
		live->next_look_ns =
			began_ns + MAX(live->interval_ns, 2 * (live->now_ns() - began_ns));
	TRY(error);
	(*ret)->live = true;
	const struct trace_state *state = (*ret)->traces.items->state;
	live->to_ns = to_ns;
	live->from_ns = MIN(
		to_ns, MAX(MAX(from_ns, live->started_ns), state->wrapped ? state->first_ns : 0));
	return NULL;
}

static double seconds_in(const struct live_view *live, uint64_t ns)
{
	return (double)(ns - MIN(ns, live->started_ns)) / NS_PER_S;
}

static struct live_news news(void *context)
{
	struct live_view *live = context;
	uint64_t ended_ns = live->ended_ns, lost = live->lost;
	struct live_news result = {.quit = live->must_go,
				   .fresh = ended_ns ? live->shown_until_ns != ended_ns
						     : live->now_ns() >= live->next_look_ns};
	AUTO_BUFFER text = {};
	buffer_add_text(&text, ended_ns && !result.fresh ? "ended" : "live");
	double from = seconds_in(live, live->from_ns), to = seconds_in(live, live->to_ns);
	if (live->to_ns == live->shown_until_ns)
		buffer_printf(&text, ", last %.1f s", to - from);
	else
		buffer_printf(&text, ", %.1f to %.1f s", from, to);
	if (lost)
		buffer_printf(&text, ", %" PRIu64 " lost in all", lost);
	snprintf(result.status, sizeof(result.status), "%s", buffer_string(&text));
	return result;
}

struct error *live_view_browse(struct live_view *live)
{
	struct profile *profile = NULL;
	TRY(load(live, report_needs(&live->view), true, &profile));
	live->next_look_ns = MIN(live->next_look_ns, live->started_ns + FIRST_LOOK_NS);
	return browser_run(profile, &live->view,
			   &(struct browser_source){load, news, live, live->bulletin});
}

struct error *live_view_print(struct live_view *live, FILE *file)
{
	live->next_look_ns = live->started_ns + MAX(live->interval_ns, FIRST_LOOK_NS);
	while (live->shown_until_ns != live->ended_ns || !live->shown_until_ns) {
		if (!news(live).fresh) {
			poll(NULL, 0, WAIT_MS);
			continue;
		}
		AUTO(profile) *profile = NULL;
		TRY(load(live, report_needs(&live->view), true, &profile));
		AUTO(report) *report = NULL;
		TRY(report_new(profile, &live->view, &report));
		fprintf(file, "# After %.1f s: %s\n", seconds_in(live, live->shown_until_ns),
			news(live).status);
		report_print_text(report, file);
		if (fflush(file) || ferror(file))
			return errno == EPIPE ? NULL : error_os(errno, "cannot write the output");
	}
	return NULL;
}
