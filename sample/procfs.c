#include "sample/procfs.h"

#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#define MAX_MAPS_SIZE (256 << 20)

static void list_numbers(const char *path, struct id_list *ids)
{
	DIR *folder = opendir(path);
	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));) {
		uint32_t id = (uint32_t)strtoul(entry->d_name, NULL, 10);
		if (id)
			vec_push(ids, id);
	}
	closedir(folder);
}

bool proc_is_ours(void)
{
	char self[16] = {};
	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

void proc_list_processes(struct id_list *pids)
{
	list_numbers("/proc", pids);
}

void proc_list_threads(uint32_t pid, struct id_list *tids)
{
	AUTO_FREE char *path = str_printf("/proc/%u/task", pid);
	list_numbers(path, tids);
}

size_t proc_count_descriptors(void)
{
	// The list leaves out descriptor 0, and has the one that reads it.
	AUTO_FREE_VEC struct id_list fds = {};
	list_numbers("/proc/self/fd", &fds);
	return fds.len;
}

// A file of a task comes whole in one read. Attaching reads thousands, so the checks that
// file_text() makes on an untrusted path are spared. Gives its length, or -1.
__attribute__((format(printf, 3, 4))) static ssize_t read_at_once(char *text, size_t room,
								  const char *path_format, ...)
{
	char path[64];
	va_list arguments;
	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t length = fd < 0 ? -1 : read(fd, text, room - 1);
	text[MAX(length, 0)] = '\0';
	return length;
}

bool proc_thread_name(uint32_t pid, uint32_t tid, char name[PROC_NAME_SIZE])
{
	ssize_t length = read_at_once(name, PROC_NAME_SIZE, "/proc/%u/task/%u/comm", pid, tid);
	if (length > 0)
		name[length - 1] = '\0'; // The kernel's newline.
	return length > 0;
}

bool proc_stat(uint32_t id, bool whole_process, struct proc_stat *ret)
{
	char text[2048];
	if (whole_process)
		read_at_once(text, sizeof(text), "/proc/%u/stat", id);
	else
		read_at_once(text, sizeof(text), "/proc/%u/task/%u/stat", id, id);
	// The name before it may hold anything, parentheses too.
	char *at = strrchr(text, ')');
	if (!at || strlen(at) < 3)
		return false;
	char state = at[2];
	at += 3;
	uint64_t fields[50] = {}; // Numbered as in proc(5).
	for (size_t i = 4; i < ARRAY_LEN(fields); i++)
		fields[i] = strtoull(at, &at, 10);
	uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	*ret = (struct proc_stat){
		.gone = (state == 'Z' || state == 'X') && (!whole_process || fields[20] <= 1),
		.parent = (uint32_t)fields[4],
		.has_memory = fields[23],
		.user_ns = fields[14] * tick_ns,
		.system_ns = fields[15] * tick_ns,
		.started_ns = fields[22] * tick_ns,
		.arguments_start = fields[48],
		.arguments_end = fields[49],
	};
	return true;
}

int64_t proc_status_number(uint32_t id, const char *field, int64_t fallback)
{
	AUTO_FREE char *text = file_text("/proc/%u/status", id);
	AUTO_FREE char *label = str_printf("\n%s:\t", field);
	char *line = text ? strstr(text, label) : NULL;
	if (!line)
		return fallback;
	*strchrnul(line + 1, '\n') = '\0';
	return strtoll(strrchr(line, '\t'), NULL, 10);
}

// A line reads: START-END rwxp OFFSET MAJOR:MINOR INODE PATH
static bool parse_code_mapping(char *line, struct process_record *map)
{
	map->start = strtoull(line, &line, 16);
	if (*line != '-')
		return false;
	map->end = strtoull(line + 1, &line, 16);
	if (strnlen(line, 5) < 5 || line[3] != 'x')
		return false;
	map->offset = strtoull(line + 5, &line, 16);
	unsigned major = (unsigned)strtoul(line, &line, 16);
	if (*line != ':')
		return false;
	unsigned minor = (unsigned)strtoul(line + 1, &line, 16);
	map->device = makedev(major, minor);
	map->inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	map->text = *line ? line : "//anon";
	return true;
}

void proc_maps_read(uint32_t pid, uint32_t tid, struct proc_maps *maps)
{
	AUTO_FREE char *path = str_printf("/proc/%u/task/%u/maps", pid, tid);
	if (failed(file_read(path, MAX_MAPS_SIZE, &maps->text)))
		return;
	for (char *rest = maps->text.items, *line; (line = strsep(&rest, "\n"));) {
		struct process_record map = {.change = PROCESS_MAP, .pid = pid, .tid = tid};
		if (parse_code_mapping(line, &map))
			vec_push(&maps->records, map);
	}
}

void proc_maps_free(struct proc_maps *maps)
{
	vec_free(&maps->records);
	buffer_free(&maps->text);
}

// A time namespace shifts our clock, but not the kernel's stamps.
static uint64_t namespace_offset_ns;

static void read_namespace_offset(void)
{
	AUTO_FREE char *text = file_text("/proc/self/timens_offsets");
	if (!text || !starts_with(text, "monotonic"))
		return;
	char *at = text + strlen("monotonic");
	uint64_t seconds = (uint64_t)strtoll(at, &at, 10);
	namespace_offset_ns = seconds * NS_PER_S + strtoull(at, NULL, 10);
}

uint64_t sample_clock_ns(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, read_namespace_offset);
	return clock_ns(CLOCK_MONOTONIC) - namespace_offset_ns;
}
