#include "tests/unwind/paths.h"

#include "base/text.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define TRUNCATED ";[truncated]"

// Here paths have a semicolon at both ends, so that only whole names match.
struct expectation {
	const char *path;
	bool seen;
};

typedef VEC(struct expectation) expectations;

static struct outcome export_folded(void)
{
	return shell_ok("$PREC export --format folded --no-inline");
}

const char *folded_stacks(void)
{
	return export_folded().out;
}

double percent_shed(const char *notes)
{
	const char *line = strstr(notes, "while prec was behind");
	while (line && line > notes && line[-1] != '\n')
		line--;
	return line ? strtod(line + strlen("prec: "), NULL) + 0.01 : 0;
}

static bool any_contains(const expectations *expected, const char *text)
{
	vec_for(one, expected) {
		if (strstr(one->path, text))
			return true;
	}
	return false;
}

// Runtimes decorate names, as in "main.in_leaf" or "void Calls.in_leaf(int)".
static void add_frame(struct buffer *path, const expectations *expected, const char *frame)
{
	while (*frame) {
		int length = (int)strspn(frame, WORD_CHARACTERS);
		AUTO_FREE char *name = str_printf(";%.*s;", length, frame);
		if (length && any_contains(expected, name)) {
			buffer_add_text(path, name + 1);
			return;
		}
		frame += MAX(length, 1);
	}
	if (!ends_with(buffer_string(path), ";*;"))
		buffer_add_text(path, "*;");
}

static char *simplify(const expectations *expected, const char *line)
{
	AUTO_FREE char *copy = str_copy_n(line, (size_t)(strrchr(line, ' ') - line));
	char *rest = copy;
	strsep(&rest, ";"); // The command.
	struct buffer path = {};
	buffer_add_char(&path, ';');
	for (const char *frame; (frame = strsep(&rest, ";"));) {
		if (!strcmp(frame, "[truncated]"))
			buffer_printf(&path, "%s;", frame);
		else
			add_frame(&path, expected, frame);
	}
	return buffer_string(&path);
}

static bool starts_a_path(expectations *expected, char *path)
{
	bool found = false;
	for (int pass = 0; pass < 2; pass++) {
		vec_for(one, expected) {
			found |= starts_with(one->path, path);
			one->seen |= !strcmp(one->path, path);
		}
		if (ends_with(path, ";*;"))
			path[strlen(path) - 2] = '\0';
	}
	return found;
}

void fail_unless_stalled(const char *failure, const char *notes)
{
	if (strstr(notes, "prec: lost "))
		cr_skip_test("the machine stalled: %s", notes);
	cr_assert_fail("%s\n%s", failure, notes);
}

// Fails on a wrong stack. Says what is missing, or gives NULL.
static char *find_shortfall(const char *folded, double percent, const char *const *paths)
{
	AUTO_FREE_VEC expectations expected = {};
	for (; *paths; paths++) {
		bool optional = **paths == '?';
		const char *path = until_test_end(str_printf(";%s;", *paths + optional));
		vec_push(&expected, (struct expectation){path, optional});
	}
	AUTO_FREE char *lines = str_copy(folded);
	AUTO_BUFFER unforeseen = {};
	double total = 0, truncated = 0;
	for (char *rest = lines, *line; (line = strsep(&rest, "\n")) && *line;) {
		double weight = strtod(strrchr(line, ' '), NULL);
		total += weight;
		AUTO_FREE char *path = simplify(&expected, line);
		bool is_truncated = starts_with(path, TRUNCATED);
		if (starts_a_path(&expected, path) && strcmp(path, TRUNCATED ";") != 0)
			continue;
		cr_assert(is_truncated && any_contains(&expected, path + strlen(TRUNCATED)),
			  "a wrong stack: %s\n%s", path, line);
		truncated += weight;
		buffer_printf(&unforeseen, "%s\n", line);
	}
	vec_for(one, &expected) {
		if (!one->seen)
			return str_printf("%.300s was never sampled in:\n%.3000s", one->path,
					  folded);
	}
	if (100 * truncated <= percent * total)
		return NULL;
	return str_printf("%.2f%% are truncated:\n%.3000s", 100 * truncated / total,
			  buffer_string(&unforeseen));
}

void check_paths(double percent, const char *const *paths)
{
	struct outcome exported = export_folded();
	char *shortfall = find_shortfall(exported.out, percent + percent_shed(exported.err), paths);
	if (shortfall)
		fail_unless_stalled(until_test_end(shortfall), exported.err);
}
