#include "sample/recorder/recorder.h"

#include "base/clock.h"
#include "sample/counters/terms.h"
#include "sample/machine.h"
#include "sample/recorder/attach.h"
#include "sample/recorder/urgency.h"
#include "sample/target/hotplug.h"
#include "sample/tasks/live_code.h"
#include "sample/tasks/live_kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/utsname.h>

#define TICK_NS (100 * NS_PER_MS)
#define HOTPLUG_LEAD_NS (10 * NS_PER_MS)
#define DESCRIPTORS_AHEAD 900
#define SMALLEST_MAPPED_BLOCK (128 << 10)
// Shared out among the CPUs, within the two bounds.
#define ALL_QUEUES (16 << 20)
#define SMALLEST_QUEUE (512 << 10)
#define LARGEST_QUEUE (2 << 20)
// A process record wakes us at once, until there have been too many: then we rest between wakeups,
// for as long as so many samples take, within the two bounds.
#define PROMPT_WAKEUPS 200
#define SAMPLES_IN_REST 40
#define SHORTEST_REST_NS (10 * NS_PER_MS)
#define LONGEST_REST_NS (TICK_NS / 2)
// The hurry is for files that may soon be deleted. After so long without a new one, it is halved.
#define SETTLED_FILES_NS (10 * NS_PER_S)
// The counters are asked for their losses once a second, if that takes no more than this share.
#define READING_SHARE 2000
#define LONGEST_STALL_NS (10 * NS_PER_S)

struct recorder {
	struct recorder_options options;
	struct session *session;
	const struct site *site;
	struct plan plan;
	struct rings rings;
	struct live_code *live_code;
	struct reader_context shared;
	struct reader_list readers;
	struct counters *counters;
	struct attach *attach; // Until it has settled.
	struct trace_writer *writer;
	struct collector *collector;
	bool running;
	int hotplug_fd; // Only for whole CPUs.

	struct trace_info info;
	struct utsname names;
	VEC(struct trace_metric) metrics;
	// The session, hotplug, each sample ring until its reader has a thread, each process ring.
	VEC(struct pollfd) polled;
	uint64_t next_tick_ns, next_reading_ns, wakeups_paid_until_ns;
	struct trace_losses last_reading, before_rings_filled;
	unsigned ticks_unwatched;
	bool said_out_of_descriptors;
	struct trace_ending ending;
};

static char *own_command(char *const *argv)
{
	AUTO_FREE char *arguments = quote_words(argv + 1);
	return str_printf("%s %s", argv[0], arguments);
}

static void describe_recording(struct recorder *recorder)
{
	uname(&recorder->names);
	vec_for(metric, recorder->options.metrics)
		vec_push(&recorder->metrics, (struct trace_metric){metric->name, metric->program});
	recorder->info = (struct trace_info){
		.command = own_command(recorder->options.own_command),
		.target = target_describe(recorder->site->target),
		.version = PREC_VERSION,
		.host = recorder->names.nodename,
		.kernel = recorder->names.release,
		.arch = recorder->names.machine,
		.cpu_model = machine_cpu_model(),
		.cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN),
		.start_ns = sample_clock_ns(),
		.start_real_ns = clock_ns(CLOCK_REALTIME),
		.events = recorder->plan.events.items,
		.event_count = recorder->plan.events.len,
		.metrics = recorder->metrics.items,
		.metric_count = recorder->metrics.len,
	};
}

static struct error *open_rings(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;
	// Even with -C, process records are needed from every CPU that is or may come online.
	CLEANUP(cpu_list_free) struct cpu_list present = {};
	TRY(cpus_present(&present));
	TRY(rings_open(&recorder->rings, &present, options->kernel_ring_size,
		       plan_stack_size(&recorder->plan), options->notices));
	plan_fit_ring(&recorder->plan, ring_size(recorder->rings.items[0].samples.ring),
		      options->notices);
	return NULL;
}

// Until a ring is a quarter full, or longer if its second half then still bridges any likely stall.
static uint64_t nap_ns(const struct recorder *recorder)
{
	uint64_t half_ns = plan_time_to_fill(&recorder->plan,
					     ring_size(recorder->rings.items[0].samples.ring) / 2);
	return half_ns >= TICK_NS ? TICK_NS : half_ns / 2;
}

