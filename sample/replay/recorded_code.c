#include "sample/replay/recorded_code.h"

#include "base/file.h"
#include "base/text.h"
#include "mmap/perfdata/format.h"
#include "sample/tasks/live_code.h"
#include "sample/tasks/live_kernel.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

// No clock that can be read is exactly perf's default one.
#define CLOCK_SLACK_NS (10 * NS_PER_S)
// A runtime may write its map as it exits.
#define LAST_WRITE_NS (2 * NS_PER_S)

struct recorded_code {
	struct recording *recording;
	const struct perf_state *state;
	binary_search *search;
	const char *symfs;
	struct live_code *live;
	struct code_finder live_finder;

	bool same_host, other_host; // Neither, if the file does not say.
	bool same_release, same_kernel, kernel_moved, lacks_kernel_id, doubts_ids;
	bool timed, monotonic;	// Without times, only build ids prove anything.
	uint64_t clock_zero_ns; // Since 1970: when the samples' clock read 0, in this boot.
	uint64_t kernel_base;	// For the mapping at hand.
	char *module_name;
	bool kernel_end_checked;
	uint64_t kernel_end; // Where the running kernel was found to end, or 0.
};

struct recorded_code *recorded_code_new(struct perf_reader *reader, binary_search *search,
					const char *symfs)
{
	struct recorded_code *code = NEW(struct recorded_code);
	struct recording *recording = perf_reader_recording(reader);
	const struct perf_event_attr *attr = &recording->events.items[0].attr;
	struct utsname own = {};
	uname(&own);
	bool same_host = recording->host && !strcmp(recording->host, own.nodename);
	*code = (struct recorded_code){
		.recording = recording,
		.state = perf_reader_state(reader),
		.search = search,
		.symfs = symfs,
		.live = live_code_new(),
		.same_host = same_host,
		.other_host = recording->host && !same_host,
		.same_release = recording->kernel && !strcmp(recording->kernel, own.release),
		.timed = attr->sample_id_all && attr->sample_type & PERF_SAMPLE_TIME,
		.monotonic = attr->use_clockid && attr->clockid == CLOCK_MONOTONIC,
	};
	code->live_finder = live_code_finder(code->live);
	bool chosen = attr->use_clockid && attr->clockid >= 0 && attr->clockid <= CLOCK_BOOTTIME;
	uint64_t reading = clock_ns(chosen ? attr->clockid : CLOCK_MONOTONIC_RAW);
	code->clock_zero_ns = clock_ns(CLOCK_REALTIME) - reading;
	return code;
}

void recorded_code_free(struct recorded_code *code)
{
	if (!code)
		return;
	live_code_free(code->live);
	free(code->module_name);
	free(code);
}

static uint64_t boot_time_ns(void)
{
	return clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
}

static bool may_be_this_boot(const struct recorded_code *code)
{
	uint64_t written_ns = code->recording->written_ns ?: clock_ns(CLOCK_REALTIME);
	return !code->other_host && !code->kernel_moved &&
	       code->clock_zero_ns + code->state->latest_ns <= written_ns + CLOCK_SLACK_NS;
}

// The latest that a record's time can have been, since 1970, going by when the file was finished.
static uint64_t time_by_file(const struct recorded_code *code, uint64_t time_ns)
{
	const struct recording *recording = code->recording;
	uint64_t written_ns = recording->written_ns ?: clock_ns(CLOCK_REALTIME);
	uint64_t last_ns = MAX(MAX(recording->last_ns, code->state->latest_ns), time_ns);
	return written_ns - MIN(last_ns - time_ns, written_ns);
}

// The same by all that is known: a copy of the file is younger than the recording.
static uint64_t real_time(const struct recorded_code *code, uint64_t time_ns)
{
	const struct recording *recording = code->recording;
	if (recording->clock_real_ns)
		return recording->clock_real_ns + time_ns - recording->clock_ns;
	return MIN(time_by_file(code, time_ns),
		   may_be_this_boot(code) ? code->clock_zero_ns + time_ns : boot_time_ns());
}

// What perf found in place has no time.
static uint64_t mapped_at(const struct recorded_code *code, const struct process_record *map)
{
	return map->time_ns ?: code->recording->first_ns;
}

// An inode's number is soon reused, and some file systems count how often.
static bool is_other_generation(int fd, const struct process_record *map)
{
	long generation = 0;
	return map->generation && !ioctl(fd, FS_IOC_GETVERSION, &generation) &&
	       (uint32_t)generation != (uint32_t)map->generation;
}

