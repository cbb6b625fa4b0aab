#include "sample/doctor.h"

#include "base/file.h"
#include "base/text.h"
#include "sample/counters/plan.h"
#include "sample/counters/rings.h"
#include "sample/tasks/live_kernel.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>

#define PARANOID "kernel.perf_event_paranoid"
#define SECCOMP_FILTERED 2
// A target this large should be within reach.
#define MANY_THREADS 2000

static const struct counter_place own_task = {0, ANY_CPU, -1};

struct doctor {
	struct findings findings;
	const char *topic;
	int64_t paranoid;
	struct cpu_list online, present;
	int tracepoint_fd;
};

// Each takes over its texts.
static void is_fine(struct doctor *doctor, char *text)
{
	vec_push(&doctor->findings, (struct finding){doctor->topic, text, false, NULL});
}

static void is_limited(struct doctor *doctor, char *text, char *remedy)
{
	vec_push(&doctor->findings, (struct finding){doctor->topic, text, true, remedy});
}

static void is_refused(struct doctor *doctor, struct error *error)
{
	is_limited(doctor, TAKE(error->message), TAKE(error->hint));
	error_free(error);
}

static struct error *try_open(const char *name, const union event_attr *attr,
			      struct counter_place place)
{
	AUTO_CLOSE int fd = counter_open(attr, place, -1);
	return fd >= 0 ? NULL
		       : counter_refusal(errno, &(struct event){.name = (char *)name}, attr, place);
}

// A capability reaches one program, and the setting every user of the machine.
static char *grant_perfmon(int paranoid)
{
	return str_printf(
		"for prec alone: sudo setcap cap_perfmon=ep \"$(command -v prec)\"; for everyone: sudo sysctl " PARANOID
		"=%d",
		paranoid);
}

static bool check_counters(struct doctor *doctor)
{
	union event_attr attr = dummy_attr();
	struct error *error = try_open("a counter", &attr, own_task);
	if (error)
		is_refused(doctor, error);
	else
		is_fine(doctor,
			str_copy("perf_event_open works: you can profile your own programs"));
	return !error;
}

static void check_paranoid(struct doctor *doctor)
{
	static const char *const allowed[] = {
		"everything, the fields of tracepoints included",
		"whole CPUs, but not the fields of most tracepoints",
		"their own programs, in user and kernel mode",
		"their own programs, in user mode",
		"nothing on kernels that know this level, as Debian's do",
	};
	if (doctor->paranoid == INT64_MAX)
		is_fine(doctor, str_copy(PARANOID " cannot be read"));
	else
		is_fine(doctor,
			str_printf(PARANOID " is %" PRId64 ": ordinary users may measure %s",
				   doctor->paranoid,
				   allowed[MIN(MAX(doctor->paranoid, -1), 3) + 1]));
}

static void check_seccomp(struct doctor *doctor, bool counters_open)
{
	if (proc_status_number((uint32_t)getpid(), "Seccomp", 0) != SECCOMP_FILTERED)
		is_fine(doctor, str_copy("no filter"));
	else if (counters_open)
		is_fine(doctor, str_copy("a filter is in force, and lets perf_event_open through"));
	else
		is_limited(doctor, str_copy("a filter is in force"), NULL);
}

static void check_pmu(struct doctor *doctor)
{
	struct event cycles = {.name = "cycles", .attr = dummy_attr(), .most_precise = true};
	struct perf_event_attr *attr = &cycles.attr.fields;
	attr->type = PERF_TYPE_HARDWARE;
	attr->config = PERF_COUNT_HW_CPU_CYCLES;
	if (failed(try_open(cycles.name, &cycles.attr, own_task))) {
		is_limited(
			doctor,
			str_copy(
				"no hardware counters: cpu-clock stands in for cycles in a recording, and stat counts software events"),
			str_copy(
				"no privilege helps; in a virtual machine, turn on the hypervisor's virtual PMU"));
		return;
	}
	attr->sample_period = NS_PER_MS;
	struct agreement agreement;
	if (counter_negotiate(&cycles, &cycles.attr, own_task, &agreement)) {
		is_limited(doctor, str_copy("hardware events can be counted but not sampled"),
			   str_copy("no privilege helps; record cpu-clock"));
		return;
	}
	close(agreement.fd);
	unsigned precision = attr->precise_ip;
	attr->sample_type = PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY;
	attr->precise_ip = 0;
	is_fine(doctor,
		str_printf(
			"hardware events can be sampled, with a precision of %u out of 3, %s branch records (LBR)",
			precision,
			failed(try_open(cycles.name, &cycles.attr, own_task)) ? "without"
									      : "and with"));
}