static struct error *make_readers(struct recorder *recorder)
{
	struct reader_context *shared = &recorder->shared;
	shared->plan = &recorder->plan;
	shared->feed = feed_new(&recorder->rings, &recorder->plan.tracker.fields, shared->tasks);
	shared->rules = rule_pool_new(recorder->rings.len);
	shared->attached = recorder->site->kind == TARGET_TASKS;
	shared->nap_ns = nap_ns(recorder);
	shared->queue_size = LARGEST_QUEUE;
	while (shared->queue_size > SMALLEST_QUEUE &&
	       shared->queue_size * recorder->rings.len > ALL_QUEUES)
		shared->queue_size /= 2;
	shared->wake_writer_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	shared->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (shared->stop_fd < 0)
		return error_hint(error_os(errno, "cannot create a descriptor"),
				  "raise the limit with ulimit -Hn");

	vec_push(&recorder->polled, (struct pollfd){session_fd(recorder->session), POLLIN, 0});
	vec_push(&recorder->polled, (struct pollfd){recorder->hotplug_fd, POLLIN, 0});
	vec_for(cpu, &recorder->rings) {
		vec_push(&recorder->readers, reader_new(shared, cpu->cpu, &cpu->samples));
		vec_push(&recorder->polled, (struct pollfd){cpu->samples.fd, POLLIN, 0});
	}
	vec_for(cpu, &recorder->rings)
		vec_push(&recorder->polled, (struct pollfd){cpu->processes.fd, POLLIN, 0});
	return NULL;
}

static void tell_reader(void *context, size_t ring, uint64_t id, size_t planned)
{
	struct recorder *recorder = context;
	reader_add_counter(recorder->readers.items[ring], id, planned);
}

static void discover_everything(struct feed *feed)
{
	AUTO_FREE_VEC struct id_list pids = {};
	proc_list_processes(&pids);
	vec_for(pid, &pids) {
		AUTO_FREE_VEC struct id_list tids = {};
		proc_list_threads(*pid, &tids);
		vec_for(tid, &tids)
			feed_discover_thread(feed, *pid, *tid);
	}
}

static struct error *open_counters(struct recorder *recorder)
{
	const struct site *site = recorder->site;
	recorder->counters = counters_new(&recorder->plan, &recorder->rings, site,
					  (struct counter_listener){tell_reader, recorder});
	if (site->kind == TARGET_COMMAND)
		return counters_add(recorder->counters, (pid_t)site->command_pid, true);
	if (site->kind == TARGET_CPUS) {
		TRY(counters_add(recorder->counters, EVERY_TASK, true));
		discover_everything(recorder->shared.feed);
		return NULL;
	}
	recorder->attach = attach_new(site->target, recorder->counters, recorder->shared.feed,
				      recorder->options.notices);
	// The second takes in those born during the first, before any sample is missed.
	TRY(attach_sweep(recorder->attach));
	return attach_sweep(recorder->attach);
}

struct error *recorder_open(const struct recorder_options *options, struct session *session, int fd,
			    struct recorder **ret)
{
	AUTO(recorder) *recorder = NEW(struct recorder);
	recorder->options = *options;
	recorder->session = session;
	recorder->site = session_site(session);
	recorder->shared.wake_writer_fd = recorder->shared.stop_fd = -1;
	recorder->hotplug_fd = recorder->site->kind == TARGET_CPUS ? hotplug_listen() : -1;
	recorder->live_code = live_code_new();
	struct code_finder finder = live_code_finder(recorder->live_code);
	recorder->shared.tasks = tasks_new(&finder);

	TRY(check_metric_ids(options->events, options->metrics));
	TRY(plan_make(&recorder->plan, options->events, &options->sampling, recorder->site,
		      options->notices));
	TRY(open_rings(recorder));
	TRY(make_readers(recorder));
	if (recorder->plan.has_kernel)
		live_kernel_announce(recorder->shared.tasks);
	TRY(open_counters(recorder));
	describe_recording(recorder);
	TRY(trace_writer_open(fd, options->file_ring_size, &recorder->info, options->namer,
			      &recorder->writer));
	TRY(collector_new(&recorder->shared, &recorder->readers, recorder->writer,
			  options->snapshot, &recorder->collector));
	*ret = TAKE(recorder);
	return NULL;
}

static bool is_sampled(const struct recorder *recorder, const struct trace_thread *thread)
{
	const struct target *target = recorder->site->target;
	if (target->no_inherit && recorder->site->kind != TARGET_CPUS)
		return counters_were_opened_on(recorder->counters, (pid_t)thread->tid);
	vec_for(tid, &target->tids) {
		if (*tid == thread->tid)
			return true;
	}
	// Which threads are in a cgroup is learnt only as they run.
	return !target->cgroup && (target->pids.len || !target->tids.len);
}

