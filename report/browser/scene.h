// What the browser's views look at: a profile narrowed by the zoom, and its histograms.
#pragma once
#include "report/views/report.h"

// It goes by names and numbers, so it holds for a profile that is loaded later. Zeroed is none.
struct zoom {
	enum sort_key task_key; // SORT_COMM, SORT_PID or SORT_TID.
	uint32_t task;
	char *comm; // NULL unless zoomed into a task.
	char *file; // Or NULL.
};

struct scene {
	struct profile profile; // Shares all but its events with the whole one.
	struct report_options options;
	struct report *report;
};

// Borrows the profile, which must not change meanwhile.
MUST_USE struct error *scene_new(const struct profile *whole, const struct zoom *zoom,
				 const struct report_options *options, struct scene **ret);
void scene_free(struct scene *scene);
DEFINE_AUTO(scene)

// The thread with the largest part of the row's own samples.
const struct profile_thread *scene_row_thread(struct scene *scene, uint32_t event,
					      const struct row *row);

// Rows and frames are known by a hash of their names, which outlasts a profile's ids.
static inline uint64_t identity_add(uint64_t identity, uint64_t number)
{
	identity = (identity ^ number) * UINT64_C(0x9e3779b97f4a7c15) + 1;
	return identity ^ identity >> 29;
}

uint64_t identity_add_text(uint64_t identity, const char *text);
uint64_t identity_of_place(const struct profile *profile, uint32_t place);
