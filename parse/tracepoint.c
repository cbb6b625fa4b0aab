#include "parse/tracepoint.h"

#include "base/file.h"
#include "base/text.h"
#include "parse/event.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <mntent.h>
#include <stdio.h>

static struct name_list tracefs_candidates(void)
{
	struct name_list folders = {};
	vec_push(&folders, str_printf("%s/kernel/tracing/events", sysfs_root()));
	vec_push(&folders, str_printf("%s/kernel/debug/tracing/events", sysfs_root()));
	FILE *mounts = setmntent("/proc/mounts", "re");
	if (!mounts)
		return folders;
	for (const struct mntent *mount; (mount = getmntent(mounts));) {
		if (!strcmp(mount->mnt_type, "tracefs"))
			vec_push(&folders, str_printf("%s/events", mount->mnt_dir));
	}
	endmntent(mounts);
	return folders;
}

struct error *tracefs_events_folder(char **ret)
{
	AUTO_NAMES folders = tracefs_candidates();
	AUTO(error) *refusal = NULL;
	vec_for(folder, &folders) {
		AUTO_CLOSE int fd = open(*folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (fd >= 0) {
			*ret = TAKE(*folder);
			return NULL;
		}
		if (errno != ENOENT && errno != ENOTDIR && !refusal)
			refusal = error_os(errno, "cannot read tracefs at %s", *folder);
	}
	if (refusal)
		return error_hint(TAKE(refusal), TRACEFS_ACCESS_HINT);
	return error_hint(
		error_new("tracefs is not mounted"),
		"tracepoints need it; as root: mount -t tracefs tracefs /sys/kernel/tracing");
}

// The subfolders that a glob matches.
static struct name_list matching(const char *folder, const char *child, const char *glob)
{
	struct name_list found = {};
	if (!strpbrk(glob, "*?[")) {
		AUTO_FREE char *path = str_printf("%s/%s/%s/", folder, child, glob);
		if (!access(path, F_OK) || errno == EACCES)
			vec_push(&found, str_copy(glob));
		return found;
	}
	AUTO_NAMES names = folder_names(folder, child, true);
	if (!strcmp(glob, "*"))
		return TAKE_AS(names, found);
	vec_for(name, &names) {
		if (!fnmatch(glob, *name, 0))
			vec_push(&found, TAKE(*name));
	}
	return found;
}

struct name_list tracepoints_matching(const char *folder, const char *system, const char *name)
{
	struct name_list found = {};
	AUTO_NAMES systems = matching(folder, "", system);
	vec_for(each_system, &systems) {
		AUTO_NAMES names = matching(folder, *each_system, name);
		vec_for(each_name, &names) {
			char *joined =
				mem_resize(NULL, strlen(*each_system) + strlen(*each_name) + 2, 1);
			stpcpy(stpcpy(stpcpy(joined, *each_system), "/"), *each_name);
			vec_push(&found, joined);
		}
	}
	return found;
}

bool tracepoint_id(const char *folder, const char *tracepoint, uint64_t *ret)
{
	AUTO_FREE char *text = file_text("%s/%s/id", folder, tracepoint);
	if (!text)
		return false;
	bool valid = !failed(parse_number(text, 0, UINT64_MAX, ret));
	errno = EINVAL;
	return valid;
}

struct error *tracepoint_not_found(const char *folder, const struct token *system,
				   const struct token *name)
{
	AUTO_NAMES systems = matching(folder, "", system->text);
	const struct token *wrong = systems.len ? name : system;
	struct error *error =
		error_at(wrong, "no tracepoint matches '%s:%s'", system->text, name->text);
	struct suggestion suggestion = {.word = wrong->text};
	AUTO_NAMES known = folder_names(folder, systems.len ? system->text : "", true);
	vec_for(each, &known)
		suggestion_consider(&suggestion, *each);
	if (!suggestion.best || !strcmp(suggestion.best, wrong->text))
		return error_hint(error, "'prec list tracepoint' shows them all");
	return error_hint(error, "did you mean '%s:%s'?",
			  systems.len ? system->text : suggestion.best,
			  systems.len ? suggestion.best : name->text);
}
