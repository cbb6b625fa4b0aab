#include "sample/target/target.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>

static bool has_tasks(const struct target *target)
{
	return target->pids.len || target->tids.len;
}

static bool has_cpus(const struct target *target)
{
	return target->all_cpus || target->cpus.len || target->cgroup;
}

enum target_kind target_kind(const struct target *target)
{
	return has_tasks(target) ? TARGET_TASKS : has_cpus(target) ? TARGET_CPUS : TARGET_COMMAND;
}

struct error *target_check(const struct target *target)
{
	if (!has_tasks(target) && !has_cpus(target) && !target->command)
		return error_hint(
			error_new("nothing to measure"),
			"give a command after --, or one of -p PID, -t TID, -a, -C CPUS and -G CGROUP");
	if (has_tasks(target) && has_cpus(target))
		return error_hint(error_new("-p and -t cannot be combined with -a, -C or -G"),
				  "choose either tasks or CPUs");
	return NULL;
}

char *quote_words(char *const *words)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
	struct buffer out = {};
	for (; *words; words++) {
		const char *word = *words, *quote = *word && !word[strspn(word, plain)] ? "" : "'";
		buffer_printf(&out, "%s%s", out.len ? " " : "", quote);
		for (; *word; word++) {
			if (*word == '\'')
				buffer_add_text(&out, "'\\'");
			buffer_add_char(&out, *word);
		}
		buffer_add_text(&out, quote);
	}
	return buffer_string(&out);
}

static void describe_ids(struct buffer *out, const char *label, const struct id_list *ids)
{
	if (ids->len)
		buffer_printf(out, "%s%s", out->len ? ", " : "", label);
	vec_for(id, ids)
		buffer_printf(out, "%c%u", id == ids->items ? ' ' : ',', *id);
}

char *target_describe(const struct target *target)
{
	if (target_kind(target) == TARGET_COMMAND)
		return quote_words(target->command);
	struct buffer out = {};
	describe_ids(&out, "pid", &target->pids);
	describe_ids(&out, "tid", &target->tids);
	if (target->cgroup)
		buffer_printf(&out, "cgroup %s on ", target->cgroup);
	if (has_cpus(target))
		buffer_add_text(&out, target->cpus.len ? "CPU" : "all CPUs");
	vec_for(cpu, &target->cpus)
		buffer_printf(&out, "%c%d", cpu == target->cpus.items ? ' ' : ',', *cpu);
	return buffer_string(&out);
}

void target_free(struct target *target)
{
	vec_free(&target->pids);
	vec_free(&target->tids);
	cpu_list_free(&target->cpus);
}

// From the real /sys whatever SYSFS_PATH says: counters are opened on the real CPUs.
static struct error *read_cpus(const char *kind, struct cpu_list *cpus)
{
	AUTO_FREE char *text = file_text("/sys/devices/system/cpu/%s", kind);
	if (!text)
		return error_hint(error_os(errno, "cannot read /sys/devices/system/cpu/%s", kind),
				  "mount sysfs at /sys");
	return cpu_list_parse(text, cpus);
}

struct error *cpus_online(struct cpu_list *cpus)
{
	return read_cpus("online", cpus);
}

struct error *cpus_present(struct cpu_list *cpus)
{
	return read_cpus("present", cpus);
}

struct error *target_cpus(const struct target *target, const struct notices *notices,
			  struct cpu_list *cpus)
{
	// A task's counter may be bound to a CPU that is offline, and works once that is back.
	if (!has_cpus(target))
		return cpus_present(cpus);
	if (!target->cpus.len)
		return cpus_online(cpus);
	CLEANUP(cpu_list_free) struct cpu_list online = {};
	TRY(cpus_online(&online));
	vec_for(cpu, &target->cpus) {
		if (cpu_list_has(&online, *cpu))
			vec_push(cpus, *cpu);
	}
	AUTO_FREE char *choice = file_text("/sys/devices/system/cpu/online");
	if (!cpus->len)
		return error_hint(error_new("none of the CPUs of -C is online"), "choose among %s",
				  choice);
	if (cpus->len < target->cpus.len)
		notice(notices, "%zu of the CPUs of -C are left out: only %s are online",
		       target->cpus.len - cpus->len, choice);
	return NULL;
}

// Version 2 has the perf_event controller unless a version 1 hierarchy has claimed it.
static char *find_cgroup_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *found = NULL;
	for (struct mntent *mount; mounts && (mount = getmntent(mounts));) {
		bool claims = !strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event");
		if (claims || (!found && !strcmp(mount->mnt_type, "cgroup2"))) {
			free(found);
			found = str_copy(mount->mnt_dir);
		}
	}
	if (mounts)
		endmntent(mounts);
	return found;
}

struct error *target_open_cgroup(const struct target *target, int *fd)
{
	*fd = -1;
	if (!target->cgroup)
		return NULL;
	AUTO_FREE char *mount = find_cgroup_mount();
	if (!mount)
		return error_hint(
			error_new(
				"no cgroup file system with the perf_event controller is mounted"),
			"mount cgroup2, or attach with -p");
	AUTO_FREE char *path = starts_with(target->cgroup, mount)
				       ? str_copy(target->cgroup)
				       : str_printf("%s/%s", mount, target->cgroup);
	*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*fd < 0)
		return error_hint(error_os(errno, "cannot open the cgroup %s", path),
				  "name it as /proc/PID/cgroup does");
	return NULL;
}
