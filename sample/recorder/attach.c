#include "sample/recorder/attach.h"

#include "base/clock.h"
#include "base/table.h"
#include "sample/lock.h"
#include "sample/target/family.h"

#include <errno.h>

// A thread that was being created as its parent got counters shows up within this.
#define LONGEST_CLONE_NS (250 * NS_PER_MS)
// Ends the chase of threads that each create the next one.
#define LONGEST_CHASE_NS (3 * NS_PER_S)

struct coverage {
	uint64_t since_ns; // From when it has had all its counters.
	// The next thread it creates may have been copied from it before that.
	bool next_fork_unsure;
};

DEFINE_TABLE(coverage_table, uint32_t, struct coverage)
DEFINE_SET(refused_set, uint32_t)

struct attach {
	const struct target *target;
	struct counters *counters;
	struct feed *feed;
	const struct notices *notices;
	pthread_mutex_t lock; // For `covered`, as readers apply forks too.
	struct coverage_table covered;
	struct refused_set refused;
	uint64_t first_sweep_end_ns, last_open_ns, last_sweep_ns;
	size_t opened;
};

static void note_fork(void *context, const struct process_record *fork)
{
	struct attach *attach = context;
	HOLD(&attach->lock);
	struct coverage_table_entry *parent =
		coverage_table_find(&attach->covered, fork->parent_tid);
	if (!parent || fork->time_ns < parent->value.since_ns)
		return;
	// A second fork began after the first had ended, and so copied every counter. The margin
	// keeps a second record of the first from passing for it.
	if (TAKE_AS(parent->value.next_fork_unsure, false))
		parent->value.since_ns = fork->time_ns + NS_PER_US * 5;
	else
		coverage_table_add(&attach->covered, fork->tid, NULL);
}

struct attach *attach_new(const struct target *target, struct counters *counters, struct feed *feed,
			  const struct notices *notices)
{
	struct attach *attach = NEW(struct attach);
	*attach = (struct attach){
		.target = target, .counters = counters, .feed = feed, .notices = notices};
	pthread_mutex_init(&attach->lock, NULL);
	feed_listen(feed, (struct fork_listener){note_fork, attach});
	return attach;
}

void attach_free(struct attach *attach)
{
	if (!attach)
		return;
	feed_listen(attach->feed, (struct fork_listener){});
	coverage_table_free(&attach->covered);
	refused_set_free(&attach->refused);
	free(attach);
}

static bool is_covered(struct attach *attach, const struct family_thread *thread)
{
	HOLD(&attach->lock);
	return coverage_table_find(&attach->covered, thread->tid) ||
	       refused_set_find(&attach->refused, thread->pid);
}

static void mark_covered(struct attach *attach, uint32_t tid, bool opened)
{
	HOLD(&attach->lock);
	uint64_t now_ns = sample_clock_ns();
	coverage_table_add(&attach->covered, tid, NULL)->value =
		(struct coverage){opened ? now_ns : FOREVER, true};
	// One that ended before we reached it may have left a child behind.
	attach->last_open_ns = now_ns;
	attach->opened += opened;
}

static struct error *cover(struct attach *attach, const struct family_thread *thread)
{
	AUTO(error) *error = counters_add(attach->counters, (pid_t)thread->tid, thread->chosen);
	mark_covered(attach, thread->tid, !error);
	if (!error) {
		feed_discover_thread(attach->feed, thread->pid, thread->tid);
		return NULL;
	}
	// A thread on its way out is refused in several ways.
	struct proc_stat state;
	bool gone = error->errnum == ESRCH || !proc_stat(thread->tid, false, &state) || state.gone;
	return gone ? NULL : TAKE(error);
}

static struct error *check_descriptors(struct attach *attach, const struct family *family)
{
	size_t needed = 0;
	vec_for(thread, family)
		needed += counters_per_task(attach->counters, thread->chosen);
	return family_check_descriptors(family, needed);
}

struct error *attach_sweep(struct attach *attach)
{
	uint64_t started_ns = sample_clock_ns();
	AUTO_FREE_VEC struct family family = {};
	family_list(attach->target, &family);
	if (!attach->first_sweep_end_ns)
		TRY(check_descriptors(attach, &family));
	vec_for(thread, &family) {
		if (!is_covered(attach, thread))
			feed_catch_up(attach->feed);
		if (is_covered(attach, thread))
			continue;
		AUTO(error) *error = cover(attach, thread);
		if (error && (thread->named || error->errnum != EACCES))
			return TAKE(error);
		if (error) {
			notice(attach->notices, "a child is left out: %s", error->message);
			refused_set_add(&attach->refused, thread->pid, NULL);
		}
	}
	attach->last_sweep_ns = started_ns;
	attach->first_sweep_end_ns = attach->first_sweep_end_ns ?: sample_clock_ns();
	return attach->opened ? NULL
			      : error_new("no such process: it ended before prec could attach");
}

bool attach_settled(const struct attach *attach)
{
	return attach->last_sweep_ns > MIN(attach->last_open_ns + LONGEST_CLONE_NS,
					   attach->first_sweep_end_ns + LONGEST_CHASE_NS);
}
