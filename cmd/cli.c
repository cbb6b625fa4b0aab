#include "cmd/cli.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/ioctl.h>

#define ERASE_LINE "\r\033[K"

static _Atomic bool status_shown;

static size_t width_of(int fd)
{
	struct winsize size;
	return ioctl(fd, TIOCGWINSZ, &size) || !size.ws_col ? SIZE_MAX : size.ws_col;
}

void cli_status(const char *format, ...)
{
	if (!cli_is_fancy(STDERR_FILENO))
		return;
	char line[80];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	// A line that wraps would leave lines behind.
	line[MIN(width_of(STDERR_FILENO), sizeof(line)) - 1] = '\0';
	if (*line || status_shown)
		fprintf(stderr, ERASE_LINE "%s", line);
	status_shown = *line;
}

// Messages quote untrusted names, so only their own line breaks get through.
static void print_lines(const char *lead, const char *text)
{
	AUTO_BUFFER out = {};
	if (atomic_exchange(&status_shown, false))
		buffer_add_text(&out, ERASE_LINE);
	AUTO_FREE char *copy = str_copy(text);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n")); lead = "      ") {
		buffer_add_text(&out, lead);
		text_add_printable(&out, line);
		buffer_add_char(&out, '\n');
	}
	fputs(buffer_string(&out), stderr);
}

int cli_fail(struct error *error, int status)
{
	print_lines("prec: ", error->message);
	if (error->hint)
		print_lines("hint: ", error->hint);
	error_free(error);
	return status;
}

void cli_say(const char *format, ...)
{
	char *line;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&line, format, arguments);
	va_end(arguments);
	print_lines("prec: ", mem_check(length < 0 ? NULL : line));
	free(line);
}

static void say_notice(void *context, const char *line)
{
	(void)context;
	cli_say("%s", line);
}

const struct notices cli_notices = {.say = say_notice};

bool cli_is_fancy(int fd)
{
	const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");
	return isatty(fd) && !(no_color && *no_color) && !(terminal && !strcmp(terminal, "dumb"));
}

size_t cli_terminal_width(void)
{
	return width_of(STDOUT_FILENO);
}

int cli_finish_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		return cli_fail(error_os(errno, "cannot write the output"), EXIT_FAILURE);
	return EXIT_SUCCESS;
}
