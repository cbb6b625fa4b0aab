// Opens the binaries that a profile has questions for, several at a time, and closes each after.
#include "report/model/loader.h"

#include <pthread.h>
#include <sched.h>

#define MOST_THREADS 8

struct question {
	uint32_t file, frame;
	uint64_t offset;
};

struct work {
	struct profile *profile;
	const struct binary_visitor *visitor;
	pthread_mutex_t lock; // For `next`, and for changing the profile.
	struct binary_visit *next, *end;
};

static int compare_questions(const void *left, const void *right)
{
	const struct question *a = left, *b = right;
	return COMPARE(a->file, b->file) ?: COMPARE(a->offset, b->offset);
}

static int compare_busiest_first(const void *left, const void *right)
{
	const struct binary_visit *a = left, *b = right;
	return COMPARE(b->frame_count, a->frame_count);
}

static void *work_through(void *context)
{
	struct work *work = context;
	pthread_mutex_lock(&work->lock);
	while (work->next < work->end) {
		struct binary_visit *visit = work->next++;
		struct profile_file *file = &work->profile->files.items[visit->file];
		pthread_mutex_unlock(&work->lock);

		visit->source =
			source_file_open(&work->profile->search, file->path, &file->identity);
		work->visitor->visit(work->profile, visit);
		file->sought = true;
		file->status = source_file_status(visit->source);

		pthread_mutex_lock(&work->lock);
		work->visitor->commit(work->visitor->context, visit);
		source_file_free(visit->source);
	}
	pthread_mutex_unlock(&work->lock);
	return NULL;
}

static void run_work(struct work *work)
{
	cpu_set_t cpus;
	size_t cpu_count = sched_getaffinity(0, sizeof(cpus), &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);
	size_t wanted = MIN(MIN(cpu_count, MOST_THREADS), (size_t)(work->end - work->next));
	pthread_t helpers[MOST_THREADS];
	size_t started = 0;
	while (started + 1 < wanted && !pthread_create(&helpers[started], NULL, work_through, work))
		started++;
	work_through(work);
	while (started)
		pthread_join(helpers[--started], NULL);
}

void profile_visit_binaries(struct profile *profile, const struct binary_visitor *visitor)
{
	AUTO_FREE_VEC VEC(struct question) questions = {};
	for (uint32_t frame = 0; frame < profile->frames.len; frame++) {
		if (frame_file(profile, frame)->kind == CODE_ELF &&
		    (!visitor->wants || visitor->wants(profile, frame)))
			vec_push(&questions,
				 (struct question){frame_function(profile, frame)->file, frame,
						   profile->frames.items[frame].offset});
	}
	if (!questions.len)
		return;
	vec_sort(&questions, compare_questions);

	AUTO_FREE uint32_t *frames = mem_alloc(questions.len, sizeof(*frames));
	AUTO_FREE_VEC VEC(struct binary_visit) visits = {};
	for (size_t i = 0; i < questions.len; i++) {
		uint32_t file = questions.items[i].file;
		if (!i || file != vec_last(&visits).file)
			vec_push(&visits,
				 (struct binary_visit){.file = file, .frames = &frames[i]});
		frames[i] = questions.items[i].frame;
		vec_last(&visits).frame_count++;
	}
	vec_sort(&visits, compare_busiest_first);
	run_work(&(struct work){profile, visitor, PTHREAD_MUTEX_INITIALIZER, visits.items,
				visits.items + visits.len});
}
