// What the parts of the browser share.
#pragma once
#include "report/annotate/sheet.h"
#include "report/browser/browser.h"
#include "report/browser/scene.h"
#include "report/browser/screen.h"

// The lines of the screen between the title and the footer.
struct area {
	size_t top, height, width;
};

// The selected line of a list, and the first that is shown.
struct position {
	size_t at, first;
};

// False if the key is not one that moves.
bool position_move(struct position *position, int key, size_t count, size_t page);
// Scrolls as little as shows the selected line.
void position_reveal(struct position *position, size_t count, size_t height);

// A line of the histogram: a row, or a function in its call graph.
struct entry {
	const struct row *row;
	uint64_t identity;
	struct weight weight;
	uint32_t place;
	uint32_t indent; // 0 for the row itself.
	bool foldable, open;
};

DEFINE_TABLE(identities, uint64_t, bool)

struct row_list {
	VEC(struct entry) entries;
	struct position position;
	uint64_t selected; // 0 until the user chooses, so that a live list shows its top.
	struct identities open;
	size_t key_widths[SORT_KEYS];
	bool key_varies[SORT_KEYS]; // Among the rows of the histogram.
	size_t row_count;
	uint64_t period; // The rows' own.
};

struct box {
	uint32_t node, depth;
	size_t x, width;
	double exact_x;
};

// The flame view, which hangs from its root.
struct icicle {
	struct call_tree *tree; // NULL until it is shown.
	uint64_t *identities;	// By node.
	bool *matches;
	uint64_t matched_period;
	uint64_t focus_identity, selected_identity;
	uint32_t focus, selected;
	VEC(struct box) boxes; // By depth, then from the left.
	struct position depth;
};

// Lines of text over the views.
enum page_kind {
	PAGE_NONE,
	PAGE_HELP,
	PAGE_NOTES,
	PAGE_NAMES,
	PAGE_EVENTS,
	PAGE_SORTS,
	PAGE_CODE,
};

struct page {
	enum page_kind kind;
	struct sheet sheet; // In a menu, a row's link is its choice.
	struct position position;
	size_t shift;	      // Characters scrolled off to the left.
	struct id_list trail; // The rows that links were followed from.
};

enum prompt {
	PROMPT_NONE,
	PROMPT_SEARCH,
	PROMPT_SORT,
};

struct browser {
	const struct browser_source *source;
	struct profile *profile;
	unsigned needs; // What it was loaded with.
	struct report_options options;
	struct zoom zoom;
	struct scene *scene;
	uint32_t event;

	struct row_list listing;
	struct icicle icicle;
	struct page page, covered; // The second is the code, while help or notes lie over it.
	struct area area;
	bool flames, paused, done;
	struct live_news news;

	enum prompt prompt;
	struct buffer typed, search, code_search;
	struct buffer message; // Printable; shown until the next key.
	struct buffer names;   // The lines of PAGE_NAMES, printable.
};

PRINTF_LIKE(2) void browser_say(struct browser *browser, const char *format, ...);
// Takes these options, loading what they need. False, with a message, if nothing has changed.
bool browser_change(struct browser *browser, struct report_options options, unsigned more_needs);
// The same for a view of stacks, which the trace may lack.
bool browser_need_stacks(struct browser *browser, struct report_options options);
void browser_sort(struct browser *browser, const char *keys);
void browser_show_event(struct browser *browser, uint32_t event);
void browser_annotate(struct browser *browser, uint32_t place);
// Shows a row's keys in full, or else a function's name and file.
void browser_show_names(struct browser *browser, const struct row *row, uint32_t place);
void browser_zoom_file(struct browser *browser, uint32_t place);
void browser_zoom_thread(struct browser *browser, const struct row *row);
// False if there was no zoom.
bool browser_zoom_out(struct browser *browser);
// After the scene, the event or the search has changed.
void browser_rebuild_views(struct browser *browser);
// Loads a live source's newest samples.
void browser_advance(struct browser *browser);
void browser_say_notes(const struct browser *browser, const struct notices *to);

static inline struct histogram *browser_histogram(const struct browser *browser)
{
	return report_histogram(browser->scene->report, browser->event);
}

static inline enum style share_style(double percent)
{
	return percent >= HOT_PERCENT	 ? STYLE_HOT
	       : percent >= WARM_PERCENT ? STYLE_WARM
					 : STYLE_PLAIN;
}

// Each draws into browser->area. The two views say whether a key was their own.
void rows_build(struct browser *browser);
void rows_draw(struct browser *browser);
// Sets the widths of the keys' columns from the entries.
void rows_measure(struct browser *browser);
bool rows_key(struct browser *browser, int key);
void rows_free(struct row_list *listing);
// What Enter unfolds, such as "callers".
const char *rows_direction(const struct report_options *options);

void icicle_draw(struct browser *browser);
bool icicle_key(struct browser *browser, int key);
// Frees what belongs to a scene, and keeps the selection.
void icicle_forget(struct icicle *icicle);

// Adds printable text after `lead`, broken to fit the screen.
void add_wrapped(struct sheet *sheet, const char *lead, const char *text);
void page_open(struct browser *browser, enum page_kind kind);
// Takes the sheet.
void page_open_code(struct browser *browser, struct sheet sheet);
void page_draw(struct browser *browser);
void page_key(struct browser *browser, int key);
// Selects the next line of code that matches, from the selected one plus `skip`.
void page_search(struct browser *browser, size_t skip);
void page_free(struct page *page);
