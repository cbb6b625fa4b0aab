#include "sample/stat/cover.h"

#include "base/clock.h"
#include "base/table.h"
#include "sample/stat/heirs.h"
#include "sample/target/family.h"

#include <errno.h>

// A thread that was being created as its parent got counters shows up within this.
#define CLONE_GRACE_NS (20 * NS_PER_MS)
// Ends the chase of threads that each create the next one.
#define LONGEST_CHASE_NS (3 * NS_PER_S)
#define SWEEP_PAUSE_US 2000
#define FIRST_RUN_PAUSE_US 100

enum standing {
	UNKNOWN,
	OPENED,
	PARTIAL, // It was seen with only some of its parent's counters.
	OUT_OF_REACH,
};

DEFINE_TABLE(standing_table, uint32_t, enum standing)

struct cover {
	struct tally *tally;
	const struct site *site;
	const struct notices *notices;
	struct heirs *heirs; // NULL if it is not needed, or cannot be had.
	struct family family;
	struct standing_table threads;
	uint64_t last_open_ns, deadline_ns;
	uint32_t last_refused;
	bool reports_lost;
};

static enum standing *standing_of(struct cover *cover, uint32_t tid)
{
	return &standing_table_add(&cover->threads, tid, NULL)->value;
}

static void catch_up(struct cover *cover)
{
	cover->reports_lost |= cover->heirs && !heirs_catch_up(cover->heirs);
}

static bool is_gone(uint32_t tid)
{
	struct proc_stat state;
	return !proc_stat(tid, false, &state) || state.gone;
}

static struct error *open_thread(struct cover *cover, const struct family_thread *thread)
{
	AUTO(error) *error = cover->heirs ? heirs_add(cover->heirs, thread->tid)
					  : tally_add(cover->tally, (pid_t)thread->tid);
	*standing_of(cover, thread->tid) = error ? OUT_OF_REACH : OPENED;
	catch_up(cover);
	if (!error)
		cover->last_open_ns = clock_ns(CLOCK_MONOTONIC);
	// A thread on its way out is refused in several ways.
	if (!error || error->errnum == ESRCH || is_gone(thread->tid))
		return NULL;
	if (thread->named || error->errnum != EACCES)
		return TAKE(error);
	if (TAKE_AS(cover->last_refused, thread->pid) != thread->pid)
		notice(cover->notices, "a child is left out: %s", error->message);
	return NULL;
}

// For threads that were listed before any counter was open, and so have inherited none.
static struct error *open_listed(struct cover *cover)
{
	vec_for(thread, &cover->family) {
		if (thread->chosen)
			TRY(open_thread(cover, thread));
	}
	return NULL;
}

static struct error *start_over(struct cover *cover)
{
	vec_for(thread, &cover->threads) {
		if (thread->value == OPENED)
			heirs_remove(cover->heirs, thread->key);
	}
	standing_table_clear(&cover->threads);
	heirs_catch_up(cover->heirs);
	cover->reports_lost = false;
	family_list(cover->site->target, &cover->family);
	return open_listed(cover);
}

// Also true of one that has ended.
static bool has_run(uint32_t tid)
{
	struct proc_stat state;
	return !proc_stat(tid, false, &state) || state.user_ns || state.system_ns ||
	       proc_status_number(tid, "voluntary_ctxt_switches", 1) ||
	       proc_status_number(tid, "nonvoluntary_ctxt_switches", 1);
}

// Waits until the thread has shown what it inherited. False if that stays unknown.
static bool await_report(struct cover *cover, uint32_t tid)
{
	for (;; usleep(FIRST_RUN_PAUSE_US)) {
		bool ran = has_run(tid);
		catch_up(cover);
		if (heirs_find(cover->heirs, tid).whole)
			return true;
		if (cover->reports_lost || clock_ns(CLOCK_MONOTONIC) > cover->deadline_ns)
			return false;
		if (ran)
			return true;
	}
}

static struct error *settle(struct cover *cover, const struct family_thread *thread, size_t *unsure)
{
	enum standing standing = *standing_of(cover, thread->tid);
	if (!thread->chosen || standing == OPENED || standing == OUT_OF_REACH ||
	    (cover->heirs && heirs_find(cover->heirs, thread->tid).whole))
		return NULL;
	if (!cover->heirs || !await_report(cover, thread->tid)) {
		++*unsure;
		return NULL;
	}
	struct inheritance inherited = heirs_find(cover->heirs, thread->tid);
	if (inherited.whole)
		return NULL;
	++*unsure;
	if (!inherited.from)
		return open_thread(cover, thread);
	// It may end before the next sweep, which spares its parent another attempt.
	if (TAKE_AS(*standing_of(cover, thread->tid), PARTIAL) != PARTIAL)
		return NULL;
	if (is_gone(thread->tid)) {
		*standing_of(cover, thread->tid) = OUT_OF_REACH;
		return NULL;
	}
	heirs_remove(cover->heirs, inherited.from);
	return open_thread(cover,
			   &(struct family_thread){.pid = thread->pid, .tid = inherited.from});
}

// Counts the threads that were not known to have one whole set of counters.
static struct error *sweep(struct cover *cover, size_t *unsure)
{
	*unsure = 0;
	if (cover->reports_lost)
		TRY(start_over(cover));
	family_list(cover->site->target, &cover->family);
	catch_up(cover);
	vec_for(thread, &cover->family)
		TRY(settle(cover, thread, unsure));
	return NULL;
}

static struct error *chase(struct cover *cover)
{
	cover->deadline_ns = clock_ns(CLOCK_MONOTONIC) + LONGEST_CHASE_NS;
	size_t unsure;
	for (;; usleep(SWEEP_PAUSE_US)) {
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
		TRY(sweep(cover, &unsure));
		if (!cover->heirs || now_ns > cover->deadline_ns ||
		    (!unsure && now_ns > cover->last_open_ns + CLONE_GRACE_NS))
			break;
	}
	if (unsure)
		notice(cover->notices,
		       "the counts may leave out %zu threads that were born while prec attached; %s",
		       unsure,
		       cover->heirs ? "-G counts a cgroup without attaching"
				    : "raise ulimit -Hn and ulimit -l so that it can follow them");
	return NULL;
}

static void cover_free(struct cover *cover)
{
	heirs_guard(&cover->heirs);
	vec_free(&cover->family);
	standing_table_free(&cover->threads);
}

struct error *cover_tasks(struct tally *tally, const struct site *site,
			  const struct notices *notices)
{
	CLEANUP(cover_free) struct cover cover = {.tally = tally, .site = site, .notices = notices};
	family_list(site->target, &cover.family);
	size_t threads = 0;
	vec_for(thread, &cover.family)
		threads += thread->chosen;
	size_t counters = threads * tally_descriptors_per_task(tally);
	TRY(family_check_descriptors(&cover.family, counters));

	// The threads of -t all exist already. Each CPU's rings take as much as one more thread.
	bool may_grow = site->target->pids.len && tally_inherits(tally);
	size_t markers = (threads + 1) * MARKERS_PER_CPU * site->cpus.len;
	if (may_grow && !failed(family_check_descriptors(&cover.family, counters + markers)))
		cover.heirs = heirs_new(tally, &site->cpus);
	TRY(open_listed(&cover));
	if (may_grow)
		TRY(chase(&cover));
	return cover.last_open_ns ? NULL
				  : error_new("no such process: it ended before prec could attach");
}
