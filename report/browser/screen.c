#include "report/browser/screen.h"

#include "base/text.h"
#include "report/browser/tenancy.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <wchar.h>

#define NCURSES_WIDECHAR 1
#include <ncursesw/curses.h>
#include <ncursesw/term.h>

// Not stdin, which may be the trace.
#define KEYBOARD "/dev/tty"
#define ESCAPE_WAIT_MS 50
#define AWAY_WAIT_MS 100
#define REPLACEMENT_CHARACTER 0xfffd
#define DEFAULT_COLOR (-1)

struct display {
	FILE *keyboard;
	SCREEN *terminal;
};

static const struct {
	short ink, paper;
	attr_t colored, plain;
} styles[STYLES] = {
	[STYLE_PLAIN] = {DEFAULT_COLOR, DEFAULT_COLOR, 0, 0},
	[STYLE_BOLD] = {DEFAULT_COLOR, DEFAULT_COLOR, A_BOLD, A_BOLD},
	[STYLE_FAINT] = {DEFAULT_COLOR, DEFAULT_COLOR, A_DIM, A_DIM},
	[STYLE_BAR] = {DEFAULT_COLOR, DEFAULT_COLOR, A_REVERSE, A_REVERSE},
	[STYLE_HOT] = {COLOR_RED, DEFAULT_COLOR, 0, A_BOLD},
	[STYLE_WARM] = {COLOR_GREEN, DEFAULT_COLOR, 0, 0},
	[STYLE_NOTE] = {COLOR_YELLOW, DEFAULT_COLOR, 0, A_BOLD},
	[STYLE_USER] = {COLOR_BLACK, COLOR_YELLOW, 0, 0},
	[STYLE_KERNEL] = {COLOR_BLACK, COLOR_RED, 0, 0},
	[STYLE_JIT] = {COLOR_BLACK, COLOR_GREEN, 0, 0},
	[STYLE_INLINED] = {COLOR_BLACK, COLOR_CYAN, 0, 0},
	[STYLE_WAITING] = {COLOR_WHITE, COLOR_BLUE, 0, 0},
	[STYLE_MATCH] = {COLOR_WHITE, COLOR_MAGENTA, A_BOLD, A_BOLD | A_UNDERLINE},
};

static bool is_utf8;

// By its name alone: a container often lacks the locale that its terminal is in.
static bool locale_is_utf8(void)
{
	static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
	for (size_t i = 0; i < ARRAY_LEN(variables); i++) {
		const char *name = getenv(variables[i]);
		if (name && *name)
			return strcasestr(name, "UTF-8") || strcasestr(name, "UTF8");
	}
	return false;
}

bool screen_is_utf8(void)
{
	return is_utf8;
}

bool screen_is_possible(void)
{
	FILE *file = isatty(STDOUT_FILENO) ? fopen(KEYBOARD, "re") : NULL;
	if (!file)
		return false;
	fclose(file);
	// Exported, these would hide every resize.
	unsetenv("LINES");
	unsetenv("COLUMNS");
	int found;
	if (setupterm(NULL, STDOUT_FILENO, &found) != OK)
		return false;
	bool addressable = cursor_address;
	del_curterm(cur_term);
	return addressable;
}

struct error *display_open(bool color, struct display **ret)
{
	AUTO(display) *display = NEW(struct display);
	if (!(display->keyboard = fopen(KEYBOARD, "re")))
		return error_os(errno, "cannot read keys from " KEYBOARD);
	tenancy_prepare();
	if (!(display->terminal = newterm(NULL, stdout, display->keyboard)))
		return error_hint(error_new("cannot draw on this terminal"), "use --stdio");
	cbreak();
	noecho();
	tenancy_begin();
	is_utf8 = locale_is_utf8();
	keypad(stdscr, true);
	set_escdelay(ESCAPE_WAIT_MS);
	curs_set(0);
	if (color && has_colors() && start_color() == OK) {
		use_default_colors();
		for (int style = 1; style < STYLES; style++)
			init_pair((short)style, styles[style].ink, styles[style].paper);
	}
	*ret = TAKE(display);
	return NULL;
}

void display_free(struct display *display)
{
	if (display->terminal) {
		if (tenancy_holds())
			endwin();
		delscreen(display->terminal);
	}
	if (display->keyboard) {
		tenancy_end();
		fclose(display->keyboard);
	}
	free(display);
}

size_t screen_width(void)
{
	return (size_t)COLS;
}

size_t screen_height(void)
{
	return (size_t)LINES;
}

void screen_erase(void)
{
	erase();
}

void screen_put(size_t y, size_t x, size_t width, enum style style, const char *text)
{
	if (y >= screen_height() || x >= screen_width())
		return;
	width = MIN(width, screen_width() - x);
	attr_set(COLORS ? styles[style].colored : styles[style].plain, COLORS ? (short)style : 0,
		 NULL);
	move((int)y, (int)x);
	while (*text && width) {
		uint32_t character = REPLACEMENT_CHARACTER;
		text += utf8_decode(text, &character) ?: 1;
		wchar_t shown = wcwidth((wchar_t)character) < 0 ? REPLACEMENT_CHARACTER
								: (wchar_t)character;
		size_t taken = (size_t)wcwidth(shown);
		if (taken > width)
			break;
		if (is_utf8 || shown < 0x80)
			addnwstr(&shown, 1);
		else if (taken)
			addnstr("??", (int)taken);
		width -= taken;
	}
	while (width--)
		addch(' ');
}

void screen_show(void)
{
	sigset_t stops, before;
	sigemptyset(&stops);
	sigaddset(&stops, SIGTSTP);
	pthread_sigmask(SIG_BLOCK, &stops, &before);
	enum tenure tenure = tenancy_claim();
	if (tenure == TENURE_REGAINED) {
		clearok(curscr, true);
		// A resize meanwhile was told only to the job in the foreground.
		raise(SIGWINCH);
	}
	if (tenure != TENURE_AWAY)
		refresh();
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int screen_key(int wait_ms)
{
	static const struct {
		wint_t code;
		enum press press;
	} names[] = {
		{KEY_UP, PRESS_UP},	  {KEY_DOWN, PRESS_DOWN},     {KEY_LEFT, PRESS_LEFT},
		{KEY_RIGHT, PRESS_RIGHT}, {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
		{KEY_HOME, PRESS_HOME},	  {KEY_END, PRESS_END},	      {KEY_BACKSPACE, PRESS_ERASE},
		{KEY_ENTER, PRESS_ENTER}, {KEY_RESIZE, PRESS_RESIZE},
	};
	timeout(wait_ms);
	wint_t code = 0;
	int kind = ERR;
	if (tenancy_holds())
		kind = get_wch(&code);
	else
		poll(NULL, 0, AWAY_WAIT_MS);
	if (kind == ERR)
		return isatty(STDOUT_FILENO) ? PRESS_NOTHING : PRESS_HANGUP;
	if (kind == OK && code == ('L' & 0x1f))
		clearok(curscr, true);
	if (kind == OK)
		return code == '\b' || code == 0x7f ? PRESS_ERASE : (int)code;
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		if (names[i].code == code)
			return (int)names[i].press;
	}
	return PRESS_NOTHING;
}