static void begin_sampling(struct recorder *recorder)
{
	AUTO_FREE_VEC struct thread_list threads = {};
	if (recorder->plan.wall_event >= 0) {
		feed_catch_up(recorder->shared.feed);
		tasks_list_living(recorder->shared.tasks, &threads);
	}
	size_t kept = 0;
	vec_for(thread, &threads) {
		if (is_sampled(recorder, thread))
			threads.items[kept++] = *thread;
	}
	threads.len = kept;
	collector_presume_blocked(recorder->collector, &threads, sample_clock_ns());
	counters_enable(recorder->counters, true);
}

static bool needs_real_time(const struct recorder *recorder)
{
	// A reader's own system calls could hit such a tracepoint, and keep it running for ever.
	vec_for(counter, &recorder->plan.counters) {
		if (recorder->site->kind == TARGET_CPUS && counter->event->tracepoint)
			return false;
	}
	return plan_stack_size(&recorder->plan) > CHAIN_STACK_BYTES;
}

struct error *recorder_start(struct recorder *recorder)
{
	// Once there is a second thread, growing the table of descriptors stalls for milliseconds.
	int lowest_free = dup(STDERR_FILENO);
	close(fcntl(lowest_free, F_DUPFD, lowest_free + DESCRIPTORS_AHEAD));
	close(lowest_free);
	// Left alone, malloc raises this as each segment's tables are freed, and then keeps the
	// holes.
	mallopt(M_MMAP_THRESHOLD, SMALLEST_MAPPED_BLOCK);
	TRY(collector_start(recorder->collector));
	recorder->running = true;
	ask_for_prompt_wakeups();
	recorder->shared.real_time = needs_real_time(recorder) && real_time_is_welcome() &&
				     make_real_time(pthread_self());
	if (recorder->site->kind != TARGET_COMMAND && !recorder->site->target->delay_ns)
		begin_sampling(recorder);
	return session_start(recorder->session);
}

// Exec of a set-user-ID program takes the counters away, and looks to them like an exit.
static void check_command_is_watched(struct recorder *recorder)
{
	uint32_t pid = recorder->site->command_pid;
	if (recorder->site->kind != TARGET_COMMAND ||
	    tasks_exit_time(recorder->shared.tasks, pid) == FOREVER)
		return;
	struct proc_stat command;
	if (proc_stat(pid, false, &command) && !command.gone && command.has_memory &&
	    ++recorder->ticks_unwatched == 2)
		notice(recorder->options.notices,
		       "the command is no longer sampled: the kernel took the counters off when it ran a program with other privileges; run prec as that user, or attach as root");
}

static void take_in_cpu(struct recorder *recorder, size_t ring)
{
	int cpu = recorder->rings.items[ring].cpu;
	AUTO(error) *error = counters_renew_cpu(recorder->counters, ring);
	// It has been running tasks without giving their records, since before it was announced.
	uint64_t last_tick_ns = recorder->next_tick_ns - TICK_NS;
	feed_admit_gap(recorder->shared.feed, last_tick_ns - HOTPLUG_LEAD_NS);
	feed_catch_up(recorder->shared.feed);
	discover_everything(recorder->shared.feed);
	if (error)
		notice(recorder->options.notices, "CPU %d came online, but is left out: %s", cpu,
		       error->message);
	else
		notice(recorder->options.notices,
		       "CPU %d came online, and its first moments are left out", cpu);
}

static void check_cpus(struct recorder *recorder)
{
	for (int cpu; (cpu = hotplug_next(recorder->hotplug_fd)) >= 0;) {
		size_t ring = 0;
		while (ring < recorder->rings.len && recorder->rings.items[ring].cpu != cpu)
			ring++;
		if (ring < recorder->rings.len)
			take_in_cpu(recorder, ring);
		else
			notice(recorder->options.notices,
			       "CPU %d was added to the machine, and is left out", cpu);
	}
}

static void check_descriptors(struct recorder *recorder)
{
	if (live_code_out_of_descriptors(recorder->live_code) &&
	    !TAKE_AS(recorder->said_out_of_descriptors, true))
		notice(recorder->options.notices,
		       "out of file descriptors, so the code of some files gets no names or callers; raise the limit with ulimit -Hn");
}

