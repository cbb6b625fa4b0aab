// Source files are named by untrusted debug info, so only regular files of a sane size are read.
#include "base/clock.h"
#include "base/file.h"
#include "report/annotate/code.h"

#define LARGEST_SOURCE (64 << 20)
#define MOST_NAMED 3

static bool try_path(struct annotated_source *source, const char *folder, const char *rest)
{
	AUTO_FREE char *path = folder ? str_printf("%s/%s", folder, rest) : str_copy(rest);
	struct stat status;
	// The files of /proc have no size, and reading some of them has effects.
	if (stat(path, &status) || !status.st_size ||
	    failed(file_read(path, LARGEST_SOURCE, &source->content)))
		return false;
	source->newer = timespec_ns(status.st_mtim) > source->built_ns;
	return true;
}

static bool find_source(struct annotated_source *source, const char *folder, const char *symfs)
{
	for (const char *rest = source->path; folder && rest; rest = strchr(rest + 1, '/')) {
		if (try_path(source, folder, rest))
			return true;
	}
	return (symfs && try_path(source, symfs, source->path)) ||
	       try_path(source, NULL, source->path);
}

static void split_lines(struct annotated_source *source)
{
	char *at = source->content.items, *end = at + source->content.len;
	if (!strncmp(at, "\xef\xbb\xbf", 3))
		at += 3;
	while (at < end) {
		char *stop = memchr(at, '\n', (size_t)(end - at)) ?: end;
		*stop = '\0';
		if (stop > at && stop[-1] == '\r')
			stop[-1] = '\0';
		vec_push(&source->lines, at);
		at = stop + 1;
	}
}

void annotation_read_sources(struct annotation *annotation, const char *source_folder,
			     const char *symfs)
{
	size_t missing = 0;
	vec_for(source, &annotation->sources) {
		if (!source->shown)
			continue;
		if (find_source(source, source_folder, symfs))
			split_lines(source);
		else if (++missing <= MOST_NAMED)
			annotation_note(
				annotation,
				"no source text: %s is missing or no readable file; if it has moved, give --source-dir",
				source->path);
		if (source->newer)
			annotation_note(annotation,
					"%s is newer than the binary, so its lines may have moved",
					source->path);
	}
	if (missing > MOST_NAMED)
		annotation_note(annotation, "no source text for %zu more of the files",
				missing - MOST_NAMED);
}
