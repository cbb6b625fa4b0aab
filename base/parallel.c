#include "base/parallel.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct job {
	void (*work)(void *context, size_t piece);
	void *context;
	size_t count;
	atomic_size_t next;
};

size_t parallel_width(void)
{
	cpu_set_t cpus;
	// That fails on a machine with more CPUs than the set holds.
	return sched_getaffinity(0, sizeof(cpus), &cpus)
		       ? MOST_THREADS
		       : MIN((size_t)CPU_COUNT(&cpus), MOST_THREADS);
}

static void *work_through(void *context)
{
	struct job *job = context;
	for (size_t piece; (piece = atomic_fetch_add(&job->next, 1)) < job->count;)
		job->work(job->context, piece);
	return NULL;
}

void parallel_for(size_t count, void (*work)(void *context, size_t piece), void *context)
{
	struct job job = {work, context, count, 0};
	size_t wanted = count > 1 ? MIN(parallel_width(), count) : 1, started = 0;
	pthread_t helpers[MOST_THREADS];
	while (started + 1 < wanted && !pthread_create(&helpers[started], NULL, work_through, &job))
		started++;
	work_through(&job);
	while (started)
		pthread_join(helpers[--started], NULL);
}
