// The open counters of one run. They count from the moment they are opened, or a command's from
// its exec, and a measurement is the difference between two readings.
#pragma once
#include "sample/stat/setup.h"

struct tally;

// The arguments must outlive it.
struct tally *tally_new(const struct stat_setup *setup, const struct site *site);
void tally_free(struct tally *tally);
DEFINE_AUTO(tally)

size_t tally_descriptors_per_task(const struct tally *tally);
// Whether any counter follows new threads.
bool tally_inherits(const struct tally *tally);

// Opens the counters of a thread, or with EVERY_TASK those of whole CPUs. A failure leaves none of
// them open, and the error has the kernel's errnum.
MUST_USE struct error *tally_add(struct tally *tally, pid_t tid);
// Closes them again, which also takes away the copies that other threads inherited.
void tally_remove(struct tally *tally, pid_t tid);

// As read() gives it.
struct reading {
	uint64_t value, enabled_ns, running_ns;
};

// Adds what one counter counted between two readings, scaled up if it was multiplexed.
void count_add_reading(struct count *row, const struct counted_event *event, struct reading now,
		       struct reading last);

// Sets the rows to what was counted since the last call.
void tally_read(struct tally *tally, struct counts *counts);
