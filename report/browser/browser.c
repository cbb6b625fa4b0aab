// The frame around the views, and the loop that hands them keys.
#include "report/browser/state.h"

#include <inttypes.h>
#include <limits.h>
#include <wchar.h>
#include <wctype.h>

#define LIVE_WAIT_MS 100
// Without a limit, curses would wait on through the signals that ask for a new screen.
#define IDLE_WAIT_MS 1000
// On fewer lines there is room for the view alone.
#define LEAST_FRAMED_HEIGHT 4
#define LONGEST_TYPED 200

bool browser_is_possible(void)
{
	return screen_is_possible();
}

static void draw_title(struct browser *browser)
{
	const struct profile_event *event = &browser->scene->profile.events.items[browser->event];
	const struct zoom *zoom = &browser->zoom;
	size_t most = MAX(screen_width() / 4, 12);
	AUTO_BUFFER text = {};
	buffer_printf(&text, " %" PRIu64 " sample%s of ", event->total.samples,
		      event->total.samples == 1 ? "" : "s");
	output_name(&text, event->about.name, most);
	if (event->total.period != event->unfiltered.period)
		buffer_printf(&text, " (%.2f%%)",
			      percent_of(event->total.period, event->unfiltered.period));
	if (zoom->comm) {
		buffer_printf(&text, " | %s ", sort_key_name(zoom->task_key));
		cell_print(&text,
			   (struct cell){zoom->task_key != SORT_COMM, zoom->task, zoom->comm, 0},
			   most);
	}
	if (zoom->file) {
		buffer_add_text(&text, " | file ");
		output_name(&text, zoom->file, most);
	}
	buffer_add_text(&text, browser->paused ? " | paused | " : " | ");
	vec_for(trace, &browser->profile->traces) {
		buffer_add_text(&text, trace == browser->profile->traces.items ? "" : ", ");
		text_add_printable(&text,
				   browser->source->news ? browser->news.status : trace->name);
	}
	screen_put(0, 0, ANY_WIDTH, STYLE_BAR, buffer_string(&text));
}

struct note_digest {
	size_t count;
	struct buffer first;
};

static void digest_note(void *context, const char *line)
{
	struct note_digest *digest = context;
	if (!digest->count++)
		text_add_printable(&digest->first, line);
}

// Losses and cut stacks come first, so that they show on any width. False if there are no notes.
static bool draw_notes(struct browser *browser, size_t y)
{
	const struct profile *profile = browser->profile;
	struct note_digest digest = {};
	browser_say_notes(browser, &(struct notices){digest_note, &digest});
	AUTO_BUFFER first = digest.first, text = {};
	if (!digest.count)
		return false;
	uint64_t lost = profile_losses(profile).samples, cut = profile_truncated(profile);
	buffer_add_char(&text, ' ');
	if (lost)
		buffer_printf(&text, "%" PRIu64 " lost | ", lost);
	if (cut)
		buffer_printf(&text, "%.2f%% truncated | ",
			      percent_of(cut, cut + profile_stacks_ending(profile, STACK_WHOLE)));
	buffer_printf(&text, "w: %zu note%s | %s", digest.count, digest.count == 1 ? "" : "s",
		      buffer_string(&first));
	screen_put(y, 0, ANY_WIDTH, STYLE_NOTE, buffer_string(&text));
	return true;
}

static void add_matches(struct browser *browser, struct buffer *text)
{
	const struct row_list *listing = &browser->listing;
	uint64_t whole = browser_histogram(browser)->whole;
	if (browser->flames)
		buffer_printf(text, "  (on %.2f%% of stacks)",
			      percent_of(browser->icicle.matched_period, whole));
	else
		buffer_printf(text, "  (%zu row%s, %.2f%%)", listing->row_count,
			      listing->row_count == 1 ? "" : "s",
			      percent_of(listing->period, whole));
}

static void add_keys(const struct browser *browser, struct buffer *text)
{
	if (browser->page.kind == PAGE_CODE)
		buffer_add_text(text,
				"? keys  H hottest  Tab next  Enter follow  / search  q back");
	else if (browser->page.kind == PAGE_EVENTS || browser->page.kind == PAGE_SORTS)
		buffer_add_text(text, "Enter choose  q back");
	else if (browser->page.kind)
		buffer_add_text(text, "q back");
	else if (browser->flames)
		buffer_add_text(
			text,
			"? keys  arrows select  Enter widen  a annotate  / search  f histogram  q quit");
	else
		buffer_printf(
			text,
			"? keys  Enter %s  a annotate  f flames  / search  t d zoom  s sort  q quit",
			rows_direction(&browser->options));
}

