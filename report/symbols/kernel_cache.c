#include "report/symbols/kernel_cache.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <zlib.h>

#define MAGIC "preck02"
#define MAX_CACHE_SIZE (64 << 20)

// The symbols and their names follow.
struct cache_header {
	char magic[8];
	uint8_t build_id[MAX_BUILD_ID];
	uint32_t symbol_count, names_size, checksum;
};

static bool only_we_write(const struct stat *status)
{
	return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

// Under sudo, HOME may be the caller's: nothing of root's may appear there.
static void create_if_ours(const char *path)
{
	AUTO_FREE char *parent = str_copy_n(path, (size_t)(strrchr(path, '/') - path));
	struct stat status;
	if (!stat(parent, &status) && status.st_uid == geteuid())
		mkdir(path, 0700);
}

static int open_folder(bool create)
{
	const char *cache_home = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	AUTO_FREE char *caches = cache_home && *cache_home == '/' ? str_copy(cache_home)
				 : home && *home == '/'		  ? str_printf("%s/.cache", home)
								  : NULL;
	if (!caches)
		return -1;
	AUTO_FREE char *path = str_printf("%s/prec", caches);
	if (create) {
		create_if_ours(caches);
		create_if_ours(path);
	}
	AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	return !fstat(folder, &status) && only_we_write(&status) ? TAKE_FD(folder) : -1;
}

static char *file_name(const struct build_id *id)
{
	return str_printf("kernel-%s", build_id_format(id).text);
}

static struct cache_header make_header(const struct build_id *id, const struct symbol_table *table)
{
	const struct buffer *names = &table->sources.items[0].text;
	uLong checksum = crc32_z(0, (const Bytef *)table->symbols.items,
				 table->symbols.len * sizeof(struct symbol));
	struct cache_header header = {
		.magic = MAGIC,
		.symbol_count = (uint32_t)table->symbols.len,
		.names_size = (uint32_t)names->len,
		.checksum = (uint32_t)crc32_z(checksum, (const Bytef *)names->items, names->len),
	};
	memcpy(header.build_id, id->bytes, MAX_BUILD_ID);
	return header;
}

static bool read_table(int fd, uint64_t file_size, const struct build_id *id,
		       struct symbol_table *table)
{
	struct cache_header header;
	if (file_size > MAX_CACHE_SIZE || read(fd, &header, sizeof(header)) != sizeof(header))
		return false;
	size_t symbols_size = header.symbol_count * sizeof(struct symbol);
	if (file_size != sizeof(header) + symbols_size + header.names_size)
		return false;
	AUTO_BUFFER names = {};
	void *symbols = vec_extend(&table->symbols, header.symbol_count);
	void *text = vec_extend(&names, header.names_size);
	if (read(fd, symbols, symbols_size) != (ssize_t)symbols_size ||
	    read(fd, text, header.names_size) != header.names_size)
		return false;
	symbol_table_add_strings(table, &names);
	vec_for(symbol, &table->symbols) {
		if (symbol->strings)
			return false;
	}
	struct cache_header expected = make_header(id, table);
	return !memcmp(&header, &expected, sizeof(header));
}

bool kernel_cache_load(const struct build_id *id, struct symbol_table *table)
{
	AUTO_CLOSE int folder = id->size ? open_folder(false) : -1;
	if (folder < 0)
		return false;
	AUTO_FREE char *name = file_name(id);
	struct stat status;
	AUTO_CLOSE int fd = file_open_regular(folder, name, O_NOFOLLOW, &status);
	if (fd >= 0 && only_we_write(&status) &&
	    read_table(fd, (uint64_t)status.st_size, id, table))
		return true;
	symbol_table_free(table);
	return false;
}

void kernel_cache_store(const struct build_id *id, const struct symbol_table *table)
{
	AUTO_CLOSE int folder = id->size && table->symbols.len ? open_folder(true) : -1;
	if (folder < 0)
		return;
	AUTO_FREE char *name = file_name(id);
	AUTO_FREE char *draft = str_printf("%s.%d", name, gettid());
	AUTO_CLOSE int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return;
	struct cache_header header = make_header(id, table);
	if (!file_write_all(fd, &header, sizeof(header)) ||
	    !file_write_all(fd, table->symbols.items, table->symbols.len * sizeof(struct symbol)) ||
	    !file_write_all(fd, table->sources.items[0].text.items, header.names_size) ||
	    renameat(folder, draft, folder, name))
		unlinkat(folder, draft, 0);
}
