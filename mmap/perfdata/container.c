#include "mmap/perfdata/container.h"

#include "base/file.h"
#include "base/text.h"
#include "mmap/perfdata/stream.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>

#define SWAPPED_MAGIC "2ELIFREP"
#define FIRST_VERSION_MAGIC "PERFFILE"
#define PART_PREFIX "data."
#define MAX_SECTION_SIZE (64 << 20)
// A file can be read again, but of a pipe, two passes of perf over its rings have to be held.
#define FILE_BUDGET (16 << 20)
#define PIPE_BUDGET (256 << 20)

static ssize_t peek(int fd, char *bytes, size_t size)
{
	ssize_t got = pread(fd, bytes, size, 0);
	if (got < 0 && errno == ESPIPE)
		got = recv(fd, bytes, size, MSG_PEEK);
	int copy[2];
	if (got >= 0 || errno != ENOTSOCK || pipe2(copy, O_CLOEXEC))
		return got;
	got = tee(fd, copy[1], size, 0);
	got = got > 0 ? read(copy[0], bytes, size) : got;
	close(copy[0]);
	close(copy[1]);
	return got;
}

bool is_perf_data(int fd)
{
	static const char *const magics[] = {PERF_MAGIC, SWAPPED_MAGIC, FIRST_VERSION_MAGIC};
	// A directory with parts is perf's even if its header is gone.
	if (!faccessat(fd, PART_PREFIX "0", F_OK, 0))
		return true;
	AUTO_CLOSE int inner = file_open_regular(fd, "data", 0, NULL);
	char start[PERF_MAGIC_SIZE];
	ssize_t got = peek(inner >= 0 ? inner : fd, start, sizeof(start));
	for (size_t i = 0; got > 0 && i < ARRAY_LEN(magics); i++) {
		if (!memcmp(start, magics[i], (size_t)got))
			return true;
	}
	return false;
}

void container_free(struct container *container)
{
	vec_for(run, &container->runs) {
		source_free(&run->source);
		close_guard(&run->source.fd);
	}
	vec_free(&container->runs);
}

struct sections {
	int fd;
	uint64_t file_size;
	// What may still be read. No two sections share bytes, so it starts at the file's size.
	uint64_t allowance;
};

// The cursor has failed unless all of the section is there.
static struct cursor read_section(struct sections *file, struct perf_section section,
				  struct buffer *room)
{
	struct cursor content = cursor_over(NULL, 0);
	content.failed = section.size;
	if (!section.size || section.offset > file->file_size ||
	    section.size > MIN(file->allowance, MAX_SECTION_SIZE))
		return content;
	file->allowance -= section.size;
	vec_reserve(room, section.size);
	ssize_t got = pread(file->fd, room->items, section.size, (off_t)section.offset);
	return got == (ssize_t)section.size ? cursor_over(room->items, section.size) : content;
}

static struct perf_section take_section(struct cursor *in)
{
	uint64_t offset = cursor_u64(in);
	return (struct perf_section){offset, cursor_u64(in)};
}

static struct error *damaged_header(void)
{
	return error_hint(error_new("its header is cut short or damaged"),
			  "no sample can be read without it; copy or record the file again");
}

static struct error *read_events(struct sections *file, const struct perf_header *header,
				 struct recording *recording)
{
	AUTO_BUFFER attr_room = {};
	AUTO_BUFFER id_room = {};
	struct cursor attrs = read_section(file, header->attrs, &attr_room);
	while (cursor_left(&attrs)) {
		struct cursor attr =
			cursor_split(&attrs, header->attr_size - sizeof(struct perf_section));
		struct cursor ids = read_section(file, take_section(&attrs), &id_room);
		if (attrs.failed || ids.failed)
			return damaged_header();
		TRY(recording_add_event(recording, attr, ids));
	}
	return recording->events.len ? NULL : damaged_header();
}

// False if any is missing or damaged.
static bool read_features(struct sections *file, const struct perf_header *header, uint64_t offset,
			  struct recording *recording)
{
	AUTO_BUFFER table_room = {};
	AUTO_BUFFER room = {};
	size_t count = 0;
	for (size_t i = 0; i < ARRAY_LEN(header->features); i++)
		count += (size_t)__builtin_popcountll(header->features[i]);
	struct cursor table = read_section(
		file, (struct perf_section){offset, count * sizeof(struct perf_section)},
		&table_room);
	bool whole = !table.failed;
	for (uint64_t feature = 0; cursor_left(&table); feature++) {
		if (!(header->features[feature / 64] >> feature % 64 & 1))
			continue;
		struct perf_section section = take_section(&table);
		whole &= section.offset <= file->file_size &&
			 section.size <= file->file_size - section.offset;
		if (feature_is_wanted(feature))
			whole &= recording_add_feature(recording, feature,
						       read_section(file, section, &room));
	}
	return whole;
}

static struct error *read_sections(struct container *container, struct recording *recording)
{
	struct record_run *run = container->runs.items;
	uint64_t size = (uint64_t)lseek(run->source.fd, 0, SEEK_END);
	struct sections file = {run->source.fd, size, size};
	struct perf_header header = {};
	if (pread(file.fd, &header, sizeof(header), 0) != sizeof(header) ||
	    header.data.offset < offsetof(struct perf_header, features))
		return damaged_header();
	if (header.size < sizeof(header))
		memset(header.features, 0, sizeof(header.features));
	TRY(read_events(&file, &header, recording));
	run->start = MIN(header.data.offset, size);
	// perf fills in the size and writes the features when it ends.
	container->cut = !header.data.size || header.data.size > size - run->start;
	run->end = container->cut ? size : run->start + header.data.size;
	container->cut = container->cut || !read_features(&file, &header, run->end, recording);
	if (header.features[0] >> FEATURE_DIRECTORY & 1 && container->runs.len == 1)
		return error_hint(error_new("it is one part of a recording made with --threads"),
				  "give -i the directory that holds the files data and data.N");
	return NULL;
}

