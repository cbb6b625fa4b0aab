#include "sample/tasks/live_code.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>

// Private copies guard against a file being overwritten in place before its symbols are read.
#define LARGEST_COPY (8 << 20)
#define ALL_COPIES (16 << 20)
// Files are stamped from a clock that lags by up to a tick.
#define FILE_CLOCK_LAG_NS (10 * NS_PER_MS)
// Up to three for the file at hand, and some for reading /proc, debug files and the like.
#define SPARE_DESCRIPTORS 10
// The kernel's fixed inode number for the namespace that it starts with.
#define FIRST_PID_NAMESPACE 0xeffffffc

struct live_code {
	struct stat own_root, own_mounts;
	uint64_t copy_budget, budget_renewed_ns;
	_Atomic uint64_t last_new_file_ns;
	_Atomic bool out_of_descriptors;
};

struct live_code *live_code_new(void)
{
	struct live_code *live = NEW(struct live_code);
	stat("/", &live->own_root);
	stat("/proc/self/ns/mnt", &live->own_mounts);
	return live;
}

void live_code_free(struct live_code *live)
{
	free(live);
}

bool live_code_out_of_descriptors(const struct live_code *live)
{
	return live->out_of_descriptors;
}

uint64_t live_code_last_new_file_ns(const struct live_code *live)
{
	return live->last_new_file_ns;
}

static bool can_hold_another(struct live_code *live)
{
	struct rlimit files = {};
	getrlimit(RLIMIT_NOFILE, &files);
	AUTO_CLOSE int lowest_free = dup(STDERR_FILENO);
	if (lowest_free >= 0 && (rlim_t)lowest_free + SPARE_DESCRIPTORS <= files.rlim_cur)
		return true;
	live->out_of_descriptors = true;
	return false;
}

static uint64_t real_time_of(uint64_t time_ns)
{
	return clock_ns(CLOCK_REALTIME) - (sample_clock_ns() - time_ns);
}

void code_file_adopt(struct code_file *file, int fd)
{
	struct stat status = {};
	fstat(fd, &status);
	file->fd = fd;
	file->fd_size = (uint64_t)status.st_size;
	file->fd_modified_ns = timespec_ns(status.st_mtim);
}

// On overlayfs and btrfs, stat() gives other numbers than the kernel's records do. Mapping the
// file ourselves shows which it would give for this one.
static bool maps_as(int fd, const struct process_record *map)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	if (page == MAP_FAILED)
		return false;
	CLEANUP(proc_maps_free) struct proc_maps own = {};
	proc_maps_read((uint32_t)getpid(), (uint32_t)gettid(), &own);
	munmap(page, 1);
	vec_for(mapping, &own.records) {
		if (mapping->start == (uintptr_t)page)
			return mapping->device == map->device && mapping->inode == map->inode;
	}
	return false;
}

static bool is_the_mapped_file(int fd, const struct stat *status, const struct process_record *map,
			       struct build_id *build_id)
{
	AUTO(image) *image = image_open(fd);
	*build_id = image ? image->build_id : (struct build_id){};
	if (map->build_id.size)
		return build_id_equal(build_id, &map->build_id);
	if ((status->st_dev != map->device || status->st_ino != map->inode) && !maps_as(fd, map))
		return false;
	// An inode outlives its content, and its number is soon reused. A stamp in the future only
	// shows another machine's clock. Files other than ELF, such as a jitdump, are meant to
	// grow.
	uint64_t modified_ns = timespec_ns(status->st_mtim);
	bool since_mapped = map->time_ns && modified_ns > real_time_of(map->time_ns) &&
			    modified_ns <= clock_ns(CLOCK_REALTIME);
	return !image || !since_mapped;
}

static bool try_path(char *owned_path, const struct process_record *map, struct code_file *file)
{
	AUTO_FREE char *path = owned_path;
	struct stat status;
	struct build_id build_id;
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, 0, &status);
	if (fd < 0 || !is_the_mapped_file(fd, &status, map, &build_id))
		return false;
	file->fd = TAKE_FD(fd);
	file->fd_size = (uint64_t)status.st_size;
	file->fd_modified_ns = timespec_ns(status.st_mtim);
	file->identity = (struct file_identity){build_id, file->fd_size, status.st_ino,
						file->fd_modified_ns};
	return true;
}

bool code_file_open_at_path(struct code_file *file, const struct process_record *map)
{
	return try_path(str_copy(file->path), map, file);
}

// A deleted file is left in map_files, which takes privileges, and in exe if it is the program.
static bool try_through(uint32_t id, const struct process_record *map, struct code_file *file)
{
	return try_path(str_printf("/proc/%u/root%s", id, file->path), map, file) ||
	       try_path(str_printf("/proc/%u/map_files/%lx-%lx", id, map->start, map->end), map,
			file) ||
	       try_path(str_printf("/proc/%u/exe", id), map, file);
}

