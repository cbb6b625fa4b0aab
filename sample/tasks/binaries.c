#include "sample/tasks/binaries.h"

#include "base/file.h"
#include "base/table.h"
#include "base/text.h"
#include "sample/procfs.h"

// A build runs the same few programs over and over, and their tables are dear to load.
#define KEEP_UNUSED_NS (10 * NS_PER_S)
#define MOST_KEPT_UNUSED 128

struct binary_key {
	uint64_t device, inode;
	uint32_t path_hash;
	struct build_id build_id;
	uint8_t unused[7];
};

DEFINE_TABLE(binary_index, struct binary_key, struct binary *)

struct known_binary {
	struct binary *binary;
	struct binary_key key;
};

struct binaries {
	struct code_finder finder;
	VEC(struct known_binary) all;
	struct binary_index current; // Leaves out those that a newer file has replaced.
	uint32_t last_serial;
};

struct binaries *binaries_new(const struct code_finder *finder)
{
	struct binaries *binaries = NEW(struct binaries);
	binaries->finder = *finder;
	return binaries;
}

void binaries_free(struct binaries *binaries)
{
	vec_free(&binaries->all);
	binary_index_free(&binaries->current);
	free(binaries);
}

static struct binary *binary_new(struct binaries *binaries, enum code_kind kind, char *path)
{
	struct binary *binary = NEW(struct binary);
	binary->file.kind = kind;
	binary->file.serial = ++binaries->last_serial;
	binary->file.path = path;
	binary->file.fd = binary->file.root_fd = binary->original_fd = -1;
	binary->file.jit.tmp_fd = -1;
	binary->file.jit.dump_fd = -1;
	return binary;
}

void binary_free(struct binary *binary)
{
	if (binary->table)
		unwind_table_free(binary->table);
	const struct code_file *file = &binary->file;
	int fds[] = {file->fd, file->root_fd, file->jit.tmp_fd, file->jit.dump_fd,
		     binary->original_fd};
	for (size_t i = 0; i < ARRAY_LEN(fds); i++)
		close_guard(&fds[i]);
	free(binary->file.path);
	free(binary);
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
					       "[heap]", "[stack",    "[anon"};
	for (size_t i = 0; *path && i < ARRAY_LEN(prefixes); i++) {
		if (path[1] == prefixes[i][1] && starts_with(path, prefixes[i]))
			return true;
	}
	return !*path;
}

static struct binary *open_binary(struct binaries *binaries, const struct process_record *map)
{
	enum code_kind kind = strcmp(map->text, "[vdso]") ? CODE_ELF : CODE_VDSO;
	if (map->change == PROCESS_KERNEL_MAP)
		kind = strcmp(map->text, "[kernel.kallsyms]") ? CODE_MODULE : CODE_KERNEL;
	size_t length = strlen(map->text);
	if (ends_with(map->text, " (deleted)"))
		length -= strlen(" (deleted)");
	struct binary *binary = binary_new(binaries, kind, str_copy_n(map->text, length));
	binary->file.identity.build_id = map->build_id;
	binaries->finder.open(binaries->finder.context, map, binary);
	return binary;
}

static bool is_rewritten(const struct binary *binary)
{
	if (binary->original_fd < 0)
		return !code_file_unchanged(&binary->file);
	struct stat status;
	return fstat(binary->original_fd, &status) ||
	       (uint64_t)status.st_size != binary->file.identity.size ||
	       timespec_ns(status.st_mtim) != binary->file.identity.modified_ns;
}

// One look answers for all the mappings that were made before it.
static bool still_serves(struct binary *binary, const struct process_record *map)
{
	if (map->time_ns && map->time_ns < binary->checked_ns)
		return true;
	uint64_t now_ns = sample_clock_ns();
	if (binary->file.fd < 0 || is_rewritten(binary))
		return false;
	binary->checked_ns = now_ns;
	return true;
}

