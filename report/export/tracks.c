#include "report/export/tracks.h"

#include "report/intern.h"

static int heaviest_first(const void *left, const void *right)
{
	const struct track *a = left, *b = right;
	return COMPARE(b->period, a->period) ?: COMPARE(a->thread, b->thread);
}

struct tracks tracks_of_event(const struct profile *profile, uint32_t event)
{
	struct tracks tracks = {};
	AUTO_FREE_VEC struct id_list positions = {};
	vec_pad_ids(&positions, profile->threads.len);
	vec_for(sample, &profile->samples) {
		if (sample->event != event)
			continue;
		uint32_t thread = sample_tally(profile, sample)->thread;
		if (positions.items[thread] == NO_ID) {
			positions.items[thread] = (uint32_t)tracks.len;
			vec_push(&tracks, (struct track){.thread = thread});
		}
		struct track *track = &tracks.items[positions.items[thread]];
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
