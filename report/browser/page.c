// What lies over the views: annotated code, the help, the notes and the menus.
#include "report/browser/state.h"
#include "report/notes.h"

#include <inttypes.h>

#define SHIFT_STEP 16

static const char *const help[] = {
	"Everywhere",
	"  Up Down j k, PgUp PgDn, Home End   move",
	"  /  search                 Esc  back: out of a page, a search or a zoom",
	"  w  notes and warnings     ?    these keys",
	"  q  close a page, or quit  p    pause and resume prec top",
	"Histogram",
	"  Enter  unfold or fold     +    unfold all below      Left  fold",
	"  c  totals with callees    i    unfold the other way  n     sample counts",
	"  t  zoom into the thread   d    zoom into the file; the same key goes back",
	"  e  choose the event       Tab  the next event",
	"  s  choose the sort keys   S    type them",
	"  a  annotate               f    the flame view        v     whole names",
	"Flame view",
	"  arrows  select            Enter  widen the selection  a d e v  as above",
	"Annotation",
	"  H  the hottest line       Tab  the next line with samples",
	"  Enter  from a line to its instructions, or along a jump; Backspace returns",
	"  n  the next match         Left Right  scroll sideways",
};

static const struct {
	const char *keys, *meaning;
	enum event_flag needs;
} sorts[] = {
	{DEFAULT_SORT, "functions, by the thread's name", 0},
	{"sym", "functions", 0},
	{"sym,srcline", "source lines", 0},
	{"srcfile", "source files", 0},
	{"inline", "innermost functions, inlined or not", 0},
	{"dso", "programs and libraries", 0},
	{"pid", "processes", 0},
	{"tid", "threads", 0},
	{"cpu", "CPUs", 0},
	{"trace", "a tracepoint's fields", EVENT_TEXT},
	{DEFAULT_BRANCH_SORT, "branches", EVENT_BRANCHES},
};

void page_free(struct page *page)
{
	sheet_free(&page->sheet);
	vec_free(&page->trail);
	*page = (struct page){};
}

static void add_row(struct sheet *sheet, enum sheet_kind kind, uint32_t link, const char *text)
{
	vec_push(sheet, (struct sheet_row){kind, sheet->text.len, 0, link});
	text_add_printable(&sheet->text, text);
	buffer_add_char(&sheet->text, '\0');
}

// The bytes that fit, up to a blank if there is one in their second half. At least one character.
static size_t fitting_length(const char *text, size_t width)
{
	size_t length = 0, blank = 0;
	for (size_t taken = 0, size; text[length]; length += size) {
		size = utf8_decode(text + length, &(uint32_t){0}) ?: 1;
		blank = text[length] == ' ' && taken > width / 2 ? length : blank;
		taken += output_width(text + length, size);
		if (taken > width && length)
			return blank ?: length;
	}
	return length;
}

void add_wrapped(struct sheet *sheet, const char *lead, const char *text)
{
	size_t indent = strlen(lead), width = screen_width() - MIN(screen_width(), indent + 1);
	for (size_t length; *text; text += length + (text[length] == ' '), lead = "") {
		length = fitting_length(text, width);
		AUTO_FREE char *line = str_printf("%*s%.*s", (int)indent, lead, (int)length, text);
		add_row(sheet, SHEET_PLAIN, NO_ID, line);
	}
}

static void add_note(void *sheet, const char *note)
{
	AUTO_BUFFER printable = {};
	text_add_printable(&printable, note);
	add_wrapped(sheet, "- ", buffer_string(&printable));
}

static void fill_names(struct browser *browser)
{
	AUTO_FREE char *copy = str_copy(buffer_string(&browser->names));
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
		add_wrapped(&browser->page.sheet, "- ", line);
}

static void fill_notes(struct browser *browser)
{
	struct notices to = {add_note, &browser->page.sheet};
	browser_say_notes(browser, &to);
	profile_say_hints(browser->profile, browser->needs & NEED_LINES, &to);
	if (!browser->page.sheet.len)
		add_row(&browser->page.sheet, SHEET_PLAIN, NO_ID, "There are no notes.");
}

static void fill_events(struct browser *browser)
{
	struct page *page = &browser->page;
	for (uint32_t id = 0; id < browser->profile->events.len; id++) {
		const struct profile_event *event = &browser->scene->profile.events.items[id];
		if (!event->selected)
			continue;
		if (id == browser->event)
			page->position.at = page->sheet.len;
		AUTO_FREE char *text = str_printf("%10" PRIu64 " samples  %s", event->total.samples,
						  event->about.name);
		add_row(&page->sheet, SHEET_PLAIN, id, text);
	}
}

static void fill_sorts(struct browser *browser)
{
	for (uint32_t i = 0; i < ARRAY_LEN(sorts); i++) {
		AUTO_FREE char *text = str_printf(" %-14s  %s", sorts[i].keys, sorts[i].meaning);
		if (!sorts[i].needs || profile_has_flag(browser->profile, sorts[i].needs))
			add_row(&browser->page.sheet, SHEET_PLAIN, i, text);
	}
}

void page_open(struct browser *browser, enum page_kind kind)
{
	if (browser->page.kind == PAGE_CODE)
		browser->covered = TAKE_AS(browser->page, (struct page){});
	page_free(&browser->page);
	browser->page.kind = kind;
	for (size_t i = 0; kind == PAGE_HELP && i < ARRAY_LEN(help); i++)
		add_row(&browser->page.sheet, *help[i] == ' ' ? SHEET_PLAIN : SHEET_HEADING, NO_ID,
			help[i]);
	if (kind == PAGE_NOTES)
		fill_notes(browser);
	if (kind == PAGE_NAMES)
		fill_names(browser);
	if (kind == PAGE_EVENTS)
		fill_events(browser);
	if (kind == PAGE_SORTS)
		fill_sorts(browser);
}

