#include "report/export/tracks.h"

static int heaviest_first(const void *left, const void *right)
{
	const struct track *a = left, *b = right;
	return COMPARE(b->period, a->period) ?: COMPARE(a->thread, b->thread);
}

struct tracks tracks_of_event(const struct profile *profile, uint32_t event)
{
	struct tracks tracks = {};
	vec_reserve(&tracks, 1);
	// Plus one.
	AUTO_FREE size_t *positions = mem_alloc(profile->threads.len, sizeof(*positions));
	vec_for(sample, &profile->samples) {
		if (sample->event != event)
			continue;
		uint32_t thread = sample_tally(profile, sample)->thread;
		if (!positions[thread]) {
			vec_push(&tracks, (struct track){.thread = thread});
			positions[thread] = tracks.len;
		}
		struct track *track = &tracks.items[positions[thread] - 1];
		track->period += sample->period;
		vec_push(&track->samples, sample);
	}
	vec_sort(&tracks, heaviest_first);
	return tracks;
}

void tracks_free(struct tracks *tracks)
{
	vec_for(track, tracks)
		vec_free(&track->samples);
	vec_free(tracks);
}
