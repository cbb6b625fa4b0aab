#include "report/flame/cells.h"

#include "base/bisect.h"
#include "base/parallel.h"

// How many samples ahead their keys are fetched.
#define AHEAD 16
// No fewer are worth a thread.
#define LEAST_PART_SAMPLES 32768

// In the low bits of a cell's first number: what follows it.
enum cell_flag {
	CELL_THREAD = 1,  // Else it is the last cell's.
	CELL_SAMPLES = 2, // Else there is one.
	CELL_PERIOD = 4,  // Else each sample has the tree's usual period.
	CELL_FLAGS = 8,
};

DEFINE_TABLE(cell_table, struct cell_key, struct weight)

struct slicer {
	const struct cell_source *source;
	struct cell_table cells; // Of the slice at hand.
	struct buffer bytes;
	uint32_t last_thread;
};

struct timed_job {
	const struct cell_source *source;
	const struct timeline *timeline;
	size_t part_count;
	struct buffer *parts;
};

static inline void add_to_slice(struct slicer *slicer, size_t tally, struct weight weight)
{
	weight_add(&cell_table_add(&slicer->cells, slicer->source->keys[tally], NULL)->value,
		   weight);
}

static void end_slice(struct slicer *slicer)
{
	buffer_add_varint(&slicer->bytes, slicer->cells.len);
	vec_for(cell, &slicer->cells) {
		struct weight weight = cell->value;
		unsigned flags = (cell->key.thread != slicer->last_thread ? CELL_THREAD : 0U) |
				 (weight.samples != 1 ? CELL_SAMPLES : 0U) |
				 (weight.period != weight.samples * slicer->source->usual_period
					  ? CELL_PERIOD
					  : 0U);
		buffer_add_varint(&slicer->bytes, (uint64_t)cell->key.node * CELL_FLAGS + flags);
		if (flags & CELL_THREAD)
			buffer_add_varint(&slicer->bytes, slicer->last_thread = cell->key.thread);
		if (flags & CELL_SAMPLES)
			buffer_add_varint(&slicer->bytes, weight.samples);
		if (flags & CELL_PERIOD)
			buffer_add_varint(&slicer->bytes, weight.period);
	}
	cell_table_clear(&slicer->cells);
}

// The position of the first sample in or after a slice.
static size_t first_sample(const struct timed_job *job, uint64_t slice)
{
	const struct profile *profile = job->source->profile;
	if (!slice || slice == job->timeline->slices)
		return slice ? profile->samples.len : 0;
	return count_up_to(&profile->samples, time_ns,
			   job->timeline->start_ns + slice * job->timeline->slice_ns - 1);
}

static void add_slice(struct slicer *slicer, const struct timed_job *job, uint64_t slice)
{
	const struct cell_source *source = job->source;
	const struct profile_sample *samples = source->profile->samples.items;
	for (size_t i = first_sample(job, slice), end = first_sample(job, slice + 1); i < end;
	     i++) {
		if (i + AHEAD < end && samples[i + AHEAD].event == source->event)
			__builtin_prefetch(&source->keys[samples[i + AHEAD].tally]);
		if (samples[i].event == source->event)
			add_to_slice(slicer, samples[i].tally,
				     (struct weight){1, samples[i].period});
	}
	end_slice(slicer);
}

static void add_part(void *context, size_t part)
{
	const struct timed_job *job = context;
	uint64_t first = job->timeline->slices * part / job->part_count;
	uint64_t end = job->timeline->slices * (part + 1) / job->part_count;
	// The first cell's thread is given against that of the last cell before this part.
	struct slicer slicer = {job->source, .last_thread = NO_ID};
	for (uint64_t slice = first; slice-- && slicer.last_thread == NO_ID;)
		add_slice(&slicer, job, slice);
	slicer.last_thread = slicer.last_thread == NO_ID ? 0 : slicer.last_thread;
	slicer.bytes.len = 0;
	for (uint64_t slice = first; slice < end; slice++)
		add_slice(&slicer, job, slice);
	job->parts[part] = slicer.bytes;
	cell_table_free(&slicer.cells);
}

void cells_add_timed(struct buffer *out, const struct cell_source *source,
		     const struct timeline *timeline)
{
	uint64_t samples = source->profile->events.items[source->event].total.samples;
	size_t count = MIN(parallel_width(), samples / LEAST_PART_SAMPLES + 1);
	AUTO_FREE struct buffer *parts = mem_alloc(count, sizeof(*parts));
	parallel_for(count, add_part, &(struct timed_job){source, timeline, count, parts});
	for (size_t i = 0; i < count; i++) {
		buffer_add(out, parts[i].items, parts[i].len);
		buffer_free(&parts[i]);
	}
}

void cells_add_untimed(struct buffer *out, const struct cell_source *source)
{
	const struct tallies *tallies = &source->profile->events.items[source->event].tallies;
	struct slicer slicer = {source, .bytes = *out};
	for (size_t i = 0; i < tallies->len; i++)
		add_to_slice(&slicer, i, tallies->items[i].weight);
	end_slice(&slicer);
	*out = slicer.bytes;
	cell_table_free(&slicer.cells);
}