// One that is wider than the screen takes more lines, as its advice comes last.
static void draw_message(struct browser *browser)
{
	CLEANUP(sheet_free) struct sheet lines = {};
	add_wrapped(&lines, "", buffer_string(&browser->message));
	size_t count = MIN(lines.len, MAX(screen_height() / 4, 1));
	for (size_t i = 0; i < count; i++)
		screen_put(screen_height() - count + i, 0, ANY_WIDTH, STYLE_NOTE,
			   sheet_text(&lines, i));
}

static void draw_footer(struct browser *browser)
{
	AUTO_BUFFER text = {};
	bool searched = browser->search.len && !browser->page.kind;
	if (browser->prompt) {
		buffer_add_text(&text, browser->prompt == PROMPT_SORT ? "Sort by: " : "Search: ");
		text_add_printable(&text, buffer_string(&browser->typed));
		buffer_add_char(&text, '_');
		if (searched && browser->prompt == PROMPT_SEARCH)
			add_matches(browser, &text);
	} else if (browser->message.len) {
		draw_message(browser);
		return;
	} else if (searched) {
		buffer_add_char(&text, '/');
		text_add_printable(&text, buffer_string(&browser->search));
		add_matches(browser, &text);
		buffer_add_text(&text, "  Esc clears it");
	} else {
		add_keys(browser, &text);
	}
	screen_put(screen_height() - 1, 0, ANY_WIDTH,
		   browser->message.len ? STYLE_NOTE : STYLE_BOLD, buffer_string(&text));
}

static void draw(struct browser *browser)
{
	struct area *area = &browser->area;
	*area = (struct area){0, screen_height(), screen_width()};
	bool framed = area->height >= LEAST_FRAMED_HEIGHT;
	screen_erase();
	if (framed) {
		draw_title(browser);
		area->top = draw_notes(browser, 1) ? 2 : 1;
		area->height -= area->top + 1;
	}
	if (browser->page.kind)
		page_draw(browser);
	else if (browser->flames)
		icicle_draw(browser);
	else
		rows_draw(browser);
	if (framed || browser->prompt)
		draw_footer(browser);
	screen_show();
}

static void set_search(struct browser *browser, const char *text)
{
	struct buffer *search = browser->page.kind ? &browser->code_search : &browser->search;
	search->len = 0;
	buffer_add_text(search, text);
	if (browser->page.kind)
		page_search(browser, 0);
	else
		browser_rebuild_views(browser);
}

static void prompt_key(struct browser *browser, int key)
{
	struct buffer *typed = &browser->typed;
	enum prompt prompt = browser->prompt;
	if (key == PRESS_ENTER || key == PRESS_ESCAPE)
		browser->prompt = PROMPT_NONE;
	if (key == PRESS_ESCAPE) {
		typed->len = 0;
	} else if (key == PRESS_ERASE) {
		while (typed->len && (typed->items[--typed->len] & 0xc0) == 0x80)
			continue;
	} else if (key < PRESS_NOTHING && iswprint((wint_t)key) && typed->len < LONGEST_TYPED) {
		char bytes[MB_LEN_MAX];
		buffer_add(typed, bytes, wcrtomb(bytes, (wchar_t)key, &(mbstate_t){}));
	}
	if (prompt == PROMPT_SEARCH)
		set_search(browser, buffer_string(typed));
	else if (key == PRESS_ENTER && typed->len)
		browser_sort(browser, buffer_string(typed));
}

static void open_prompt(struct browser *browser, enum prompt prompt)
{
	browser->prompt = prompt;
	browser->typed.len = 0;
}

static void show_next_event(struct browser *browser)
{
	uint32_t event = browser->event;
	do
		event = (event + 1) % (uint32_t)browser->profile->events.len;
	while (!browser->profile->events.items[event].selected);
	browser_show_event(browser, event);
}

static void go_back(struct browser *browser)
{
	if (browser->search.len)
		set_search(browser, "");
	else if (browser->flames)
		browser->flames = false;
	else
		browser_zoom_out(browser);
}