static void check_kernel_mode(struct doctor *doctor)
{
	union event_attr attr = dummy_attr();
	attr.fields.exclude_kernel = 0;
	if (failed(try_open("a counter", &attr, own_task)))
		is_limited(
			doctor,
			str_copy(
				"time in the kernel is not sampled, and --wall has no stacks for blocked time"),
			grant_perfmon(1));
	else
		is_fine(doctor, str_copy("time in the kernel is sampled"));
}

static void check_kernel_names(struct doctor *doctor)
{
	int64_t restriction = file_number(0, "/proc/sys/kernel/kptr_restrict");
	if (kernel_text_address())
		is_fine(doctor,
			str_copy("/proc/kallsyms shows addresses, so kernel functions have names"));
	else if (access("/proc/kallsyms", R_OK))
		is_limited(
			doctor, str_copy("/proc/kallsyms cannot be read"),
			str_copy(
				"use a kernel with CONFIG_KALLSYMS, and do not mask that file in a container"));
	else
		is_limited(
			doctor,
			str_printf(
				"/proc/kallsyms hides its addresses (kernel.kptr_restrict is %" PRId64
				"), so kernel functions have no names",
				restriction),
			str_printf(
				"%sfor prec alone, add cap_syslog to its capabilities; for everyone: sudo sysctl kernel.kptr_restrict=0 " PARANOID
				"=%" PRId64,
				restriction > 1 ? "sudo sysctl kernel.kptr_restrict=1, and then "
						: "",
				MIN(doctor->paranoid, 1)));
}

static struct error *try_whole_cpu(const struct doctor *doctor, int cgroup_fd)
{
	union event_attr attr = dummy_attr();
	int cpu = doctor->online.len ? doctor->online.items[0] : 0;
	return try_open("a counter on a cgroup", &attr,
			(struct counter_place){EVERY_TASK, cpu, cgroup_fd});
}

static void check_whole_cpus(struct doctor *doctor)
{
	if (failed(try_whole_cpu(doctor, -1)))
		is_limited(doctor, str_copy("-a, -C and the PMUs of a whole package are refused"),
			   grant_perfmon(0));
	else
		is_fine(doctor,
			str_printf("-a and -C work, on %zu online CPUs", doctor->online.len));
}

static void check_cgroups(struct doctor *doctor)
{
	AUTO_CLOSE int fd = -1;
	struct error *error = target_open_cgroup(&(struct target){.cgroup = "."}, &fd);
	if (!error && failed(try_whole_cpu(doctor, -1)))
		is_limited(doctor, str_copy("-G is refused, as it needs whole CPUs"),
			   grant_perfmon(0));
	else if (error || (error = try_whole_cpu(doctor, fd)))
		is_refused(doctor, error);
	else
		is_fine(doctor, str_copy("-G works"));
}

static void check_tracefs(struct doctor *doctor)
{
	AUTO_FREE char *folder = NULL;
	AUTO(error) *error = tracefs_events_folder(&folder);
	if (error && !error->errnum) {
		is_refused(doctor, TAKE(error));
		return;
	}
	int64_t id = error ? -1 : file_number(-1, "%s/sched/sched_switch/id", folder);
	if (id < 0) {
		is_limited(
			doctor,
			error ? TAKE(error->message)
			      : str_printf("the tracepoints in %s cannot be read", folder),
			str_copy(
				"let your group read it: sudo mount -o remount,gid=$(id -g),mode=750 /sys/kernel/tracing"));
		return;
	}
	union event_attr attr = dummy_attr();
	attr.fields.type = PERF_TYPE_TRACEPOINT;
	attr.fields.config = (uint64_t)id;
	attr.fields.sample_period = 1;
	attr.fields.sample_type = PERF_SAMPLE_RAW;
	doctor->tracepoint_fd = counter_open(&attr, own_task, -1);
	if (doctor->tracepoint_fd >= 0)
		is_fine(doctor, str_printf("the tracepoints in %s can be recorded", folder));
	else
		is_limited(
			doctor,
			str_printf(
				"%s can be read, but only system calls can be recorded with their fields",
				folder),
			grant_perfmon(-1));
}

static void check_breakpoints(struct doctor *doctor)
{
	static uint64_t watched;
	CLEANUP(event_list_free) struct event_list events = {};
	AUTO_FREE char *text = str_printf("mem:%p/8:w:u", (void *)&watched);
	struct error *error = event_list_parse(&events, text);
	if (error || (error = try_open("a breakpoint", &events.items->attr, own_task)))
		is_refused(doctor, error);
	else
		is_fine(doctor, str_copy("mem:ADDRESS events work"));
}

