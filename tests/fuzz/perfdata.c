// Any bytes as a perf.data file, replayed into a trace and shown. Searches by build id find
// nothing, and no frame is named. The size picks the view, and whether a pipe's records are
// compressed here, as hardly any change to compressed bytes would get past zstd.
#include "base/file.h"
#include "mmap/perfdata/format.h"
#include "sample/replay/replay.h"
#include "tests/fuzz/views.h"
#include "tests/support/no_names.h"

#include <sys/mman.h>

#define PACKED_PART 200

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int find_nothing(const char *symfs, const char *path, const struct build_id *id)
{
	(void)symfs, (void)path, (void)id;
	return -1;
}

// One endless zstd frame of raw blocks, cut without regard to the records in it.
static void add_packed(struct buffer *file, struct cursor records)
{
	static const char frame_start[] = "\x28\xb5\x2f\xfd\0\0";
	for (size_t start_size = sizeof(frame_start) - 1; cursor_left(&records); start_size = 0) {
		size_t size = MIN(cursor_left(&records), PACKED_PART), block_header = size << 3;
		struct perf_event_header header = {
			TOOL_COMPRESSED, 0, (uint16_t)(sizeof(header) + start_size + 3 + size)};
		buffer_add(file, &header, sizeof(header));
		buffer_add(file, frame_start, start_size);
		buffer_add(file, &block_header, 3);
		buffer_add(file, cursor_take(&records, size), size);
	}
}

static void write_input(int fd, const uint8_t *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	cursor_take(&in, PERF_MAGIC_SIZE);
	bool packs = cursor_u64(&in) == PERF_PIPE_HEADER_SIZE && size % 2;
	// perf compresses only the kernel's records, which follow its own.
	for (struct cursor peek = in; packs && cursor_u32(&peek) >= TOOL_ATTR; peek = in) {
		size_t record_size = cursor_u32(&peek) >> 16;
		packs = record_size && cursor_take(&in, record_size);
	}
	AUTO_BUFFER file = {};
	buffer_add(&file, data, packs ? size - cursor_left(&in) : size);
	if (packs)
		add_packed(&file, in);
	if (!file_write_all(fd, file.items, file.len))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int input = memfd_create("input", MFD_CLOEXEC);
	AUTO_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
	write_input(input, data, size);
	struct replay_options options = {
		.name = "input",
		.namer = &no_names,
		.search = find_nothing,
		.short_lived = true,
	};
	if (!failed(replay_perf_data(input, output, &options, &(struct replay_result){})) &&
	    !show_view(output, (unsigned)size / 2))
		abort();
	return 0;
}
