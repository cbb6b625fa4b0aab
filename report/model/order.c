// Puts samples in time order. They come in long ordered runs that overlap only their neighbours, so
// a merge sort that leaves alone what is already in place does little work. It is stable.
#include "report/model/loader.h"

// How many of the ordered samples are no later than the time.
static size_t count_until(const struct profile_sample *samples, size_t count, uint64_t time_ns)
{
	size_t low = 0;
	while (low < count) {
		size_t middle = low + (count - low) / 2;
		if (samples[middle].time_ns <= time_ns)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

static void merge(struct profile_sample *left, struct profile_sample *right,
		  const struct profile_sample *end, struct profile_sample *spare)
{
	if (right[-1].time_ns <= right->time_ns)
		return;
	struct profile_sample *out =
		left + count_until(left, (size_t)(right - left), right->time_ns);
	const struct profile_sample *spare_end =
		mempcpy(spare, out, (size_t)(right - out) * sizeof(*out));
	while (spare < spare_end)
		*out++ = right < end && right->time_ns < spare->time_ns ? *right++ : *spare++;
}

void profile_order_samples(struct profile *profile)
{
	struct profile_sample *samples = profile->samples.items;
	size_t count = profile->samples.len;
	AUTO_FREE struct profile_sample *spare = mem_resize(NULL, count + 1, sizeof(*spare));
	for (size_t width = 1; width < count; width *= 2) {
		for (size_t at = 0; at + width < count; at += 2 * width)
			merge(&samples[at], &samples[at + width],
			      &samples[MIN(at + 2 * width, count)], spare);
	}
}
