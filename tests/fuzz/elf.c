// Any bytes as a mapped program: its symbols, PLT and unwind tables, as the recorder reads them.
// The seeds are tests/workloads/symbols/stubs.c as a small shared library, with and without
// symbols.
#include "base/clock.h"
#include "base/file.h"
#include "report/symbols/namer.h"
#include "sample/unwind/table.h"

#include <sys/mman.h>

#define PLACES 48

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("program", 0);
	struct stat status;
	if (!file_write_all(fd, data, size) || fstat(fd, &status))
		abort();
	struct code_file file = {CODE_ELF,	  1,
				 "/none/program", .fd = fd,
				 .fd_size = size, .fd_modified_ns = timespec_ns(status.st_mtim),
				 .root_fd = -1};
	uint16_t machine = 0;
	if (size >= sizeof(Elf64_Ehdr))
		memcpy(&machine, data + offsetof(Elf64_Ehdr, e_machine), sizeof(machine));
	const struct arch *arch = machine == EM_AARCH64 ? &arch_arm64 : &arch_x86_64;

	AUTO(namer) *namer = namer_new(NULL);
	struct unwind_table *table = unwind_table_new(&file);
	for (uint64_t offset = 0; offset < size; offset += size / PLACES + 1) {
		struct function_name name;
		if (namer->name(namer->context, &file, offset, 0, &name) &&
		    (name.start > offset || !*name.symbol))
			abort();
		table_rule(table, arch, offset, offset % 2, false, &(struct general_rule){});
		table_call_site(table, arch, offset);
	}
	unwind_table_free(table);
	namer->forget(namer->context, &file);
	return 0;
}