// The sections that name things come last, so a file that arrives through a pipe has to be stored.
static struct error *spool(struct source *source, const void *start, size_t size)
{
	const char *folder = getenv("TMPDIR") ?: "/var/tmp";
	AUTO_CLOSE int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	bool stored = fd >= 0 && file_write_all(fd, start, size);
	char bytes[1 << 16];
	for (ssize_t got; stored && (got = read(source->fd, bytes, sizeof(bytes)));)
		stored = got > 0 && file_write_all(fd, bytes, (size_t)got);
	if (!stored)
		return error_hint(error_os(errno, "cannot store it in %s", folder),
				  "give -i the file itself, or set TMPDIR");
	fd = TAKE_AS(source->fd, fd);
	*source = (struct source){.fd = source->fd, .budget = FILE_BUDGET};
	return NULL;
}

static bool read_start(struct source *source, void *start, size_t size)
{
	if (!source->is_pipe)
		return pread(source->fd, start, size, 0) == (ssize_t)size;
	for (ssize_t got = 1; got > 0 && source->piped < size; source->piped += (size_t)MAX(got, 0))
		got = read(source->fd, (char *)start + source->piped, size - source->piped);
	return source->piped == size;
}

static struct error *read_header(struct container *container, struct recording *recording)
{
	struct record_run *run = container->runs.items;
	struct perf_header header = {};
	bool whole = read_start(&run->source, &header, PERF_PIPE_HEADER_SIZE);
	if (!memcmp(header.magic, SWAPPED_MAGIC, PERF_MAGIC_SIZE))
		return error_hint(error_new("it comes from a big-endian machine"),
				  "prec reads only little-endian files; use perf for this one");
	if (!memcmp(header.magic, FIRST_VERSION_MAGIC, PERF_MAGIC_SIZE))
		return error_hint(error_new("it has the format of perf before Linux 3.4"),
				  "rewrite it with: perf inject -i OLD -o NEW");
	if (!whole || memcmp(header.magic, PERF_MAGIC, PERF_MAGIC_SIZE) != 0)
		return damaged_header();
	run->start = PERF_PIPE_HEADER_SIZE;
	if (header.size == PERF_PIPE_HEADER_SIZE)
		return NULL;
	if (run->source.is_pipe)
		TRY(spool(&run->source, &header, PERF_PIPE_HEADER_SIZE));
	return read_sections(container, recording);
}

// Takes `fd`. A file that still grows is read as far as it goes now.
static void add_run(struct container *container, int fd, const struct stat *status, size_t budget)
{
	bool is_pipe = !S_ISREG(status->st_mode);
	vec_push(&container->runs,
		 (struct record_run){
			 {.fd = fd, .is_pipe = is_pipe, .budget = is_pipe ? PIPE_BUDGET : budget},
			 .end = is_pipe ? STREAM_OPEN_END : (uint64_t)status->st_size});
}

static struct error *add_file(struct container *container, int folder, const char *name,
			      struct stat *status)
{
	int fd = file_open_regular(folder, name, 0, status);
	if (fd < 0)
		return error_hint(error_os(errno, "cannot open its file %s", name),
				  "a recording made with --threads needs its whole directory");
	add_run(container, fd, status, 0);
	return NULL;
}

static bool is_name_of_part(const char *name)
{
	uint64_t number;
	return starts_with(name, PART_PREFIX) &&
	       !failed(parse_number(name + strlen(PART_PREFIX), 0, UINT32_MAX, &number));
}

static int is_part(const struct dirent *entry)
{
	return is_name_of_part(entry->d_name);
}

bool container_includes(const char *directory, const char *path)
{
	DIR *listing = opendir(directory);
	if (!listing)
		return false;
	AUTO_FREE char *parent = str_printf("%.*s.", (int)(basename(path) - path), path);
	bool found = is_name_of_part(basename(path)) && file_is_same(directory, parent);
	for (const struct dirent *entry; !found && (entry = readdir(listing));) {
		AUTO_FREE char *part = str_printf("%s/%s", directory, entry->d_name);
		found = (is_part(entry) || !strcmp(entry->d_name, "data")) &&
			file_is_same(part, path);
	}
	closedir(listing);
	return found;
}

// `status` becomes that of the file "data", which perf writes last.
static struct error *add_directory(struct container *container, int fd, struct stat *status)
{
	TRY(add_file(container, fd, "data", status));
	AUTO_FREE struct dirent **parts = NULL;
	int count = scandirat(fd, ".", &parts, is_part, versionsort);
	struct error *error = count < 0 ? error_os(errno, "cannot list its files") : NULL;
	for (int i = 0; i < count; i++) {
		error = error ?: add_file(container, fd, parts[i]->d_name, &(struct stat){});
		free(parts[i]);
	}
	return error;
}

struct error *container_open(struct container *container, int fd, struct recording *recording)
{
	struct stat status = {};
	fstat(fd, &status);
	if (S_ISDIR(status.st_mode))
		TRY(add_directory(container, fd, &status));
	else
		add_run(container, fcntl(fd, F_DUPFD_CLOEXEC, 0), &status, FILE_BUDGET);
	recording->written_ns = S_ISREG(status.st_mode) ? timespec_ns(status.st_mtim) : 0;
	recording->owner = status.st_uid;
	return read_header(container, recording);
}
