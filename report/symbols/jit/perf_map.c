#include "report/symbols/jit/perf_map.h"

#include "base/clock.h"
#include "base/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>

#define MAX_MAP_SIZE (UINT64_C(2) << 30)
#define CHUNK_SIZE 65536
#define TAIL_SIZE 128
#define STDIO_BLOCK 4096

static bool take_hex(char **text, uint64_t *value)
{
	char *start = *text + strspn(*text, " \t");
	*value = strtoull(start, text, 16);
	return isxdigit((unsigned char)*start) && isblank((unsigned char)**text);
}

// Changes the line, and the byte after it.
static void add_line(struct perf_map *map, char *line, size_t length, uint64_t born_ns)
{
	while (length && isspace((unsigned char)line[length - 1]))
		length--;
	line[length] = '\0';
	uint64_t start, size;
	if (!take_hex(&line, &start) || !take_hex(&line, &size))
		return;
	line += strspn(line, " \t");
	if (*line)
		code_map_add(&map->code, start, size, line, born_ns);
}

// Anyone can put a file or a link in /tmp.
static bool is_trusted(const struct stat *status, const struct jit_source *source)
{
	return (status->st_uid == source->uid || !status->st_uid) && status->st_nlink == 1;
}

static void start_over(struct perf_map *map)
{
	*map = (struct perf_map){map->code, map->fd, .inode = map->inode};
}

// A file that has been removed stays open, so its last lines are still read.
static void open_current(struct perf_map *map, const struct jit_source *source)
{
	char name[32];
	snprintf(name, sizeof(name), "perf-%u.map", source->own_pid);
	struct stat status;
	if (fstatat(source->tmp_fd, name, &status, AT_SYMLINK_NOFOLLOW) ||
	    (map->fd >= 0 && status.st_ino == map->inode))
		return;
	AUTO_CLOSE int fd = file_open_regular(source->tmp_fd, name, O_NOFOLLOW, &status);
	if (fd < 0 || !is_trusted(&status, source))
		return;
	fd = TAKE_AS(map->fd, fd);
	map->inode = status.st_ino;
	start_over(map);
}

static uint32_t hash_tail(const struct perf_map *map)
{
	char tail[TAIL_SIZE];
	size_t size = MIN(map->position, sizeof(tail));
	ssize_t got = pread(map->fd, tail, size, (off_t)(map->position - size));
	return got == (ssize_t)size ? hash_bytes(tail, size) : ~map->tail_hash;
}

// The file's time of change tells when its last line came, and nothing about the others.
static uint64_t last_line_born(const struct perf_map *map, uint64_t since_ns)
{
	uint64_t real_ns = clock_ns(CLOCK_REALTIME), now_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t age_ns = real_ns - map->modified_ns;
	return age_ns < now_ns ? MAX(now_ns - age_ns, since_ns) : since_ns;
}

static void read_lines(struct perf_map *map, uint64_t since_ns, bool settle)
{
	char chunk[CHUNK_SIZE + 1];
	while (map->position < map->size) {
		ssize_t got = pread(map->fd, chunk, MIN(map->size - map->position, CHUNK_SIZE),
				    (off_t)map->position);
		if (got <= 0)
			return;
		char *line = chunk, *end = chunk + got;
		for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
		     line = newline + 1) {
			map->position += (size_t)(newline + 1 - line);
			if (!TAKE_AS(map->in_long_line, false))
				add_line(map, line, (size_t)(newline - line),
					 map->position == map->size ? last_line_born(map, since_ns)
								    : since_ns);
		}
		if (line > chunk)
			continue;
		// A writer's buffer cuts a line at a block's end; elsewhere the newline was left
		// out.
		bool is_long = got == CHUNK_SIZE;
		map->took_open_line = !is_long && settle;
		if (!map->in_long_line && (is_long || (settle && map->size % STDIO_BLOCK)))
			add_line(map, chunk, (size_t)got, since_ns);
		if (!is_long)
			return;
		map->in_long_line = true;
		map->position += CHUNK_SIZE;
	}
}

void perf_map_update(struct perf_map *map, const struct jit_source *source, uint64_t since_ns,
		     bool settle)
{
	if (source->tmp_fd >= 0)
		open_current(map, source);
	struct stat status;
	if (map->fd < 0 || fstat(map->fd, &status))
		return;
	uint64_t size = (uint64_t)status.st_size, modified_ns = timespec_ns(status.st_mtim);
	if (size > MAX_MAP_SIZE) {
		code_map_free(&map->code);
		return;
	}
	bool changed = size != map->size || modified_ns != map->modified_ns;
	if (!changed && (!settle || map->position == size || map->took_open_line))
		return;
	if (map->position && hash_tail(map) != map->tail_hash)
		start_over(map);
	map->size = size;
	map->modified_ns = modified_ns;
	// Some runtimes append to what an earlier process with their pid left.
	if (modified_ns < source->started_ns)
		map->position = size;
	read_lines(map, since_ns, settle);
	map->tail_hash = hash_tail(map);
}

void perf_map_free(struct perf_map *map)
{
	code_map_free(&map->code);
	close_guard(&map->fd);
}
