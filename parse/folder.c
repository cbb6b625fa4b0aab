#include "parse/folder.h"

#include <ctype.h>
#include <dirent.h>

static int compare_names(const void *a, const void *b)
{
	const unsigned char *first = *(unsigned char *const *)a,
			    *second = *(unsigned char *const *)b;
	size_t at = 0;
	while (first[at] && first[at] == second[at])
		at++;
	// strverscmp() is slow, and thousands of tracepoints share long beginnings.
	return isdigit(first[at]) || isdigit(second[at])
		       ? strverscmp((const char *)first, (const char *)second)
		       : first[at] - second[at];
}

struct name_list folder_names(const char *folder, const char *child, bool only_folders)
{
	struct name_list names = {};
	AUTO_FREE char *path = str_printf("%s/%s", folder, child);
	DIR *stream = opendir(path);
	if (!stream)
		return names;
	for (const struct dirent *entry; (entry = readdir(stream));) {
		if (entry->d_name[0] != '.' && !(only_folders && entry->d_type == DT_REG))
			vec_push(&names, str_copy(entry->d_name));
	}
	closedir(stream);
	vec_sort(&names, compare_names);
	return names;
}

void name_list_free(struct name_list *names)
{
	vec_for(name, names)
		free(*name);
	vec_free(names);
}
