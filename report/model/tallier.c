#include "report/model/tallier.h"

#include "base/conveyor.h"
#include "report/model/order.h"

// The tallies outgrow the CPU's cache, so the slots of this many arrivals, and then their tallies,
// are fetched together.
#define GROUP_SIZE 64
#define DIRECT_BATCHES 2

struct tally_table {
	struct tallies tallies;
	struct hash_index index;
};

struct event_tables {
	struct tally_table samples, branches;
	bool keeps_samples;
};

// It shares no memory with the profile, which the reading thread keeps changing.
struct tallier {
	struct conveyor *conveyor;
	bool by_cpu;
	struct event_tables *events;
	VEC(struct profile_sample) samples;
	struct sample_order order;
	VEC(struct trace_branch) branches;
	size_t claimed_branches; // By the samples so far.
};

static inline struct tally key_of(const struct tallier *tallier, const struct arrival *arrival)
{
	return (struct tally){arrival->thread, arrival->frame, arrival->callers,
			      tallier->by_cpu ? arrival->cpu : UNKNOWN_CPU,
			      .detail = arrival->detail};
}

static inline struct tally_table *table_of(struct tallier *tallier, const struct arrival *arrival)
{
	struct event_tables *event = &tallier->events[arrival->event];
	return arrival->samples ? &event->samples : &event->branches;
}

static inline bool same_tally(const struct tally *a, struct tally b)
{
	return a->frame == b.frame && a->thread == b.thread && a->callers == b.callers &&
	       a->cpu == b.cpu && a->detail == b.detail;
}

// Not vec_intern(): reading a fresh key back from memory in wider words stalls the CPU for longer
// than all else that a sample takes.
static inline uint32_t hash_tally(struct tally key)
{
	uint64_t words[] = {(uint64_t)key.thread << 32 | key.frame,
			    ((uint64_t)key.callers << 32 | key.detail) + ((uint64_t)key.cpu << 48)};
	return hash_bytes(words, sizeof(words));
}

static inline uint32_t find_tally(struct tally_table *table, struct tally key, uint32_t hash)
{
	struct tallies *tallies = &table->tallies;
	hash_index_reserve(&table->index, tallies->len);
	vec_reserve(tallies, 1);
	struct hash_slot *slot =
		hash_index_probe(&table->index, hash, same_tally(&tallies->items[id], key));
	if (!slot->entry) {
		tallies->items[tallies->len++] = key;
		*slot = (struct hash_slot){hash, (uint32_t)tallies->len};
	}
	return slot->entry - 1;
}

static inline void keep_single(struct tallier *tallier, const struct arrival *arrival,
			       uint32_t tally)
{
	if (!arrival->samples) {
		vec_push(&tallier->branches,
			 (struct trace_branch){arrival->frame, arrival->detail});
		return;
	}
	size_t first = TAKE_AS(tallier->claimed_branches, tallier->branches.len);
	*vec_extend(&tallier->samples, 1) =
		(struct profile_sample){arrival->time_ns,
					arrival->period,
					tally,
					arrival->event,
					arrival->cpu,
					(uint32_t)first,
					(uint32_t)(tallier->branches.len - first)};
}

static void add_group(struct tallier *tallier, const struct arrival *arrivals, size_t count)
{
	uint32_t hashes[GROUP_SIZE];
	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_tally(key_of(tallier, &arrivals[i]));
		__builtin_prefetch(
			hash_index_first_slot(&table_of(tallier, &arrivals[i])->index, hashes[i]));
	}
	for (size_t i = 0; i < count; i++) {
		const struct tally_table *table = table_of(tallier, &arrivals[i]);
		uint32_t entry = table->tallies.len ? hash_index_probe(&table->index, hashes[i],
								       id < table->tallies.len)
							      ->entry
						    : 0;
		if (entry) {
			__builtin_prefetch(&table->tallies.items[entry - 1]);
			__builtin_prefetch(&table->tallies.items[entry - 1].weight.period);
		}
	}
	for (size_t i = 0; i < count; i++) {
		const struct arrival *arrival = &arrivals[i];
		struct tally_table *table = table_of(tallier, arrival);
		uint32_t tally = find_tally(table, key_of(tallier, arrival), hashes[i]);
		weight_add(&table->tallies.items[tally].weight,
			   (struct weight){MAX(arrival->samples, 1), arrival->period});
		if (tallier->events[arrival->event].keeps_samples)
			keep_single(tallier, arrival, tally);
	}
}

static void take_batch(void *context, struct cursor batch)
{
	struct tallier *tallier = context;
	const struct arrival *arrivals = (const void *)batch.at;
	size_t count = cursor_left(&batch) / sizeof(*arrivals);
	for (size_t done = 0; done < count; done += GROUP_SIZE)
		add_group(tallier, arrivals + done, MIN(count - done, GROUP_SIZE));
	sample_order_extend(&tallier->order, tallier->samples.items, tallier->samples.len);
}

struct tallier *tallier_new(const struct profile *profile, unsigned needs)
{
	struct tallier *tallier = NEW(struct tallier);
	tallier->conveyor = conveyor_new("prec-tally", DIRECT_BATCHES, take_batch, tallier);
	tallier->by_cpu = needs & NEED_CPUS;
	tallier->events = mem_alloc(profile->events.len, sizeof(*tallier->events));
	for (size_t i = 0; i < profile->events.len; i++)
		tallier->events[i].keeps_samples =
			needs & NEED_SAMPLES && profile->events.items[i].selected;
	return tallier;
}

void tallier_add(struct tallier *tallier, const struct arrival *arrivals, size_t count)
{
	conveyor_send(tallier->conveyor, arrivals, count * sizeof(*arrivals));
}

void tallier_finish(struct tallier *tallier, struct profile *profile)
{
	conveyor_free(tallier->conveyor);
	for (size_t i = 0; i < profile->events.len; i++) {
		struct event_tables *tables = &tallier->events[i];
		profile->events.items[i].tallies = tables->samples.tallies;
		profile->events.items[i].branches = tables->branches.tallies;
		free(tables->samples.index.slots);
		free(tables->branches.index.slots);
	}
	sample_order_finish(&tallier->order, tallier->samples.items);
	vec_move(&profile->samples, &tallier->samples);
	vec_move(&profile->branches, &tallier->branches);
	free(tallier->events);
	free(tallier);
}