// While no ring has been full, all that a clock has dropped are ticks that the kernel skipped.
static void report_reading(struct recorder *recorder, struct trace_losses reading)
{
	bool rings_filled = false;
	vec_for(reader, &recorder->readers)
		rings_filled |= reader_ring_filled(*reader);
	if (!rings_filled)
		recorder->before_rings_filled = reading;
	const struct trace_losses *skipped = &recorder->before_rings_filled;
	reading.samples += TAKE_AS(reading.throttles, skipped->throttles) - skipped->throttles;
	reading.throttled_ns = skipped->throttled_ns;
	collector_set_read_losses(recorder->collector, reading);
}

// A reading waits for the next, by when the readers have seen any ring that was full before it.
static void read_losses(struct recorder *recorder)
{
	report_reading(recorder, recorder->last_reading);
	uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	recorder->last_reading = counters_read(recorder->counters, NULL);
	uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	recorder->next_reading_ns = sample_clock_ns() + MAX(NS_PER_S, cost_ns * READING_SHARE);
}

static bool give_thread(struct recorder *recorder, size_t ring)
{
	if (!reader_start_thread(recorder->readers.items[ring]))
		return false;
	recorder->polled.items[2 + ring].fd = -1;
	return true;
}

// False if the recording is to end.
static bool tick(struct recorder *recorder, uint64_t now_ns)
{
	// A thread tries again as soon as it can, and not a tick later.
	for (size_t i = 0; i < recorder->readers.len; i++) {
		if (!reader_drain(recorder->readers.items[i]))
			give_thread(recorder, i);
	}
	if (recorder->attach) {
		AUTO(error) *error = attach_sweep(recorder->attach);
		if (error)
			notice(recorder->options.notices, "some new threads may be left out: %s",
			       error->message);
		if (error || attach_settled(recorder->attach))
			attach_free(TAKE(recorder->attach));
	}
	if (now_ns >= recorder->next_reading_ns)
		read_losses(recorder);
	check_command_is_watched(recorder);
	check_descriptors(recorder);
	struct recording_progress progress = collector_progress(recorder->collector);
	progress.elapsed_ns = now_ns - recorder->info.start_ns;
	return !collector_failed(recorder->collector) &&
	       (!recorder->options.tick ||
		recorder->options.tick(recorder->options.tick_context, &progress));
}

static uint64_t rest_ns(const struct recorder *recorder, uint64_t now_ns)
{
	uint64_t interval_ns = LONGEST_REST_NS;
	vec_for(event, &recorder->plan.events)
		interval_ns = MIN(interval_ns, event_interval_ns(event));
	bool settled = now_ns > live_code_last_new_file_ns(recorder->live_code) + SETTLED_FILES_NS;
	return MIN(MAX(SAMPLES_IN_REST * interval_ns, SHORTEST_REST_NS) * (settled ? 2 : 1),
		   LONGEST_REST_NS);
}

// Waits for something to do, and gives a thread to each ring that is filling.
static void wait_for_news(struct recorder *recorder, enum feed_pace pace)
{
	uint64_t now_ns = sample_clock_ns();
	uint64_t cost_ns = rest_ns(recorder, now_ns);
	recorder->wakeups_paid_until_ns =
		MAX(recorder->wakeups_paid_until_ns, now_ns) + (pace == FEED_BUSY ? 0 : cost_ns);
	bool resting = pace == FEED_STALLED ||
		       (pace == FEED_CALM &&
			recorder->wakeups_paid_until_ns > now_ns + PROMPT_WAKEUPS * cost_ns);
	uint64_t wait_ns =
		MIN(MAX(recorder->next_tick_ns, now_ns) - now_ns, resting ? cost_ns : TICK_NS);
	size_t cpus = recorder->readers.len;
	struct pollfd *polled = recorder->polled.items;
	int wait_ms = MIN((int)howmany(wait_ns, NS_PER_MS), session_timeout(recorder->session));
	// On a ring, the end of any task may wake us.
	if (resting && wait_ns <= recorder->shared.nap_ns)
		poll(polled, 2, TAKE_AS(wait_ms, 0));
	if (poll(polled, 2 + (resting ? cpus : 2 * cpus), wait_ms) <= 0)
		return;
	if (polled[1].revents)
		check_cpus(recorder);
	for (size_t i = 0; i < cpus; i++) {
		if (polled[2 + i].revents && !give_thread(recorder, i))
			reader_drain(recorder->readers.items[i]);
	}
}

static void stop_sampling(struct recorder *recorder)
{
	recorder->running = false;
	counters_enable(recorder->counters, false);
	recorder->ending.end_ns = sample_clock_ns();
	session_cpu_time(recorder->session, &recorder->ending.user_ns, &recorder->ending.system_ns);
}

