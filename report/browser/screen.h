// The terminal as a grid of cells and a source of keys. Only this part knows curses.
#pragma once
#include "base/error.h"

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_FAINT,
	STYLE_BAR, // The title and the selection.
	STYLE_HOT,
	STYLE_WARM,
	STYLE_NOTE,
	// Boxes of the flame view.
	STYLE_USER,
	STYLE_KERNEL,
	STYLE_JIT,
	STYLE_INLINED,
	STYLE_WAITING,
	STYLE_MATCH,
	STYLES
};

// Any other key is its character.
enum press {
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 27,
	PRESS_NOTHING = 0x110000,
	PRESS_RESIZE,
	PRESS_HANGUP,
	PRESS_UP,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_ERASE,
};

// Whether stdout is a terminal that can be drawn on, and keys can be read.
bool screen_is_possible(void);

// There is one at a time. A signal that ends or stops the process restores the terminal too.
struct display;
MUST_USE struct error *display_open(bool color, struct display **ret);
void display_free(struct display *display);
DEFINE_AUTO(display)

size_t screen_width(void);
size_t screen_height(void);
// If not, screen_put() shows a question mark for what is not ASCII.
bool screen_is_utf8(void);
void screen_erase(void);
// Fills `width` cells, as far as the screen goes, with printable text and then blanks.
void screen_put(size_t y, size_t x, size_t width, enum style style, const char *text);
void screen_show(void);

// PRESS_NOTHING once the time is up, or after a signal.
int screen_key(int wait_ms);