static void option_key(struct browser *browser, int key)
{
	struct report_options options = browser->options;
	switch (key) {
	case 'c':
		options.children = !options.children;
		options.graph.order_chosen = false;
		if (options.children)
			browser_need_stacks(browser, options);
		else
			browser_change(browser, options, 0);
		break;
	case 'i':
		options.graph.order =
			options.graph.order == ORDER_CALLEE ? ORDER_CALLER : ORDER_CALLEE;
		options.graph.order_chosen = true;
		browser_change(browser, options, 0);
		break;
	case 'n':
		options.order.show_samples = !options.order.show_samples;
		browser_change(browser, options, 0);
		break;
	case 'f':
		browser->flames = !browser->flames && browser_need_stacks(browser, options);
		break;
	default:
		break;
	}
}

static void view_key(struct browser *browser, int key)
{
	if (key == 't' && browser->zoom.comm)
		browser_zoom_thread(browser, NULL);
	else if (key == 'd' && browser->zoom.file)
		browser_zoom_file(browser, NO_ID);
	else if (browser->flames ? icicle_key(browser, key) : rows_key(browser, key))
		return;
	else if (key == PRESS_ESCAPE || key == PRESS_ERASE || key == PRESS_LEFT)
		go_back(browser);
	else if (key == 'e' || key == 's')
		page_open(browser, key == 'e' ? PAGE_EVENTS : PAGE_SORTS);
	else if (key == 'S')
		open_prompt(browser, PROMPT_SORT);
	else if (key == '\t')
		show_next_event(browser);
	else if (key == 'q')
		browser->done = true;
	else
		option_key(browser, key);
}

static void take_key(struct browser *browser, int key)
{
	enum page_kind page = browser->page.kind;
	browser->message.len = 0;
	if (browser->prompt) {
		prompt_key(browser, key);
		return;
	}
	key = key == 'j' ? PRESS_DOWN : key == 'k' ? PRESS_UP : key;
	if (key == '?' || key == 'h' || key == 'w')
		page_open(browser, key == 'w' ? PAGE_NOTES : PAGE_HELP);
	else if (key == '/' && (!page || page == PAGE_CODE))
		open_prompt(browser, PROMPT_SEARCH);
	else if (key == 'p' && browser->source->news)
		browser->paused = !browser->paused;
	else if (page)
		page_key(browser, key);
	else
		view_key(browser, key);
}

static void take_news(struct browser *browser)
{
	browser->news = browser->source->news(browser->source->context);
	browser->done |= browser->news.quit;
	// A page does not change, and neither should the count above it.
	if (browser->news.fresh && !browser->done && !browser->paused && !browser->page.kind)
		browser_advance(browser);
}

static void interact(struct browser *browser)
{
	bool live = browser->source->news;
	while (!browser->done) {
		if (live)
			take_news(browser);
		draw(browser);
		int key = screen_key(live ? LIVE_WAIT_MS : IDLE_WAIT_MS);
		if (key == PRESS_HANGUP)
			return;
		enum page_kind page = browser->page.kind;
		if (key == PRESS_RESIZE && (page == PAGE_NOTES || page == PAGE_NAMES))
			page_open(browser, page);
		if (key != PRESS_NOTHING && key != PRESS_RESIZE)
			take_key(browser, key);
	}
}

static void browser_free(struct browser *browser)
{
	page_free(&browser->page);
	page_free(&browser->covered);
	icicle_forget(&browser->icicle);
	rows_free(&browser->listing);
	if (browser->scene)
		scene_free(browser->scene);
	profile_free(browser->profile);
	free(browser->zoom.comm);
	free(browser->zoom.file);
	buffer_free(&browser->typed);
	buffer_free(&browser->search);
	buffer_free(&browser->code_search);
	buffer_free(&browser->message);
	buffer_free(&browser->names);
}

struct error *browser_run(struct profile *profile, const struct report_options *options,
			  const struct browser_source *source)
{
	CLEANUP(browser_free)
	struct browser browser = {.source = source,
				  .profile = profile,
				  .needs = report_needs(options),
				  .options = *options,
				  .event = profile_main_event(profile)};
	profile->search.notices = bulletin_notices(source->bulletin);
	TRY(scene_new(profile, &browser.zoom, options, &browser.scene));
	rows_build(&browser);
	AUTO(display) *display = NULL;
	TRY(display_open(options->color, &display));
	interact(&browser);
	return NULL;
}