static void close_page(struct browser *browser)
{
	page_free(&browser->page);
	browser->page = TAKE_AS(browser->covered, (struct page){});
}

// Unless it is in view already, the row comes to the middle.
static void jump(struct browser *browser, size_t row)
{
	struct position *position = &browser->page.position;
	position->at = row;
	if (row < position->first || row >= position->first + browser->area.height)
		position->first = row - MIN(row, browser->area.height / 2);
}

// A source line if there is one with samples, else an instruction.
static size_t hottest_row(const struct sheet *sheet)
{
	size_t best = 0;
	for (int pass = 0; pass < 2 && !best; pass++) {
		double most = 0;
		for (size_t i = 0; i < sheet->len; i++) {
			const struct sheet_row *row = &sheet->items[i];
			if (row->kind == (pass ? SHEET_INSTRUCTION : SHEET_LINE) &&
			    row->percent > most) {
				most = row->percent;
				best = i;
			}
		}
	}
	return best;
}

void page_open_code(struct browser *browser, struct sheet sheet)
{
	browser->page = (struct page){.kind = PAGE_CODE, .sheet = sheet};
	jump(browser, hottest_row(&sheet));
	// The jump may leave them out of sight.
	for (size_t i = 0; i < sheet.len && !browser->message.len; i++) {
		if (sheet.items[i].kind == SHEET_NOTE && i < browser->page.position.first)
			browser_say(browser, "%s", sheet_text(&sheet, i));
	}
}

void page_search(struct browser *browser, size_t skip)
{
	const struct page *page = &browser->page;
	const char *search = buffer_string(&browser->code_search);
	for (size_t i = 0; *search && i < page->sheet.len; i++) {
		size_t row = (page->position.at + skip + i) % page->sheet.len;
		if (strcasestr(sheet_text(&page->sheet, row), search)) {
			jump(browser, row);
			return;
		}
	}
	if (*search)
		browser_say(browser, "no line has '%s'", search);
}

static void jump_to_next_sampled(struct browser *browser)
{
	const struct page *page = &browser->page;
	for (size_t i = 1; i < page->sheet.len; i++) {
		size_t at = (page->position.at + i) % page->sheet.len;
		const struct sheet_row *row = &page->sheet.items[at];
		if (row->percent > 0 &&
		    (row->kind == SHEET_LINE || row->kind == SHEET_INSTRUCTION)) {
			jump(browser, at);
			return;
		}
	}
}

static enum style row_style(const struct sheet_row *row)
{
	switch (row->kind) {
	case SHEET_HEADING:
		return STYLE_BOLD;
	case SHEET_NOTE:
		return STYLE_NOTE;
	case SHEET_ORIGIN:
		return STYLE_FAINT;
	default:
		return share_style(row->percent);
	}
}

static bool only_scrolls(const struct page *page)
{
	return page->kind == PAGE_HELP || page->kind == PAGE_NOTES || page->kind == PAGE_NAMES;
}

void page_draw(struct browser *browser)
{
	struct page *page = &browser->page;
	struct area area = browser->area;
	if (only_scrolls(page))
		page->position.first = page->position.at =
			MIN(page->position.at, page->sheet.len - MIN(page->sheet.len, area.height));
	position_reveal(&page->position, page->sheet.len, area.height);
	for (size_t y = 0; y < area.height && page->position.first + y < page->sheet.len; y++) {
		size_t row = page->position.first + y;
		const char *text = sheet_text(&page->sheet, row);
		for (size_t i = 0; i < page->shift && *text; i++)
			text += utf8_decode(text, &(uint32_t){0}) ?: 1;
		bool selected = row == page->position.at && !only_scrolls(page);
		enum style style = selected ? STYLE_BAR : row_style(&page->sheet.items[row]);
		screen_put(area.top + y, 0, 1, style, selected ? ">" : "");
		screen_put(area.top + y, 1, ANY_WIDTH, style, text);
	}
}

static void follow_link(struct browser *browser)
{
	struct page *page = &browser->page;
	enum page_kind kind = page->kind;
	uint32_t link = page->sheet.items[page->position.at].link;
	if (kind != PAGE_CODE) {
		close_page(browser);
	} else if (link != NO_ID) {
		vec_push(&page->trail, (uint32_t)page->position.at);
		jump(browser, link);
	}
	if (kind == PAGE_EVENTS)
		browser_show_event(browser, link);
	if (kind == PAGE_SORTS)
		browser_sort(browser, sorts[link].keys);
}

void page_key(struct browser *browser, int key)
{
	struct page *page = &browser->page;
	if (position_move(&page->position, key, page->sheet.len, browser->area.height))
		return;
	if (key == PRESS_ENTER)
		follow_link(browser);
	else if (key == PRESS_ERASE && page->trail.len)
		jump(browser, page->trail.items[--page->trail.len]);
	else if (key == PRESS_RIGHT)
		page->shift += SHIFT_STEP;
	else if (key == PRESS_LEFT && page->shift)
		page->shift -= SHIFT_STEP;
	else if (key == 'q' || key == PRESS_ESCAPE || key == PRESS_ERASE || key == PRESS_LEFT)
		close_page(browser);
	else if (page->kind == PAGE_CODE && key == 'H')
		jump(browser, hottest_row(&page->sheet));
	else if (page->kind == PAGE_CODE && key == '\t')
		jump_to_next_sampled(browser);
	else if (page->kind == PAGE_CODE && key == 'n')
		page_search(browser, 1);
}