// perf lists the ids that files have when it ends.
static bool changed_while_recording(const struct recorded_code *code,
				    const struct process_record *map, const char *path)
{
	struct stat status;
	if (!code->same_host || !code->timed)
		return false;
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, 0, &status);
	if (fd < 0 || timespec_ns(status.st_mtim) > code->recording->written_ns)
		return false;
	uint64_t modified_ns = timespec_ns(status.st_mtim), time_ns = mapped_at(code, map);
	// The closer estimate can be early, which must not cost a fresh build its names.
	bool replaced = (map->inode && status.st_ino != map->inode) || is_other_generation(fd, map);
	return modified_ns > (replaced ? real_time(code, time_ns) : time_by_file(code, time_ns));
}

// perf lists an id for each path, and once a process in a container has gone, it reads the host's
// file. That shows if the file with the id was there all along, and yet another was mapped.
static bool is_id_of_bystander(const struct recorded_code *code, const struct process_record *map,
			       const char *path, const struct build_id *id)
{
	struct statx there;
	// An overlay may put its layer's number in the high bits of an inode.
	if (!code->same_host || !code->timed || !map->inode || !may_be_this_boot(code) ||
	    statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME, &there) ||
	    (uint32_t)there.stx_ino == (uint32_t)map->inode || !(there.stx_mask & STATX_BTIME))
		return false;
	uint64_t born_ns = (uint64_t)there.stx_btime.tv_sec * NS_PER_S + there.stx_btime.tv_nsec;
	if (born_ns > real_time(code, mapped_at(code, map)))
		return false;
	AUTO_CLOSE int fd = code->search(NULL, path, id);
	struct stat found;
	return fd >= 0 && !fstat(fd, &found) && found.st_ino == there.stx_ino;
}

static void open_by_inode(const struct recorded_code *code, const struct process_record *map,
			  struct code_file *file)
{
	struct process_record untimed = *map;
	untimed.time_ns = 0;
	if (code->other_host || !code->timed || !map->inode ||
	    !code_file_open_at_path(file, &untimed))
		return;
	// A jitdump grows after it is mapped, and its times are of no use on another clock.
	bool right = ends_with(file->path, ".dump")
			     ? code->monotonic && may_be_this_boot(code)
			     : file->fd_modified_ns <= real_time(code, mapped_at(code, map));
	if (right && !is_other_generation(file->fd, map))
		return;
	close(TAKE_FD(file->fd));
	file->identity = (struct file_identity){};
}

static void open_file(struct recorded_code *code, const struct process_record *map,
		      struct code_file *file)
{
	if (file->path[0] != '/')
		return;
	struct build_id id = map->build_id;
	if (!id.size && !changed_while_recording(code, map, file->path))
		id = recording_build_id(code->recording, map->text);
	bool doubted =
		!map->build_id.size && id.size && is_id_of_bystander(code, map, file->path, &id);
	if (!id.size || doubted) {
		open_by_inode(code, map, file);
		code->doubts_ids |= doubted && file->fd < 0;
		return;
	}
	file->identity.build_id = id;
	int fd = code->search(code->symfs, file->path, &id);
	if (fd >= 0)
		code_file_adopt(file, fd);
}

static void open_vdso(struct recorded_code *code, const struct process_record *map,
		      struct binary *binary)
{
	struct code_file *file = &binary->file;
	// The list has one "[vdso]", and a 32-bit process on a 64-bit kernel has another.
	struct build_id id = map->start > UINT32_MAX
				     ? recording_build_id(code->recording, map->text)
				     : (struct build_id){};
	if (!id.size && !code->same_kernel)
		return;
	code->live_finder.open(code->live_finder.context, map, binary);
	if (!id.size || build_id_equal(&id, &file->identity.build_id))
		return;
	close_guard(&file->fd);
	file->fd = -1;
	file->identity.build_id = id;
}

static void open_code(void *context, const struct process_record *map, struct binary *binary)
{
	struct recorded_code *code = context;
	if (map->change == PROCESS_KERNEL_MAP)
		binary->file.kernel_base = code->kernel_base;
	else if (binary->file.kind == CODE_VDSO)
		open_vdso(code, map, binary);
	else
		open_file(code, map, &binary->file);
}

static bool still_runs(const struct recorded_code *code, uint32_t pid, uint64_t born_ns)
{
	struct proc_stat process;
	return proc_stat(pid, true, &process) && !process.gone &&
	       boot_time_ns() + process.started_ns <=
		       real_time(code, born_ns ?: code->recording->first_ns);
}

