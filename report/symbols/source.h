// What a binary adds to a trace at report time: lines, inlined frames and missing names. Only a
// file whose identity matches is used. One thread at a time may use a source_file.
#pragma once
#include "base/error.h"
#include "mmap/code_file.h"

struct source_search {
	const char *symfs;	       // A root to look under before /, or NULL.
	const struct notices *notices; // For the progress of downloads.
};

enum source_status {
	SOURCE_FOUND,
	SOURCE_MISSING,
	SOURCE_CHANGED, // A file is at the path, but not the one that ran.
};

// A descriptor of the binary with that build id, or -1: at its path, among the debug files or in
// perf's cache. Never uses the network. `symfs` may be NULL.
int source_open_binary(const char *symfs, const char *path, const struct build_id *id);

struct source_file;

// Never NULL: a file that is missing or has changed answers nothing. DWARF is loaded only when a
// question needs it. If DEBUGINFOD_URLS is set, what the disk lacks is downloaded.
struct source_file *source_file_open(const struct source_search *search, const char *path,
				     const struct file_identity *identity);
void source_file_free(struct source_file *file);
DEFINE_AUTO(source_file)

enum source_status source_file_status(const struct source_file *file);
bool source_file_has_lines(struct source_file *file);
// For its instructions. NULL unless the status is SOURCE_FOUND.
const struct image *source_file_image(const struct source_file *file);

// The function that covers a file offset. `size` may be NULL. The symbol lasts as long as the file.
bool source_file_function(struct source_file *file, uint64_t offset, struct function_name *ret,
			  uint64_t *size);

// Strings last as long as the file.
struct source_place {
	// The inlined function: its linkage name, else its qualified name. NULL in the last place,
	// which is the function that the symbol table names.
	const char *inlined;
	const char *path; // Absolute where DWARF allows; NULL if unknown.
	uint32_t line;	  // 0 if unknown. In an outer place, the line of the call.
};

// The places of a file offset, innermost first, good until the next call. 0 without DWARF for it.
size_t source_file_places(struct source_file *file, uint64_t offset,
			  const struct source_place **ret);