// Gives an error or NULL.
static void *finish_trace(void *argument)
{
	struct recorder *recorder = argument;
	AUTO_FREE struct event_totals *totals =
		mem_alloc(recorder->plan.events.len, sizeof(*totals));
	struct trace_ending ending = recorder->ending;
	ending.totals = totals;
	eventfd_write(recorder->shared.stop_fd, 1);
	bool counted_twice = false;
	vec_for(reader, &recorder->readers) {
		reader_finish(*reader);
		counted_twice |= reader_saw_twins(*reader);
	}
	feed_catch_up(recorder->shared.feed);
	report_reading(recorder, counters_read(recorder->counters, totals));
	for (size_t i = 0; i < recorder->plan.events.len; i++) {
		// Wall time is more than its clock counts.
		if (counted_twice || (int)i == recorder->plan.wall_event)
			totals[i].counted = 0;
	}
	ending.tasks_ended = tasks_exit_count(recorder->shared.tasks);
	return collector_finish(recorder->collector, &ending);
}

// The writes block for as long as a pipe or a disk is stalled, and signals must still be heard.
static struct error *finish(struct recorder *recorder)
{
	stop_sampling(recorder);
	pthread_t finisher;
	if (pthread_create(&finisher, NULL, finish_trace, recorder))
		return finish_trace(recorder);
	uint64_t written = 0, moved_ns = sample_clock_ns();
	for (;;) {
		struct timespec wake = timespec_of(clock_ns(CLOCK_REALTIME) + TICK_NS);
		void *error;
		if (!pthread_timedjoin_np(finisher, &error, &wake))
			return error;
		session_check(recorder->session);
		uint64_t steps = collector_steps(recorder->collector);
		if (TAKE_AS(written, steps) != steps)
			moved_ns = sample_clock_ns();
		if (recorder->options.abandon && session_interrupted(recorder->session) &&
		    sample_clock_ns() - moved_ns > LONGEST_STALL_NS)
			recorder->options.abandon(
				recorder->session,
				error_hint(
					error_new(
						"cannot finish the trace: its pipe or disk is stalled"),
					"what was written stays readable"));
	}
}

struct error *recorder_run(struct recorder *recorder, struct recording_progress *ret)
{
	recorder->next_tick_ns = sample_clock_ns() + TICK_NS;
	recorder->next_reading_ns = recorder->next_tick_ns + NS_PER_S;
	for (;;) {
		enum feed_pace pace = feed_catch_up(recorder->shared.feed);
		feed_recover(recorder->shared.feed);
		struct session_news news = session_check(recorder->session);
		if (news.delay_over)
			begin_sampling(recorder);
		if (news.snapshot && recorder->options.snapshot.save)
			collector_ask_snapshot(recorder->collector);
		uint64_t now_ns = sample_clock_ns();
		bool tick_due = now_ns >= recorder->next_tick_ns;
		if (tick_due)
			recorder->next_tick_ns = now_ns + TICK_NS;
		if (news.over || (tick_due && !tick(recorder, now_ns)))
			break;
		wait_for_news(recorder, pace);
	}
	uint64_t elapsed_ns = sample_clock_ns() - recorder->info.start_ns;
	struct error *error = finish(recorder);
	check_descriptors(recorder);
	*ret = collector_progress(recorder->collector);
	ret->elapsed_ns = elapsed_ns;
	return error;
}

void recorder_free(struct recorder *recorder)
{
	if (recorder->running)
		error_free(finish(recorder));
	attach_free(recorder->attach);
	counters_free(recorder->counters);
	collector_free(recorder->collector);
	if (recorder->writer)
		trace_writer_free(recorder->writer);
	vec_for(reader, &recorder->readers)
		reader_free(*reader);
	rule_pool_free(recorder->shared.rules);
	feed_free(recorder->shared.feed);
	tasks_free(recorder->shared.tasks);
	live_code_free(recorder->live_code);
	rings_free(&recorder->rings);
	plan_free(&recorder->plan);
	close_guard(&recorder->shared.wake_writer_fd);
	close_guard(&recorder->shared.stop_fd);
	close_guard(&recorder->hotplug_fd);
	free((char *)recorder->info.command);
	free((char *)recorder->info.target);
	free((char *)recorder->info.cpu_model);
	vec_free(&recorder->readers);
	vec_free(&recorder->metrics);
	vec_free(&recorder->polled);
	free(recorder);
}
