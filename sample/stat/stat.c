#include "sample/stat/stat.h"

#include "base/clock.h"
#include "sample/counters/terms.h"
#include "sample/stat/arrivals.h"
#include "sample/stat/cover.h"
#include "sample/stat/series.h"

#include <poll.h>
#include <signal.h>

struct counting {
	const struct stat_options *options;
	struct stat_setup setup;
	struct series series;
	struct counts latest;
	struct cpu_list counted_cpus, missed_cpus; // Over all runs.
	struct arrivals *arrivals;		   // During a run.
	uint64_t began_ns, read_ns;		   // 0 until the delay is over.
	bool over;
};

// A session takes the signals during a run; this is for the moments between two.
static volatile sig_atomic_t interrupted_between_runs;

struct error *stat_add_defaults(struct event_list *events, const struct target *target,
				unsigned detail)
{
	static const char *const details[MOST_DETAIL] = {
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};
	if (!events->len) {
		AUTO_FREE char *usual = str_printf(
			"%s,context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses",
			target_kind(target) == TARGET_CPUS ? "cpu-clock" : "task-clock");
		TRY(event_list_parse(events, usual));
	}
	for (unsigned level = 0; level < MIN(detail, MOST_DETAIL); level++)
		TRY(event_list_parse(events, details[level]));
	return NULL;
}

static struct error *check_options(const struct stat_options *options)
{
	const struct target *target = options->target;
	TRY(target_check(target));
	if (options->by_cpu && target_kind(target) != TARGET_CPUS)
		return error_hint(error_new("-A shows whole CPUs, and the target is a task"),
				  "use it with -a, -C or -G");
	if (options->runs != 1 && options->interval_ns)
		return error_hint(error_new("-r and -I cannot be combined"),
				  "choose either the mean of several runs or the intervals of one");
	if (options->runs != 1 && !target->command && !target->duration_ns)
		return error_hint(error_new("-r needs runs that end"),
				  "give a command or --duration");
	return check_metric_ids(options->events, options->metrics);
}

static struct error *open_counters(struct counting *counting, struct tally *tally,
				   const struct site *site)
{
	if (site->kind == TARGET_COMMAND)
		TRY(tally_add(tally, (pid_t)site->command_pid));
	if (site->kind == TARGET_TASKS)
		TRY(cover_tasks(tally, site, counting->options->notices));
	return tally_add(tally, EVERY_TASK);
}

// Reads what was counted since the last time. The first reading starts the measurement.
static void read_counts(struct counting *counting, struct tally *tally)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	tally_read(tally, &counting->latest);
	if (counting->began_ns)
		arrivals_check(counting->arrivals, &counting->missed_cpus);
	if (!counting->began_ns)
		counting->began_ns = counting->read_ns = now_ns;
	counting->latest.runs = 1;
	counting->latest.elapsed_ns = (double)(now_ns - TAKE_AS(counting->read_ns, now_ns));
	counting->latest.end_ns = now_ns - counting->began_ns;
}

static struct error *show(const struct counting *counting, const struct counts *counts)
{
	struct counts shown = *counts;
	shown.missed_cpus = counting->missed_cpus;
	return counting->options->show(counting->options->context, &shown);
}

// Intervals keep to their grid, however late one was read.
static uint64_t interval_end(const struct counting *counting)
{
	uint64_t interval_ns = counting->options->interval_ns;
	if (!interval_ns || !counting->began_ns)
		return UINT64_MAX;
	return counting->began_ns + roundup(counting->latest.end_ns + 1, interval_ns);
}

static void wait_for_news(const struct session *session, uint64_t until_ns)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct timespec wait = timespec_of(MIN((uint64_t)session_timeout(session) * NS_PER_MS,
					       MAX(until_ns, now_ns) - now_ns));
	ppoll(&(struct pollfd){.fd = session_fd(session), .events = POLLIN}, 1, &wait, NULL);
}

