#include "report/symbols/debug_file.h"

#include "base/file.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <limits.h>
#include <linux/openat2.h>
#include <lzma.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define DEBUG_FOLDER "/usr/lib/debug"
#define MAX_MINI_DEBUG_INFO (256 << 20)
#define MAX_CHECKSUMMED_SIZE (UINT64_C(4) << 30)

struct wish {
	struct build_id id;
	bool has_crc;
	uint32_t crc;
	image_test *wanted;
};

static bool has_crc(int fd, uint32_t expected)
{
	struct stat status;
	if (fstat(fd, &status) || (uint64_t)status.st_size > MAX_CHECKSUMMED_SIZE)
		return false;
	uint8_t chunk[65536];
	uint32_t crc = 0;
	ssize_t got;
	for (off_t at = 0; (got = pread(fd, chunk, sizeof(chunk), at)) > 0; at += got)
		crc = libdeflate_crc32(crc, chunk, (size_t)got);
	return crc == expected;
}

// Takes `candidate`, which may be NULL.
static struct elf_file *keep_if_right(struct elf_file *candidate, const struct wish *wish)
{
	AUTO(elf_file) *file = candidate;
	if (!file || !wish->wanted(file->image))
		return NULL;
	const struct build_id *id = &file->image->build_id;
	bool right = id->size && wish->id.size ? build_id_equal(id, &wish->id)
					       : wish->has_crc && has_crc(file->fd, wish->crc);
	return right ? TAKE(file) : NULL;
}

static struct elf_file *open_in_root(int root_fd, const char *path)
{
	struct open_how how = {.flags = O_PATH | O_CLOEXEC,
			       .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
	AUTO_CLOSE int place = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	if (place < 0)
		return NULL;
	AUTO_FREE char *link = str_printf("/proc/self/fd/%d", place);
	return elf_file_adopt(file_open_regular(AT_FDCWD, link, 0, NULL));
}

// Takes `owned_path`.
static struct elf_file *try_roots(const struct debug_roots *roots, const struct wish *wish,
				  char *owned_path)
{
	AUTO_FREE char *path = owned_path;
	struct elf_file *file = NULL;
	if (roots->root_fd >= 0)
		file = keep_if_right(open_in_root(roots->root_fd, path), wish);
	if (!file && roots->symfs) {
		AUTO_FREE char *under = str_printf("%s/%s", roots->symfs, path);
		file = keep_if_right(elf_file_open(under), wish);
	}
	return file ?: keep_if_right(elf_file_open(path), wish);
}

struct elf_file *find_at_path(const struct debug_roots *roots, const char *path,
			      const struct build_id *id, image_test *wanted)
{
	return try_roots(roots, &(struct wish){.id = *id, .wanted = wanted}, str_copy(path));
}

struct elf_file *find_by_build_id(const struct debug_roots *roots, const struct build_id *id,
				  image_test *wanted)
{
	if (id->size < 2)
		return NULL;
	struct wish wish = {.id = *id, .wanted = wanted};
	struct build_id_text hex = build_id_format(id);
	AUTO_FREE char *stem = str_printf(".build-id/%.2s/%s", hex.text, hex.text + 2);
	struct elf_file *file = try_roots(roots, &wish, str_printf(DEBUG_FOLDER "/%s.debug", stem));
	file = file ?: try_roots(roots, &wish, str_printf(DEBUG_FOLDER "/%s", stem));

	static const char *const in_perf_cache[] = {"debug", "elf"};
	const char *home = getenv("HOME");
	for (size_t i = 0; home && !file && i < ARRAY_LEN(in_perf_cache); i++) {
		AUTO_FREE char *path = str_printf("%s/.debug/%s/%s", home, stem, in_perf_cache[i]);
		file = keep_if_right(elf_file_open(path), &wish);
	}
	return file;
}

static struct elf_file *find_by_link(const struct debug_roots *roots, const char *path,
				     const struct image *binary, image_test *wanted)
{
	struct cursor link = section_bytes(image_section(binary, ".gnu_debuglink", NULL));
	const char *name = cursor_string(&link), *base = strrchr(path, '/');
	cursor_take(&link, -(strlen(name) + 1) % 4);
	struct wish wish = {binary->build_id, true, cursor_u32(&link), wanted};
	if (link.failed || !base || strchr(name, '/'))
		return NULL;
	int folder = (int)(base - path);
	struct elf_file *file = try_roots(roots, &wish, str_printf("%.*s/%s", folder, path, name));
	file = file ?: try_roots(roots, &wish, str_printf("%.*s/.debug/%s", folder, path, name));
	return file
		       ?: try_roots(roots, &wish,
				    str_printf(DEBUG_FOLDER "%.*s/%s", folder, path, name));
}

// /proc shows the paths of a process in a chroot from outside. Gives the path within, or NULL.
static const char *path_in_chroot(int root_fd, const char *path)
{
	if (root_fd < 0)
		return NULL;
	AUTO_FREE char *link = str_printf("/proc/self/fd/%d", root_fd);
	char root[PATH_MAX];
	ssize_t length = readlink(link, root, sizeof(root));
	return length > 1 && !strncmp(path, root, (size_t)length) && path[length] == '/'
		       ? path + length
		       : NULL;
}

struct elf_file *find_debug_file(const struct debug_roots *roots, const char *path,
				 const struct image *binary, image_test *wanted)
{
	struct elf_file *file = find_by_build_id(roots, &binary->build_id, wanted);
	file = file ?: find_by_link(roots, path, binary, wanted);
	const char *inside = file ? NULL : path_in_chroot(roots->root_fd, path);
	return inside ? find_by_link(roots, inside, binary, wanted) : file;
}

struct elf_file *open_mini_debug_info(const struct image *binary)
{
	struct cursor packed = section_bytes(image_section(binary, ".gnu_debugdata", NULL));
	CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	if (!cursor_left(&packed) ||
	    lzma_stream_decoder(&stream, MAX_MINI_DEBUG_INFO, 0) != LZMA_OK)
		return NULL;
	AUTO_CLOSE int fd = memfd_create("gnu_debugdata", MFD_CLOEXEC);
	stream.next_in = packed.at;
	stream.avail_in = cursor_left(&packed);
	lzma_ret state = LZMA_OK;
	while (state == LZMA_OK && stream.total_out < MAX_MINI_DEBUG_INFO) {
		uint8_t chunk[65536];
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		state = lzma_code(&stream, LZMA_FINISH);
		if (!file_write_all(fd, chunk, sizeof(chunk) - stream.avail_out))
			return NULL;
	}
	return state == LZMA_STREAM_END ? elf_file_adopt(TAKE_FD(fd)) : NULL;
}
