#include "cmd/input.h"

#include "base/file.h"
#include "cmd/input_replay.h"
#include "mmap/perfdata/container.h"
#include "report/notes.h"

#include <errno.h>
#include <fcntl.h>

#define FIRST_PROGRESS_NS (500 * NS_PER_MS)
#define NEXT_PROGRESS_NS (100 * NS_PER_MS)

void input_free(struct input *input)
{
	vec_for(trace, &input->held)
		close_guard(&trace->fd);
	vec_free(&input->held);
	vec_free(&input->paths);
	filter_free(&input->options.filter);
}

// The one place where an input is opened.
struct error *input_open(const char *path, struct profile_input *ret)
{
	bool piped = !strcmp(path, "-");
	if (piped && isatty(STDIN_FILENO))
		return error_hint(error_new("-i - reads a trace from stdin, which is a terminal"),
				  "pipe one in, as in: prec -o - -- COMMAND | prec report -i -");
	int fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
		       : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd >= 0) {
		*ret = (struct profile_input){.fd = fd, .name = piped ? "stdin" : path};
		return NULL;
	}
	struct error *error = error_os(errno, "cannot open %s", path);
	if (error->errnum == ENOENT && !strcmp(path, DEFAULT_TRACE))
		return error_hint(error,
				  "record first with 'prec -- COMMAND', or name a trace with -i");
	if (error->errnum == EACCES)
		return error_hint(error, "only the user who recorded a trace may read it");
	return error;
}

static void say_one_line(void *context, const char *line)
{
	(void)context;
	AUTO_BUFFER text = {};
	text_add_printable(&text, line);
	cli_say("%s", buffer_string(&text));
}

const struct notices input_notices = {.say = say_one_line};

void input_show_progress(void *due_ns, uint64_t done, uint64_t total)
{
	uint64_t *due = due_ns, now = clock_ns(CLOCK_MONOTONIC);
	if (!total || now < *due)
		return;
	if (*due)
		cli_status("prec: read %.0f%% of %s", percent_of(done, total),
			   format_size(total).text);
	*due = now + (*due ? NEXT_PROGRESS_NS : FIRST_PROGRESS_NS);
}

// Without `paths`, it reads the traces that are held.
static struct error *load(struct input *input, const char *const *paths, size_t count,
			  unsigned needs, struct profile **ret)
{
	struct profile_options asked = input->options;
	asked.needs |= needs;
	asked.search.notices = input->notices ?: &input_notices;
	asked.progress = input->notices ? NULL : input_show_progress;
	asked.progress_context = &(uint64_t){0};
	AUTO_FREE struct profile_input *traces = mem_alloc(count, sizeof(*traces));
	struct error *error = NULL;
	size_t opened = 0;
	while (paths && opened < count && !(error = input_open(paths[opened], &traces[opened])))
		opened++;
	while (error && opened)
		close(traces[--opened].fd);
	if (!error)
		error = paths ? convert_and_load(traces, count, &asked, ret)
			      : profile_load(input->held.items, count, &asked, ret);
	cli_status("%s", "");
	return error;
}

struct error *input_load_path(struct input *input, const char *path, unsigned needs,
			      struct profile **ret)
{
	return load(input, &path, 1, needs, ret);
}

const char *input_default(void)
{
	if (!access(DEFAULT_TRACE, F_OK) || access(PERF_TRACE, F_OK))
		return DEFAULT_TRACE;
	cli_say("reading " PERF_TRACE ", as there is no " DEFAULT_TRACE);
	return PERF_TRACE;
}

struct error *input_hold(struct input *input)
{
	if (!input->paths.len)
		vec_push(&input->paths, input_default());
	vec_for(path, &input->paths) {
		struct profile_input trace;
		TRY(input_open(*path, &trace));
		vec_push(&input->held, trace);
		TRY(convert_to_reread(&vec_last(&input->held), input->options.search.symfs));
	}
	return NULL;
}

struct error *input_load(struct input *input, unsigned needs, struct profile **ret)
{
	if (input->held.len)
		return load(input, NULL, input->held.len, needs, ret);
	if (!input->paths.len)
		vec_push(&input->paths, input_default());
	return load(input, input->paths.items, input->paths.len, needs, ret);
}

void input_say_notes(const struct profile *profile)
{
	profile_say_notes(profile, &input_notices);
	profile_say_if_empty(profile, &input_notices);
}

struct error *result_check_path(const char *path, const char *source)
{
	source = strcmp(source, "-") ? source : "/proc/self/fd/0";
	if (!file_is_same(path, source) && !container_includes(source, path))
		return NULL;
	return error_hint(error_new("%s is the trace being read", path), "give -o another name");
}

struct error *result_open(const struct input *input, const char *path, FILE **ret)
{
	*ret = stdout;
	if (!path || !strcmp(path, "-"))
		return NULL;
	vec_for(source, &input->paths)
		TRY(result_check_path(path, *source));
	*ret = fopen(path, "we");
	return *ret ? NULL : error_os(errno, "cannot create %s", path);
}

int result_close(FILE *file, const char *path)
{
	if (file == stdout)
		return cli_finish_output();
	bool written = !ferror(file);
	if (fclose(file) || !written)
		return cli_fail(error_os(errno, "cannot write %s", path), EXIT_FAILURE);
	return EXIT_SUCCESS;
}
