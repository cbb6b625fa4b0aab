// Opens the binaries that a profile has questions for, several at a time, and closes each after.
#include "base/parallel.h"
#include "report/model/loader.h"

#include <pthread.h>

struct question {
	uint32_t file, frame;
	uint64_t offset;
};

struct work {
	struct profile *profile;
	const struct binary_visitor *visitor;
	pthread_mutex_t lock; // For changing the profile.
	struct binary_visit *visits;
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

static void visit_binary(void *context, size_t piece)
{
	struct work *work = context;
	struct binary_visit *visit = &work->visits[piece];
	struct profile_file *file = &work->profile->files.items[visit->file];
	AUTO(source_file) *source = visit->source =
		source_file_open(&work->profile->search, file->path, &file->identity);
	work->visitor->visit(work->profile, visit);
	file->sought = true;
	file->status = source_file_status(source);

	pthread_mutex_lock(&work->lock);
	work->visitor->commit(work->visitor->context, visit);
	pthread_mutex_unlock(&work->lock);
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
	parallel_for(visits.len, visit_binary,
		     &(struct work){profile, visitor, PTHREAD_MUTEX_INITIALIZER, visits.items});
}
