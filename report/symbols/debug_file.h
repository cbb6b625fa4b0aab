// Finds the files that hold what was stripped from a binary. Never uses the network.
#pragma once
#include "report/symbols/elf_file.h"

// Both are searched before our own root.
struct debug_roots {
	int root_fd; // The root of the binary's process, which no link can lead out of; or -1.
	const char *symfs; // Or NULL.
};

// Says whether a file of the right identity has what the caller is after.
typedef bool image_test(const struct image *image);

// Each gives NULL unless it finds a file with the right build id or checksum.
struct elf_file *find_at_path(const struct debug_roots *roots, const char *path,
			      const struct build_id *id, image_test *wanted);
// Looks in /usr/lib/debug/.build-id and in perf's ~/.debug.
struct elf_file *find_by_build_id(const struct debug_roots *roots, const struct build_id *id,
				  image_test *wanted);
// Looks by build id, then by .gnu_debuglink. `path` is the binary's, as its process saw it.
struct elf_file *find_debug_file(const struct debug_roots *roots, const char *path,
				 const struct image *binary, image_test *wanted);
// Unpacks MiniDebugInfo, the symbols that Fedora and Android keep in .gnu_debugdata.
struct elf_file *open_mini_debug_info(const struct image *binary);