// Pids are reused, so the map of a process that has gone must have been written while it ran.
static void open_jit(void *context, uint32_t pid, uint64_t born_ns, bool by_exec,
		     struct code_file *file)
{
	struct recorded_code *code = context;
	const struct recording *recording = code->recording;
	if (!code->same_host || !code->timed || !may_be_this_boot(code))
		return;
	if (still_runs(code, pid, born_ns)) {
		code->live_finder.open_jit(code->live_finder.context, pid, born_ns, by_exec, file);
		return;
	}
	uint64_t end_ns = recording->last_ns || !recording->written_ns
				  ? real_time(code, MAX(recording->last_ns, code->state->latest_ns))
				  : recording->written_ns;
	AUTO_FREE char *path = str_printf("/tmp/perf-%u.map", pid);
	struct stat status;
	if (lstat(path, &status) || timespec_ns(status.st_mtim) > end_ns + LAST_WRITE_NS)
		return;
	file->jit.tmp_fd = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
	file->jit.own_pid = pid;
	file->jit.uid = recording->owner;
	file->jit.started_ns = real_time(code, born_ns ?: recording->first_ns);
}

struct code_finder recorded_code_finder(struct recorded_code *code)
{
	return (struct code_finder){open_code, open_jit, code, true, false};
}

// For pipe mode and -z, which list no build ids. Only a reboot replaces a kernel.
static bool is_running_kernel(struct recorded_code *code, const struct process_record *map)
{
	if (!code->same_host || !code->same_release || !code->timed || !may_be_this_boot(code))
		return false;
	// Once, as that reads all of /proc/kallsyms and a file may repeat the mapping at will.
	if (!TAKE_AS(code->kernel_end_checked, true) && kernel_ends_at(map->end))
		code->kernel_end = map->end;
	return code->kernel_end && code->kernel_end == map->end;
}

// perf appends the name of a symbol, and gives its address as the offset. Offsets from there are
// the same wherever a boot has put the kernel.
static void adapt_kernel(struct recorded_code *code, struct process_record *map)
{
	const char *symbol = map->text + strlen(KERNEL_NAME);
	map->text = KERNEL_NAME;
	if (!map->build_id.size)
		map->build_id = recording_build_id(code->recording, KERNEL_NAME);
	if (map->offset > map->start && map->offset < map->end)
		map->start = map->offset;
	struct build_id own_id = live_build_id(NULL);
	uint64_t own_base = code->other_host && !build_id_equal(&own_id, &map->build_id)
				    ? 0
				    : kernel_text_address();
	// Old versions go by _stext, which need not be where our offsets start.
	bool comparable = own_base && map->start && map->start == map->offset &&
			  (!strcmp(symbol, "_text") || map->start == own_base);
	code->kernel_moved = comparable && map->start != own_base;
	if (!map->build_id.size && comparable && is_running_kernel(code, map))
		map->build_id = own_id;
	code->same_kernel = own_id.size && build_id_equal(&own_id, &map->build_id);
	code->lacks_kernel_id = !map->build_id.size && own_base && map->start == own_base;
	code->kernel_base = code->same_kernel && comparable ? own_base : 0;
}

// "/lib/modules/6.1/kernel/snd-pcm.ko.xz" is "[snd_pcm]".
static void adapt_module(struct recorded_code *code, struct process_record *map)
{
	if (!map->build_id.size)
		map->build_id = recording_build_id(code->recording, map->text);
	const char *start = map->text[0] == '[' ? map->text + 1 : basename(map->text);
	AUTO_FREE char *name = str_copy_n(start, strcspn(start, ".]/"));
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	free(code->module_name);
	map->text = code->module_name = str_printf("[%s]", name);
	if (!code->same_kernel || !map->build_id.size)
		return;
	struct build_id own_id = live_build_id(name);
	AUTO_FREE char *address = file_text("/sys/module/%s/sections/.text", name);
	if (address && strtoull(address, NULL, 16) == map->start &&
	    build_id_equal(&own_id, &map->build_id))
		code->kernel_base = map->start;
}

void recorded_code_adapt(struct recorded_code *code, struct process_record *map)
{
	code->kernel_base = 0;
	if (starts_with(map->text, KERNEL_NAME))
		adapt_kernel(code, map);
	else if (map->text[0] == '/' || map->text[0] == '[')
		adapt_module(code, map);
	map->offset = 0;
}

bool recorded_code_lacks_kernel_id(const struct recorded_code *code)
{
	return code->lacks_kernel_id;
}

bool recorded_code_doubts_ids(const struct recorded_code *code)
{
	return code->doubts_ids;
}