static bool is_same(const char *path, const struct stat *own)
{
	struct stat status;
	return stat(path, &status) ||
	       (status.st_dev == own->st_dev && status.st_ino == own->st_ino);
}

static int open_foreign_root(const struct live_code *live, uint32_t id)
{
	AUTO_FREE char *root = str_printf("/proc/%u/root", id);
	AUTO_FREE char *mounts = str_printf("/proc/%u/ns/mnt", id);
	if (is_same(root, &live->own_root) && is_same(mounts, &live->own_mounts))
		return -1;
	return open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

// Package managers replace files by renaming, which leaves our descriptor's content alone.
static bool may_be_overwritten(const char *path)
{
	return !starts_with(path, "/usr/") && !starts_with(path, "/lib") &&
	       !starts_with(path, "/bin/") && !starts_with(path, "/sbin/");
}

static void take_private_copy(struct live_code *live, struct binary *binary)
{
	// By the time the budget is renewed, the copies of short-lived programs have been dropped.
	uint64_t now_ns = sample_clock_ns();
	if (!live->budget_renewed_ns || now_ns - live->budget_renewed_ns > 60 * NS_PER_S) {
		live->budget_renewed_ns = now_ns;
		live->copy_budget = ALL_COPIES;
	}
	struct code_file *file = &binary->file;
	if (file->fd_size > MIN(LARGEST_COPY, live->copy_budget))
		return;
	AUTO_CLOSE int copy = memfd_create("prec-code", MFD_CLOEXEC);
	off_t start = 0;
	if (sendfile(copy, file->fd, &start, file->fd_size) != (ssize_t)file->fd_size ||
	    !code_file_unchanged(file))
		return;
	live->copy_budget -= file->fd_size;
	binary->original_fd = file->fd;
	code_file_adopt(file, TAKE_FD(copy));
}

static void open_file(struct live_code *live, const struct process_record *map,
		      struct binary *binary)
{
	struct code_file *file = &binary->file;
	if (file->path[0] != '/' || !can_hold_another(live))
		return;
	live->last_new_file_ns = sample_clock_ns();
	if (!try_through(map->tid, map, file) &&
	    !(map->pid != map->tid && try_through(map->pid, map, file)) &&
	    !code_file_open_at_path(file, map))
		return;
	file->root_fd = open_foreign_root(live, map->tid);
	if (may_be_overwritten(file->path))
		take_private_copy(live, binary);
}

// Every 64-bit process has the same vDSO as we do.
static void open_vdso(const struct process_record *map, struct code_file *file)
{
	const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!own || map->start <= UINT32_MAX)
		return;
	AUTO_CLOSE int copy = memfd_create("prec-vdso", MFD_CLOEXEC);
	if (!file_write_all(copy, own, own->e_shoff + (size_t)own->e_shnum * own->e_shentsize))
		return;
	code_file_adopt(file, TAKE_FD(copy));
	AUTO(image) *image = image_open(file->fd);
	if (image)
		file->identity.build_id = image->build_id;
}

static void open_code(void *context, const struct process_record *map, struct binary *binary)
{
	if (map->change == PROCESS_KERNEL_MAP)
		binary->file.kernel_base = map->start;
	else if (binary->file.kind == CODE_VDSO)
		open_vdso(map, &binary->file);
	else
		open_file(context, map, binary);
}

static void open_jit(void *context, uint32_t pid, uint64_t born_ns, bool by_exec,
		     struct code_file *file)
{
	if (!can_hold_another(context))
		return;
	struct jit_source *jit = &file->jit;
	struct proc_stat process;
	bool alive = proc_stat(pid, true, &process) && !process.gone;
	AUTO_FREE char *tmp = alive ? str_printf("/proc/%u/root/tmp", pid) : str_copy("/tmp");
	// Its /tmp could be a link to anywhere of ours.
	jit->tmp_fd = open(tmp, O_PATH | O_DIRECTORY | O_CLOEXEC | (alive ? O_NOFOLLOW : 0));
	jit->own_pid = (uint32_t)proc_status_number(pid, "NSpid", pid);
	jit->uid = (uint32_t)proc_status_number(pid, "Uid", geteuid());
	// /proc gives the time of the fork, and the pid's map may be that of the program before.
	jit->started_ns =
		alive && !by_exec
			? clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_BOOTTIME) - process.started_ns)
			: real_time_of(born_ns);
	jit->started_ns -= FILE_CLOCK_LAG_NS;
}

struct code_finder live_code_finder(struct live_code *live)
{
	struct stat pids;
	bool nested = !stat("/proc/self/ns/pid", &pids) && pids.st_ino != FIRST_PID_NAMESPACE;
	return (struct code_finder){.open = open_code,
				    .open_jit = open_jit,
				    .context = live,
				    .in_pid_namespace = nested};
}