static struct short_text format_limit(rlim_t bytes)
{
	return bytes == RLIM_INFINITY ? (struct short_text){"unlimited"} : format_size(bytes);
}

static void check_locked_memory(struct doctor *doctor)
{
	CLEANUP(rings_free) struct rings rings = {};
	struct error *error = rings_open(&rings, &doctor->present, 0, MAX_STACK_SIZE, NULL);
	if (error || !rings.len) {
		is_refused(doctor, error ?: error_new("the CPUs are not listed in /sys"));
		return;
	}
	struct rlimit locked = {};
	getrlimit(RLIMIT_MEMLOCK, &locked);
	size_t size = ring_size(rings.items->samples.ring);
	size_t wanted = rings_default_size(rings.len, MAX_STACK_SIZE);
	char *text = str_printf("ulimit -l is %s, and -g gets a ring of %s on each CPU",
				format_limit(locked.rlim_cur).text, format_size(size).text);
	if (size >= wanted)
		is_fine(doctor, text);
	else
		is_limited(
			doctor, text,
			str_printf(
				"if samples are lost, ulimit -l %zu gives the full %s (memlock in limits.conf)",
				rings.len * wanted / 1024, format_size(wanted).text));
}

static void check_descriptors(struct doctor *doctor)
{
	struct rlimit files = {};
	getrlimit(RLIMIT_NOFILE, &files);
	// A sampler and a tracker on each CPU, and on older kernels one more.
	uint64_t per_thread = 2 * doctor->present.len + 1, threads = files.rlim_max / per_thread;
	char *text = str_printf("ulimit -Hn is %ju, enough to record one event in about %" PRIu64
				" threads with -p",
				(uintmax_t)files.rlim_max, threads);
	if (threads >= MANY_THREADS)
		is_fine(doctor, text);
	else
		is_limited(doctor, text,
			   str_printf("ulimit -Hn %" PRIu64 " allows %d (nofile in limits.conf)",
				      per_thread * MANY_THREADS, MANY_THREADS));
}

static void check_sample_rate(struct doctor *doctor)
{
	int64_t most =
		file_number(DEFAULT_FREQUENCY, "/proc/sys/kernel/perf_event_max_sample_rate");
	char *text = str_printf("up to %" PRId64 " samples a second", most);
	if (most >= DEFAULT_FREQUENCY)
		is_fine(doctor, text);
	else
		is_limited(doctor, text,
			   str_printf("sudo sysctl kernel.perf_event_max_sample_rate=%d",
				      DEFAULT_FREQUENCY));
}

static const struct {
	const char *topic;
	void (*check)(struct doctor *doctor);
	bool opens_counters;
} checks[] = {
	{"paranoid level", check_paranoid, false},
	{"PMU", check_pmu, true},
	{"kernel mode", check_kernel_mode, true},
	{"kernel names", check_kernel_names, false},
	{"whole CPUs", check_whole_cpus, true},
	{"cgroups", check_cgroups, true},
	{"tracefs", check_tracefs, true},
	{"breakpoints", check_breakpoints, true},
	{"locked memory", check_locked_memory, true},
	{"descriptors", check_descriptors, false},
	{"sample rate", check_sample_rate, true},
};

struct findings doctor_examine(void)
{
	struct doctor doctor = {
		.paranoid = file_number(INT64_MAX, "/proc/sys/kernel/perf_event_paranoid"),
		.tracepoint_fd = -1,
	};
	error_free(cpus_online(&doctor.online));
	error_free(cpus_present(&doctor.present));
	doctor.topic = "counters";
	bool counters_open = check_counters(&doctor);
	doctor.topic = "seccomp";
	check_seccomp(&doctor, counters_open);
	for (size_t i = 0; i < ARRAY_LEN(checks); i++) {
		doctor.topic = checks[i].topic;
		if (counters_open || !checks[i].opens_counters)
			checks[i].check(&doctor);
		else
			is_limited(&doctor, str_copy("cannot be tried until counters open"), NULL);
	}
	if (doctor.tracepoint_fd >= 0)
		counters_close(&doctor.tracepoint_fd, 1, true);
	cpu_list_free(&doctor.online);
	cpu_list_free(&doctor.present);
	return doctor.findings;
}

void findings_free(struct findings *findings)
{
	vec_for(finding, findings) {
		free(finding->text);
		free(finding->remedy);
	}
	vec_free(findings);
}
