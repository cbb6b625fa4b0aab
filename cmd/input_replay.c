#include "cmd/input_replay.h"

#include "base/file.h"
#include "cmd/input.h"
#include "mmap/perfdata/container.h"
#include "report/symbols/namer.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

// A stream that is no trace is refused after this much, before it can fill the memory.
#define UNCHECKED_BYTES (32 << 20)

struct replay_options convert_settings(const char *name, const struct namer *namer,
				       const char *symfs)
{
	return (struct replay_options){name, namer, source_open_binary, symfs,
				       .notices = &input_notices};
}

static struct error *convert_in_memory(struct profile_input *input,
				       const struct replay_options *options)
{
	AUTO_CLOSE int original = TAKE_AS(input->fd, memfd_create("prec-trace", MFD_CLOEXEC));
	if (input->fd < 0)
		return error_os(errno, "cannot hold %s in memory", input->name);
	return replay_perf_data(original, input->fd, options, &(struct replay_result){});
}

static struct error *copy_to_memory(struct profile_input *input)
{
	AUTO_CLOSE int stream = TAKE_AS(input->fd, memfd_create("prec-trace", MFD_CLOEXEC));
	char bytes[1 << 16];
	uint64_t copied = 0;
	for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(stream, bytes, sizeof(bytes))));) {
		if (size < 0 || !file_write_all(input->fd, bytes, (size_t)size))
			return error_os(errno, "cannot read %s", input->name);
		AUTO(trace_reader) *reader = NULL;
		if (copied < UNCHECKED_BYTES && (copied += (size_t)size) >= UNCHECKED_BYTES)
			TRY(trace_reader_open(input->fd, input->name, &reader));
	}
	return NULL;
}

struct error *convert_to_reread(struct profile_input *input, const char *symfs)
{
	struct stat status;
	if (!is_perf_data(input->fd))
		return fstat(input->fd, &status) || S_ISREG(status.st_mode) ? NULL
									    : copy_to_memory(input);
	AUTO(namer) *namer = namer_new(symfs);
	struct replay_options asked = convert_settings(input->name, namer, symfs);
	asked.short_lived = true;
	asked.progress = input_show_progress;
	asked.progress_context = &(uint64_t){0};
	return convert_in_memory(input, &asked);
}

struct error *convert_and_load(struct profile_input *inputs, size_t count,
			       const struct profile_options *options, struct profile **ret)
{
	AUTO(namer) *namer = namer_new(options->search.symfs);
	struct background_replay *last = NULL;
	struct error *error = NULL;
	for (size_t i = 0; i < count && !error; i++) {
		if (!is_perf_data(inputs[i].fd))
			continue;
		struct replay_options asked =
			convert_settings(inputs[i].name, namer, options->search.symfs);
		asked.short_lived = true;
		asked.progress = options->progress;
		asked.progress_context = options->progress_context;
		struct stat status;
		inputs[i].is_converted = true;
		if (!fstat(inputs[i].fd, &status) && S_ISREG(status.st_mode))
			inputs[i].original_size = (uint64_t)status.st_size;
		// All inputs are open at once, and one replay at a time is enough.
		error = i + 1 < count ? convert_in_memory(&inputs[i], &asked)
				      : background_replay_start(&inputs[i].fd, &asked, &last);
	}
	AUTO(profile) *profile = NULL;
	error = error ?: profile_load(inputs, count, options, &profile);
	for (size_t i = 0; i < count; i++)
		close_guard(&inputs[i].fd);
	// A replay that failed is why its trace made no sense.
	struct error *cause = last ? background_replay_finish(last) : NULL;
	if (cause)
		error_free(TAKE_AS(error, cause));
	if (!error)
		*ret = TAKE(profile);
	return error;
}
