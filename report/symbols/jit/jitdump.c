#include "report/symbols/jit/jitdump.h"

#include "base/cursor.h"

#include <sys/stat.h>

#define MAGIC 0x4a695444
#define FILE_HEADER_SIZE 40
#define FLAG_PROCESSOR_CLOCK 1
#define RECORD_HEADER_SIZE 16
#define WINDOW_SIZE 32768
#define MAX_UPTIME_NS (UINT64_C(1) << 60) // A later time counts from 1970.

enum {
	CODE_LOAD = 0,
	CODE_MOVE = 1
};

void jitdump_update(struct jitdump *dump, int fd)
{
	struct stat status;
	if (fstat(fd, &status) || (uint64_t)status.st_size == dump->size)
		return;
	// A file that has shrunk was started afresh.
	if ((uint64_t)status.st_size < dump->size)
		dump->position = 0;
	dump->size = (uint64_t)status.st_size;
	dump->at_end = false;
}

static bool read_file_header(struct jitdump *dump, struct cursor *window)
{
	uint32_t magic = cursor_u32(window);
	cursor_take(window, 4); // The version.
	uint32_t size = cursor_u32(window);
	cursor_take(window, 20); // The machine, the pid and the time.
	dump->has_times = !(cursor_u64(window) & FLAG_PROCESSOR_CLOCK);
	if (window->failed || magic != MAGIC || size < FILE_HEADER_SIZE)
		return false;
	dump->position = size;
	cursor_take(window, size - FILE_HEADER_SIZE);
	return true;
}

// These two return false if the fields are not all there. The code itself is not needed.
static bool read_load(struct jitdump *dump, struct cursor body, uint64_t time_ns)
{
	cursor_take(&body, 16); // The pid, the tid and the address again.
	uint64_t address = cursor_u64(&body), size = cursor_u64(&body);
	cursor_take(&body, 8); // The index.
	const char *name = (const char *)body.at;
	if (cursor_left(&body) < MAX_JIT_NAME)
		name = cursor_string(&body);
	if (body.failed)
		return false;
	dump->reuses_addresses =
		dump->reuses_addresses || code_map_at(&dump->code, address, time_ns);
	code_map_add(&dump->code, address, size, *name ? name : NULL, time_ns);
	return true;
}

static bool read_move(struct jitdump *dump, struct cursor body, uint64_t time_ns)
{
	cursor_take(&body, 16);
	uint64_t from = cursor_u64(&body), to = cursor_u64(&body), size = cursor_u64(&body);
	if (body.failed)
		return false;
	const struct jit_function *moved = code_map_at(&dump->code, from, time_ns);
	AUTO_FREE char *name = moved && moved->start == from ? str_copy(moved->name) : NULL;
	code_map_add(&dump->code, from, size, NULL, time_ns);
	code_map_add(&dump->code, to, size, name, time_ns);
	dump->reuses_addresses = true;
	return true;
}

static bool read_record(struct jitdump *dump, struct cursor *window, uint64_t since_ns)
{
	uint32_t type = cursor_u32(window), size = cursor_u32(window);
	uint64_t time_ns = cursor_u64(window);
	if (window->failed || size < RECORD_HEADER_SIZE)
		return false;
	if (!dump->has_times || time_ns > MAX_UPTIME_NS)
		time_ns = since_ns;
	size_t body_size = size - RECORD_HEADER_SIZE;
	struct cursor body = cursor_split(window, MIN(body_size, cursor_left(window)));
	bool understood = type == CODE_LOAD   ? read_load(dump, body, time_ns)
			  : type == CODE_MOVE ? read_move(dump, body, time_ns)
					      : true;
	if (!understood && cursor_left(&body) < body_size)
		return false;
	dump->latest_ns = MAX(dump->latest_ns, time_ns);
	dump->position += size;
	return true;
}

void jitdump_read(struct jitdump *dump, int fd, uint64_t since_ns, uint64_t until_ns)
{
	while (!dump->at_end && dump->latest_ns <= until_ns) {
		uint8_t bytes[WINDOW_SIZE];
		uint64_t start = dump->position;
		ssize_t got = start < dump->size
				      ? pread(fd, bytes, MIN(dump->size - start, sizeof(bytes)),
					      (off_t)start)
				      : 0;
		struct cursor window = cursor_over(bytes, got > 0 ? (size_t)got : 0);
		if (start || read_file_header(dump, &window)) {
			while (read_record(dump, &window, since_ns))
				continue;
		}
		dump->at_end = dump->position == start;
	}
}

bool jitdump_may_be_behind(const struct jitdump *dump, uint64_t time_ns)
{
	// A file that ends inside a record shows that the runtime holds more in its buffer.
	return dump->reuses_addresses && dump->at_end && dump->position != dump->size &&
	       time_ns > dump->latest_ns;
}
