// The names in a folder of sysfs or tracefs.
#pragma once
#include "base/vec.h"

// Zeroed means empty.
struct name_list {
	char **items;
	size_t len, capacity;
};

// Sorted, numbers by value; hidden names are left out. Empty if the folder cannot be read.
// With `only_folders`, plain files are left out as well.
struct name_list folder_names(const char *folder, const char *child, bool only_folders);
void name_list_free(struct name_list *names);
#define AUTO_NAMES CLEANUP(name_list_free) struct name_list
