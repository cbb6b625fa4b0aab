#include "report/symbols/advice.h"

#include "base/file.h"
#include "base/text.h"

#include <dirent.h>

#define PACKAGE_LISTS "/var/lib/dpkg/info"
#define MAX_LIST_SIZE (64 << 20)

// The Debian package that installed a file, or NULL.
static char *package_of(const char *path)
{
	DIR *folder = opendir(PACKAGE_LISTS);
	if (!folder)
		return NULL;
	// A package may list as /lib/x what a process sees as /usr/lib/x.
	AUTO_FREE char *line = str_printf("\n%s\n", path);
	AUTO_FREE char *unmerged =
		str_printf("\n%s\n", path + (starts_with(path, "/usr/") ? 4 : 0));
	AUTO_BUFFER list = {};
	char *package = NULL;
	for (struct dirent *entry; !package && (entry = readdir(folder));) {
		if (!ends_with(entry->d_name, ".list"))
			continue;
		AUTO_FREE char *list_path = str_printf(PACKAGE_LISTS "/%s", entry->d_name);
		if (!failed(file_read(list_path, MAX_LIST_SIZE, &list)) &&
		    (strstr(list.items, line) || strstr(list.items, unmerged)))
			package = str_copy_n(entry->d_name, MIN(strcspn(entry->d_name, ":"),
								strlen(entry->d_name) - 5));
	}
	closedir(folder);
	return package;
}

char *advice_for_unnamed(const char *path)
{
	bool is_system = (starts_with(path, "/usr/") && !starts_with(path, "/usr/local/")) ||
			 starts_with(path, "/lib") || starts_with(path, "/bin/") ||
			 starts_with(path, "/sbin/");
	if (!is_system)
		return str_copy("build it without stripping, or put its debug file beside it");
	AUTO_FREE char *package = package_of(path);
	if (!package)
		return str_copy("install its package's debug symbols, or set DEBUGINFOD_URLS");
	return str_printf("install the -dbgsym or -dbg package for %s, or set DEBUGINFOD_URLS",
			  package);
}