static bool is_deleted(const struct binary *binary)
{
	struct stat status;
	return binary->file.kind == CODE_ELF &&
	       !fstat(binary->original_fd >= 0 ? binary->original_fd : binary->file.fd, &status) &&
	       !status.st_nlink;
}

// Runtimes that may not have writable code map a memfd twice.
static bool holds_jit_code(const struct code_file *file)
{
	char magic[SELFMAG];
	return starts_with(file->path, "/memfd:") &&
	       (pread(file->fd, magic, SELFMAG, 0) != SELFMAG ||
		memcmp(magic, ELFMAG, SELFMAG) != 0);
}

static struct binary *unless_jit_code(struct binary *binary)
{
	return binary->file.kind == CODE_ELF && !binary->table ? NULL : binary;
}

struct binary *binaries_find(struct binaries *binaries, const struct process_record *map)
{
	if (map->change == PROCESS_MAP && is_anonymous(map->text))
		return NULL;
	struct binary_key key = {map->device,
				 map->inode,
				 hash_bytes(map->text, strlen(map->text)),
				 map->build_id,
				 {}};
	// A 32-bit process has another vDSO under the same name.
	if (!strcmp(map->text, "[vdso]"))
		key.inode = map->start <= UINT32_MAX;

	struct binary **current = &binary_index_add(&binaries->current, key, NULL)->value;
	struct binary *old = *current;
	if (old && still_serves(old, map))
		return unless_jit_code(old);
	// A file that was out of reach may be within it through this process.
	struct binary *fresh = open_binary(binaries, map);
	if (old && old->file.fd < 0 && fresh->file.fd < 0) {
		binary_free(fresh);
		return unless_jit_code(old);
	}
	if (map->change == PROCESS_MAP && !holds_jit_code(&fresh->file))
		fresh->table = unwind_table_new(&fresh->file);
	vec_push(&binaries->all, (struct known_binary){fresh, key});
	*current = fresh;
	return unless_jit_code(fresh);
}

struct binary *binaries_add_jit(struct binaries *binaries, uint32_t pid, uint64_t born_ns,
				bool by_exec)
{
	struct binary *binary = binary_new(binaries, CODE_JIT, str_printf("[JIT] tid %u", pid));
	// Tells it from an earlier process with this pid.
	binary->file.identity.inode = binary->file.serial;
	binaries->finder.open_jit(binaries->finder.context, pid, born_ns, by_exec, &binary->file);
	vec_push(&binaries->all, (struct known_binary){.binary = binary});
	return binary;
}

int binaries_open_jitdump(struct binaries *binaries, const struct process_record *map)
{
	struct binary *dump = open_binary(binaries, map);
	int fd = dump->original_fd >= 0 ? TAKE_FD(dump->original_fd) : TAKE_FD(dump->file.fd);
	binary_free(dump);
	return fd;
}

void binaries_expire(struct binaries *binaries, uint64_t now_ns, uint64_t settled_ns,
		     struct binary_list *dead)
{
	size_t kept = 0, kept_unused = 0;
	vec_for(known, &binaries->all) {
		struct binary *binary = known->binary;
		if (binary->users || !binary->unused_since_ns) {
			binary->unused_since_ns = binary->users ? 0 : now_ns;
			binary->deleted = !binary->users && is_deleted(binary);
		}
		bool unreachable = !binary->users && binary->unused_since_ns < settled_ns;
		bool worth_keeping = unreachable && binary->file.kind != CODE_JIT &&
				     settled_ns - binary->unused_since_ns < KEEP_UNUSED_NS &&
				     !binary->deleted && kept_unused++ < MOST_KEPT_UNUSED;
		if (!unreachable || worth_keeping) {
			binaries->all.items[kept++] = *known;
			continue;
		}
		struct binary_index_entry *entry =
			binary_index_find(&binaries->current, known->key);
		if (entry && entry->value == binary)
			binary_index_remove(&binaries->current, entry);
		vec_push(dead, binary);
	}
	binaries->all.len = kept;
}
