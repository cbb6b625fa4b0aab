// Finds the code of processes that run on this machine.
#pragma once
#include "sample/tasks/tasks.h"

// Sets `file->fd` and what goes with it from an open file, which it takes over.
void code_file_adopt(struct code_file *file, int fd);

// Opens the file at its own path, if that has the mapping's build id or else its device and inode.
MUST_USE bool code_file_open_at_path(struct code_file *file, const struct process_record *map);

struct live_code;

struct live_code *live_code_new(void);
void live_code_free(struct live_code *live);
// Whether a file has been left unopened for that reason. For any thread.
bool live_code_out_of_descriptors(const struct live_code *live);

// When a file last had to be looked for. For any thread.
uint64_t live_code_last_new_file_ns(const struct live_code *live);

// Lasts as long as `live`.
struct code_finder live_code_finder(struct live_code *live);
