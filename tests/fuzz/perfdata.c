// Any bytes as a perf.data file, replayed into a trace. Searches by build id find nothing, and no
// frame is named.
#include "base/file.h"
#include "sample/replay/replay.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int find_nothing(const char *symfs, const char *path, const struct build_id *id)
{
	(void)symfs, (void)path, (void)id;
	return -1;
}

static bool name_nothing(void *context, struct code_file *file, uint64_t offset, uint64_t time_ns,
			 struct function_name *ret)
{
	(void)context, (void)file, (void)offset, (void)time_ns, (void)ret;
	return false;
}

static void forget_nothing(void *context, struct code_file *file)
{
	(void)context, (void)file;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int input = memfd_create("input", MFD_CLOEXEC);
	AUTO_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
	if (!file_write_all(input, data, size))
		abort();
	struct replay_options options = {
		.name = "input",
		.namer = &(struct namer){name_nothing, forget_nothing, NULL},
		.search = find_nothing,
		.short_lived = true,
	};
	error_free(replay_perf_data(input, output, &options, &(struct replay_result){}));
	return 0;
}
