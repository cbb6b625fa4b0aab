#include "mmap/perfdata/source.h"

#include <errno.h>

// Few records straddle two, and a few still fit the CPU's cache.
#define CHUNK_SIZE ((size_t)256 << 10)

struct chunk {
	struct chunk *next;
	uint64_t start, size;
	uint8_t bytes[];
};

static struct chunk *chunk_new(void)
{
	return mem_resize(NULL, 1, sizeof(struct chunk) + CHUNK_SIZE);
}

static void free_chunks(struct chunk *chunk)
{
	while (chunk)
		free(TAKE_AS(chunk, chunk->next));
}

void source_free(struct source *source)
{
	free_chunks(TAKE(source->oldest));
	free_chunks(TAKE(source->unused));
}

void source_reader_free(struct source_reader *reader)
{
	free(TAKE(reader->own));
}

static void load(struct source *source, struct chunk *chunk, uint64_t start)
{
	*chunk = (struct chunk){.start = start};
	size_t room = CHUNK_SIZE - start % CHUNK_SIZE;
	uint8_t *bytes = chunk->bytes + start % CHUNK_SIZE;
	while (chunk->size < room) {
		ssize_t got = source->is_pipe
				      ? read(source->fd, bytes + chunk->size, room - chunk->size)
				      : pread(source->fd, bytes + chunk->size, room - chunk->size,
					      (off_t)(start + chunk->size));
		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			source->errnum = errno;
		if (got <= 0)
			break;
		chunk->size += (size_t)got;
	}
	source->piped += chunk->size;
}

static bool holds(const struct chunk *chunk, uint64_t offset)
{
	return chunk && offset >= chunk->start && offset - chunk->start < chunk->size;
}

static struct chunk *load_and_keep(struct source *source, uint64_t offset)
{
	struct chunk *chunk =
		source->unused ? TAKE_AS(source->unused, source->unused->next) : chunk_new();
	do
		load(source, chunk, source->is_pipe ? source->piped : offset);
	while (chunk->size && offset >= chunk->start + chunk->size);
	*(source->oldest ? &source->newest->next : &source->oldest) = chunk;
	source->kept += CHUNK_SIZE;
	return source->newest = chunk;
}

static struct chunk *find_kept(struct source *source, uint64_t offset)
{
	while (source->oldest && offset >= source->oldest->start + source->oldest->size) {
		struct chunk *passed = TAKE_AS(source->oldest, source->oldest->next);
		passed->next = TAKE_AS(source->unused, passed);
		source->kept -= CHUNK_SIZE;
	}
	return source->oldest;
}

struct cursor source_read(struct source *source, struct source_reader *reader, uint64_t offset)
{
	struct chunk *chunk = NULL;
	if (!reader->leads)
		chunk = find_kept(source, offset);
	else if (source->is_pipe || source->kept < source->budget)
		chunk = load_and_keep(source, offset);
	if (!holds(chunk, offset) && !source->is_pipe) {
		chunk = reader->own = reader->own ?: chunk_new();
		load(source, chunk, offset);
	}
	if (!holds(chunk, offset))
		return cursor_over(NULL, 0);
	return cursor_over(chunk->bytes + offset % CHUNK_SIZE, chunk->start + chunk->size - offset);
}
