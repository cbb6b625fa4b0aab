// Perf maps and jitdump files, written in two parts with lookups in between.
#include "report/symbols/jit/jit.h"

#include "base/clock.h"
#include "base/file.h"
#include "report/symbols/jit/code_map.h"

#include <fcntl.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void look_up(struct jit_names *names, uint64_t time_ns)
{
	for (uint64_t address = 0; address < 0x4000; address += 0x800) {
		struct function_name name;
		if (jit_names_find(names, address, time_ns, &name) &&
		    (name.start > address || !*name.symbol || strlen(name.symbol) > MAX_JIT_NAME))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint32_t dump_header[10] = {0x4a695444, 1, 40};
	char folder[] = "/dev/shm/prec-fuzz-XXXXXX";
	if (!size || !mkdtemp(folder))
		return 0;
	AUTO_CLOSE int folder_fd = open(folder, O_PATH);
	AUTO_CLOSE int fd = openat(folder_fd, "perf-1.map", O_RDWR | O_CREAT, 0600);
	bool is_dump = data[0] & 1;
	struct jit_source source = {is_dump ? -1 : folder_fd, 1, geteuid(), 0, is_dump ? fd : -1};
	AUTO(jit_names) *names = jit_names_new(&source);

	size_t first = (size - 1) * data[0] / 255;
	if (!file_write_all(fd, dump_header, is_dump && data[0] & 2 ? sizeof(dump_header) : 0) ||
	    !file_write_all(fd, data + 1, first))
		abort();
	look_up(names, 1000);
	if (!file_write_all(fd, data + 1 + first, size - 1 - first))
		abort();
	look_up(names, clock_ns(CLOCK_MONOTONIC));
	look_up(names, UINT64_MAX);
	unlinkat(folder_fd, "perf-1.map", 0);
	rmdir(folder);
	return 0;
}