// Leaves the counts of the run, or of its last interval, in `latest`.
static struct error *watch(struct counting *counting, struct session *session, struct tally *tally)
{
	for (;;) {
		wait_for_news(session, interval_end(counting));
		struct session_news news = session_check(session);
		if (news.over)
			break;
		arrivals_listen(counting->arrivals, &counting->missed_cpus);
		if (news.delay_over)
			read_counts(counting, tally);
		if (clock_ns(CLOCK_MONOTONIC) < interval_end(counting))
			continue;
		read_counts(counting, tally);
		TRY(show(counting, &counting->latest));
	}
	if (!counting->began_ns)
		return error_hint(error_new("nothing was counted: the run ended within the delay"),
				  "give -D a shorter one");
	read_counts(counting, tally);
	uint64_t user_ns = 0, system_ns = 0;
	if (session_site(session)->kind == TARGET_COMMAND)
		session_cpu_time(session, &user_ns, &system_ns);
	counting->latest.user_ns = (double)user_ns;
	counting->latest.system_ns = (double)system_ns;
	return NULL;
}

static struct error *conclude(struct counting *counting, bool interrupted)
{
	const struct stat_options *options = counting->options;
	struct counts *mean = &counting->series.mean;
	// A run that was cut short would drag the mean down.
	if (!interrupted || !mean->runs)
		series_add(&counting->series, &counting->latest);
	counting->over = interrupted || mean->runs == options->runs;
	return counting->over ? show(counting, options->interval_ns ? &counting->latest : mean)
			      : NULL;
}

static struct error *run_once(struct counting *counting, int *status)
{
	const struct stat_options *options = counting->options;
	AUTO(session) *session = NULL;
	TRY(session_open(options->target, false,
			 counting->series.mean.runs ? NULL : options->notices, &session));
	const struct site *site = session_site(session);
	if (!counting->series.mean.runs) {
		TRY(stat_setup_make(&counting->setup, options->events, options->by_cpu, site,
				    options->notices));
		vec_for(cpu, &site->cpus)
			vec_push(&counting->counted_cpus, *cpu);
	}
	AUTO(arrivals) *arrivals = NULL;
	TRY(arrivals_watch(site, &counting->counted_cpus, options->notices, &arrivals));
	counting->arrivals = arrivals;
	AUTO(tally) *tally = tally_new(&counting->setup, site);
	TRY(open_counters(counting, tally, site));
	counting->began_ns = 0;
	if (!options->target->delay_ns)
		read_counts(counting, tally);
	struct error *error = session_start(session);
	if (error) {
		*status = session_start_status(session);
		return error;
	}
	error = watch(counting, session, tally);
	tally_free(TAKE(tally));
	if (!error)
		error = conclude(counting, session_interrupted(session));
	int own_status = session_finish(session);
	*status = error ? 0 : own_status;
	if (!counting->over) {
		session_check(session);
		interrupted_between_runs |= session_interrupted(session);
	}
	return error;
}

static void note_interrupt(int number)
{
	(void)number;
	interrupted_between_runs = true;
}

static void counting_free(struct counting *counting)
{
	stat_setup_free(&counting->setup);
	series_free(&counting->series);
	vec_free(&counting->latest.rows);
	cpu_list_free(&counting->counted_cpus);
	cpu_list_free(&counting->missed_cpus);
}

struct error *stat_run(const struct stat_options *options, int *status)
{
	*status = 0;
	TRY(check_options(options));
	CLEANUP(counting_free) struct counting counting = {.options = options};
	// If it is ignored, it must stay so for the command.
	if (options->runs != 1 && signal(SIGINT, note_interrupt) == SIG_IGN)
		signal(SIGINT, SIG_IGN);
	do {
		int first_failure = TAKE_AS(*status, 0);
		TRY(run_once(&counting, status));
		*status = first_failure ?: *status;
	} while (!counting.over && !interrupted_between_runs);
	return counting.over ? NULL : show(&counting, &counting.series.mean);
}
