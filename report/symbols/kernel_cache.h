// Keeps the kernel's functions in the user's cache folder, as kallsyms takes longer to read than a
// short recording runs. The file holds offsets and no addresses. Any failure just means no cache.
#pragma once
#include "base/image.h"
#include "report/symbols/symbol_table.h"

// Fills an empty table, or leaves it empty and returns false.
bool kernel_cache_load(const struct build_id *id, struct symbol_table *table);
// `table` is as kallsyms_read_kernel() left it.
void kernel_cache_store(const struct build_id *id, const struct symbol_table *table);
