// Finds the code behind the mappings of a perf.data file, which may come from another machine or
// time. Nothing is used that is not provably what ran.
#pragma once
#include "mmap/perfdata/reader.h"
#include "sample/tasks/binaries.h"

// Searching by build id is report/'s job. Gives a descriptor, or -1.
typedef int binary_search(const char *symfs, const char *path, const struct build_id *id);

struct recorded_code;

// Borrows its arguments. `symfs` may be NULL.
struct recorded_code *recorded_code_new(struct perf_reader *reader, binary_search *search,
					const char *symfs);
void recorded_code_free(struct recorded_code *code);

// Lasts as long as `code`.
struct code_finder recorded_code_finder(struct recorded_code *code);

// Turns perf's mapping of the kernel or a module into the recorder's. Its text then lasts until the
// next call.
void recorded_code_adapt(struct recorded_code *code, struct process_record *map);

// Whether the kernel's functions go unnamed only because the file gives no build id for it.
bool recorded_code_lacks_kernel_id(const struct recorded_code *code);
// Whether a binary stays unnamed because the id listed for its path is that of another file.
bool recorded_code_doubts_ids(const struct recorded_code *code);
