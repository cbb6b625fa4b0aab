// Opens the binaries that a profile has questions for, several at a time, and closes each after.
#include "base/parallel.h"
#include "report/model/loader.h"

#include <pthread.h>

struct work {
	struct profile *profile;
	const struct binary_visitor *visitor;
	pthread_mutex_t lock; // For changing the profile.
	struct binary_visit *visits;
};

static int compare_offsets(const void *left, const void *right, void *all)
{
	const struct profile_frame *frames = all;
	return COMPARE(frames[*(const uint32_t *)left].offset,
		       frames[*(const uint32_t *)right].offset);
}

static int compare_busiest_first(const void *left, const void *right)
{
	const struct binary_visit *a = left, *b = right;
	return COMPARE(b->frames.len, a->frames.len);
}

static void visit_binary(void *context, size_t piece)
{
	struct work *work = context;
	struct binary_visit *visit = &work->visits[piece];
	struct profile_file *file = &work->profile->files.items[visit->file];
	qsort_r(visit->frames.items, visit->frames.len, sizeof(*visit->frames.items),
		compare_offsets, work->profile->frames.items);
	AUTO(source_file) *source = visit->source =
		source_file_open(&work->profile->search, file->path, &file->identity);
	work->visitor->visit(work->profile, visit);
	file->sought = true;
	file->status = source_file_status(source);

	pthread_mutex_lock(&work->lock);
	work->visitor->commit(work->visitor->context, visit);
	pthread_mutex_unlock(&work->lock);
	vec_free(&visit->frames);
}

void profile_visit_binaries(struct profile *profile, const struct binary_visitor *visitor)
{
	AUTO_FREE struct binary_visit *visits = mem_alloc(profile->files.len, sizeof(*visits));
	size_t count = 0;
	for (uint32_t frame = 0; frame < profile->frames.len; frame++) {
		uint32_t file = frame_function(profile, frame)->file;
		if (profile->files.items[file].kind != CODE_ELF ||
		    (visitor->wants && !visitor->wants(profile, frame)))
			continue;
		count += !visits[file].frames.len;
		visits[file].file = file;
		vec_push(&visits[file].frames, frame);
	}
	qsort(visits, profile->files.len, sizeof(*visits), compare_busiest_first);
	parallel_for(count, visit_binary,
		     &(struct work){profile, visitor, PTHREAD_MUTEX_INITIALIZER, visits});
}
