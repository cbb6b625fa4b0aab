#include "sample/tasks/live_kernel.h"

#include "base/file.h"
#include "base/text.h"

#include <stdio.h>

struct build_id live_build_id(const char *module)
{
	AUTO_FREE char *path =
		module ? str_printf("/sys/module/%s/notes/.note.gnu.build-id", module)
		       : str_copy("/sys/kernel/notes");
	AUTO_BUFFER notes = {};
	return failed(file_read(path, 1 << 16, &notes))
		       ? (struct build_id){}
		       : build_id_from_notes(notes.items, notes.len);
}

// The first of two symbols, written as " NAME\n", that is at `from` or above; else 0.
static uint64_t find_kernel_symbol(const char *one, const char *other, uint64_t from,
				   size_t most_lines)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	if (!symbols)
		return 0;
	char line[1024];
	uint64_t address = 0;
	bool found = false;
	for (size_t i = 0; i < most_lines && !found && fgets(line, sizeof(line), symbols); i++)
		found = (ends_with(line, one) || ends_with(line, other)) &&
			(address = strtoull(line, NULL, 16)) >= from;
	fclose(symbols);
	return found ? address : 0;
}

uint64_t kernel_text_address(void)
{
	// Only a few per-CPU variables, with small addresses, can come before it.
	return find_kernel_symbol(" _text\n", " _stext\n", 0, 4096);
}

bool kernel_ends_at(uint64_t address)
{
	return find_kernel_symbol(" _etext\n", " _edata\n", address, SIZE_MAX) == address;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct process_record *)a)->start,
		       ((const struct process_record *)b)->start);
}

// A line reads: NAME SIZE USERS DEPENDENTS STATE ADDRESS
static void map_modules(struct tasks *tasks)
{
	AUTO_FREE char *text = file_text("/proc/modules");
	AUTO_FREE_VEC VEC(struct process_record) modules = {};
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *name = strsep(&line, " "), *address = line ? strstr(line, " 0x") : NULL;
		uint64_t start = address ? strtoull(address, NULL, 16) : 0;
		if (start)
			vec_push(&modules,
				 (struct process_record){.change = PROCESS_KERNEL_MAP,
							 .text = str_printf("[%s]", name),
							 .start = start,
							 .end = start + strtoull(line, NULL, 10)});
	}
	// The size counts data that lies elsewhere, so each must cut short the one before.
	vec_sort(&modules, compare_starts);
	vec_for(module, &modules) {
		tasks_apply(tasks, module);
		free((char *)module->text);
	}
}

void live_kernel_announce(struct tasks *tasks)
{
	struct process_record kernel = {.change = PROCESS_KERNEL_MAP,
					.text = "[kernel.kallsyms]",
					.start = kernel_text_address(),
					.end = UINT64_MAX,
					.build_id = live_build_id(NULL)};
	tasks_apply(tasks, &kernel);
	if (kernel.start)
		map_modules(tasks);
}
