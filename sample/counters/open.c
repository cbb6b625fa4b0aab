#include "sample/counters/open.h"

#include "base/file.h"
#include "sample/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define MOST_PRECISE 3
#define SECCOMP_FILTERED 2

int counter_open(const union event_attr *attr, struct counter_place place, int leader_fd)
{
	// An older kernel takes the larger size as long as the excess is zero.
	union event_attr sized = *attr;
	sized.fields.size = sizeof(sized);
	bool cgroup = place.tid == EVERY_TASK && place.cgroup_fd >= 0;
	return (int)syscall(SYS_perf_event_open, &sized, cgroup ? place.cgroup_fd : place.tid,
			    place.cpu, leader_fd,
			    PERF_FLAG_FD_CLOEXEC | (cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

union event_attr dummy_attr(void)
{
	union event_attr attr = {.words = {}};
	attr.fields.type = PERF_TYPE_SOFTWARE;
	attr.fields.config = PERF_COUNT_SW_DUMMY;
	attr.fields.disabled = attr.fields.exclude_kernel = attr.fields.exclude_hv = 1;
	return attr;
}

bool is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool is_software(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
	       attr->type == PERF_TYPE_BREAKPOINT;
}

static bool is_hardware(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
	       attr->type == PERF_TYPE_RAW;
}

bool counter_is_missing(int errnum, const struct perf_event_attr *attr)
{
	// x86 says EINVAL for a cache event that the CPU lacks.
	bool lacks = errnum == EOPNOTSUPP || (errnum == EINVAL && attr->type == PERF_TYPE_HW_CACHE);
	return errnum == ENOENT || errnum == ENODEV || errnum == ENXIO ||
	       (lacks && !attr->precise_ip);
}

static bool opens(const union event_attr *attr, struct counter_place place)
{
	AUTO_CLOSE int fd = counter_open(attr, place, -1);
	return fd >= 0;
}

static struct error *no_events_at_all(int errnum, int64_t paranoid)
{
	if (errnum == EACCES && paranoid > 2)
		return error_hint(error_new("kernel.perf_event_paranoid is %" PRId64
					    ", which forbids all profiling to ordinary users",
					    paranoid),
				  "run as root, or: sudo sysctl kernel.perf_event_paranoid=2");
	if (proc_status_number((uint32_t)getpid(), "Seccomp", 0) == SECCOMP_FILTERED)
		return error_hint(
			error_os(errnum, "a seccomp filter blocks perf_event_open"),
			"in Docker or Podman add --cap-add PERFMON, or use a seccomp profile that allows the call");
	if (errnum == ENOSYS)
		return error_hint(error_new("this kernel has no perf_event_open"),
				  "use one built with CONFIG_PERF_EVENTS");
	return error_hint(error_os(errnum, "a security module blocks perf_event_open"),
			  "look for the denial in the log of SELinux or AppArmor");
}

// Tries simpler counters to find which part of the request needs the privilege.
static struct error *denial(int errnum, const char *name, const union event_attr *attr,
			    struct counter_place place)
{
	int64_t paranoid = file_number(2, "/proc/sys/kernel/perf_event_paranoid");
	struct counter_place self = {0, ANY_CPU, -1};
	union event_attr simple = dummy_attr();
	if (!opens(&simple, self))
		return no_events_at_all(errno, paranoid);
	if (!opens(&simple, place) && place.tid == EVERY_TASK)
		return error_hint(
			error_new(
				"measuring whole CPUs or a cgroup needs privileges, as kernel.perf_event_paranoid is %" PRId64,
				paranoid),
			"run as root or with CAP_PERFMON, or: sudo sysctl kernel.perf_event_paranoid=0");
	if (!opens(&simple, place))
		return error_hint(
			error_new(
				"no permission to attach to %d: it belongs to another user, or has changed its privileges",
				place.tid),
			"run prec as its user, or as root");
	simple.fields.exclude_kernel = attr->fields.exclude_kernel;
	if (!opens(&simple, place))
		return error_hint(
			error_new("%s needs kernel mode, which kernel.perf_event_paranoid %" PRId64
				  " forbids",
				  name, paranoid),
			"run as root or with CAP_PERFMON, or: sudo sysctl kernel.perf_event_paranoid=1");
	if (attr->fields.type == PERF_TYPE_TRACEPOINT)
		return error_hint(
			error_new(
				"the fields of %s need privileges, as kernel.perf_event_paranoid is %" PRId64,
				name, paranoid),
			"run as root or with CAP_PERFMON, or: sudo sysctl kernel.perf_event_paranoid=-1");
	if (!geteuid())
		return error_hint(
			error_os(errnum, "the kernel refuses %s even to root", name),
			"it may need a capability that is missing here, a whole CPU (-a), or another kernel");
	return error_hint(error_os(errnum, "the kernel keeps %s to privileged users", name),
			  "run as root");
}

static struct error *unsupported(const char *name, const union event_attr *attr,
				 struct counter_place place)
{
	union event_attr cycles = dummy_attr();
	cycles.fields.type = PERF_TYPE_HARDWARE;
	cycles.fields.config = PERF_COUNT_HW_CPU_CYCLES;
	if (is_hardware(&attr->fields) && !opens(&cycles, place))
		return error_hint(
			error_new(
				"%s is not supported: this machine has no hardware PMU, as is usual in a virtual machine",
				name),
			"use a software event such as cpu-clock, or turn on the hypervisor's virtual PMU; `prec list` shows what opens");
	return error_hint(error_new("%s is not supported by this CPU or kernel", name),
			  "`prec list` shows what opens");
}

static struct error *bad_settings(int errnum, const char *name, const union event_attr *attr,
				  struct counter_place place)
{
	union event_attr simpler = *attr;
	struct perf_event_attr *fields = &simpler.fields;
	if (opens(&simpler, place))
		return error_hint(
			error_new("%s does not fit in its group", name),
			"make the group smaller, keep it to one PMU, or let it break up with :W");
	fields->precise_ip = 0;
	if (attr->fields.precise_ip && opens(&simpler, place))
		return error_hint(error_new("%s is more precise than this machine can be", name),
				  "use :P for the highest precision that opens");
	fields->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	fields->branch_sample_type = 0;
	if (attr->fields.branch_sample_type && opens(&simpler, place))
		return error_hint(
			error_new("this machine cannot record branches (LBR) with %s", name),
			"leave out -b, -j and branch_type=, and use -g for stacks");
	fields->sample_type = fields->sample_period = fields->freq = 0;
	fields->exclude_user = fields->exclude_kernel = fields->exclude_hv = 0;
	if (attr->fields.sample_period && !attr->fields.exclude_user &&
	    !attr->fields.exclude_kernel && opens(&simpler, place))
		return error_hint(error_new("%s can be counted but not sampled", name),
				  "use: prec stat -e %s", name);
	if (fields->type == PERF_TYPE_BREAKPOINT)
		return error_hint(
			error_os(errnum, "the CPU cannot watch %s", name),
			"align the address to a length of 1, 2, 4 or 8; x86 has no read-only breakpoints, so use rw");
	return error_hint(
		error_os(errnum, "the kernel rejects the settings of %s", name),
		"`prec explain` shows them; some PMUs only count (try `prec stat`), or take no u or k modifier");
}

struct error *out_of_descriptors(void)
{
	struct rlimit files = {};
	getrlimit(RLIMIT_NOFILE, &files);
	return error_hint(error_new("out of file descriptors: the hard limit is %ju",
				    (uintmax_t)files.rlim_max),
			  "raise it with ulimit -Hn, or use fewer events");
}

struct error *counter_refusal(int errnum, const struct event *event, const union event_attr *attr,
			      struct counter_place place)
{
	const char *name = event ? event->name : "a counter";
	switch (errnum) {
	case EACCES:
	case EPERM:
	case ENOSYS:
		return denial(errnum, name, attr, place);
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return unsupported(name, attr, place);
	case EINVAL:
	case EOPNOTSUPP:
		return bad_settings(errnum, name, attr, place);
	case ESRCH:
		return error_new("no such process: %d", place.tid);
	case EMFILE:
		return out_of_descriptors();
	case ENOSPC:
		return error_hint(error_new("no breakpoint register is free for %s", name),
				  "most CPUs have four; a debugger may hold some");
	case EBUSY:
		return error_hint(error_new("another program has the PMU of %s to itself", name),
				  "stop the other profiler");
	case E2BIG:
		return error_hint(
			error_new("%s uses settings that this kernel is too old for", name),
			"leave out config3, or use a newer kernel");
	default:
		return error_os(errnum, "cannot open %s", name);
	}
}

// Returns whether there was anything left to give up.
static bool concede(int errnum, const struct event *event, struct perf_event_attr *attr,
		    struct agreement *agreement)
{
	if (errnum == EACCES && !attr->exclude_kernel && !attr->exclude_user &&
	    !event->levels_chosen) {
		attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 1;
		return agreement->kernel_denied = true;
	}
	if (errnum != EINVAL && errnum != EOPNOTSUPP && errnum != ENOENT)
		return false;
	// Some PMUs need guests left out, and others cannot do it.
	if (!event->guest_chosen && attr->exclude_guest) {
		attr->exclude_guest = 0;
		return true;
	}
	if (!event->most_precise || !attr->precise_ip)
		return false;
	attr->precise_ip--;
	attr->exclude_guest |= !event->guest_chosen;
	return true;
}

int counter_negotiate(const struct event *event, union event_attr *attr, struct counter_place place,
		      struct agreement *ret)
{
	struct perf_event_attr *fields = &attr->fields;
	bool software = is_software(fields);
	fields->exclude_guest |= !event->guest_chosen && !software;
	fields->exclude_callchain_kernel |= fields->exclude_kernel;
	if (event->most_precise)
		fields->precise_ip = software ? 0 : MOST_PRECISE;
	*ret = (struct agreement){};
	for (;;) {
		union event_attr trial = *attr;
		trial.fields.disabled = 1;
		trial.fields.enable_on_exec = trial.fields.inherit = 0;
		ret->fd = counter_open(&trial, place, -1);
		int errnum = ret->fd < 0 ? errno : 0;
		if (!errnum || !concede(errnum, event, fields, ret))
			return errnum;
	}
}

size_t counter_try_group(const union event_attr *attrs, size_t count, struct counter_place place,
			 int *errnum)
{
	AUTO_FREE_VEC VEC(int) fds = {};
	while (fds.len < count) {
		int fd = counter_open(&attrs[fds.len], place, fds.len ? fds.items[0] : -1);
		if (fd < 0)
			break;
		vec_push(&fds, fd);
	}
	*errnum = errno;
	counters_close(fds.items, fds.len, false);
	return fds.len;
}

struct error *counter_filter(int fd, const struct event *event)
{
	if (!event->filter || !ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter))
		return NULL;
	if (!event->tracepoint)
		return error_hint(
			error_new("--filter applies to tracepoints, and %s is none", event->name),
			"put it straight after the tracepoint's -e");
	return error_hint(error_os(errno, "the kernel rejects the filter '%s' for %s",
				   event->filter, event->name),
			  "its fields are listed in events/%s/format of tracefs",
			  event->tracepoint);
}

bool event_runs_on(const struct event *event, int cpu)
{
	return (event->cpu == ANY_CPU || event->cpu == cpu) &&
	       (!event->cpus.len || cpu_list_has(&event->cpus, cpu));
}

void counters_close(const int *fds, size_t count, bool slow)
{
	int done[2] = {-1, -1};
	if (slow && !pipe2(done, O_CLOEXEC) && !fork()) {
		// Holds its copies until we have closed ours, and keeps no pipeline waiting.
		close_range(STDIN_FILENO, STDERR_FILENO, 0);
		close(done[1]);
		char none;
		_exit(read(done[0], &none, 1) != 0);
	}
	for (size_t i = 0; i < count; i++)
		close(fds[i]);
	close_guard(&done[0]);
	close_guard(&done[1]);
}
