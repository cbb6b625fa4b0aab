// What a perf.data file says about its recording: the events, the machine and the binaries. It
// comes from the header's sections or, in pipe mode, from records. All of it is untrusted.
#pragma once
#include "base/error.h"
#include "base/string_pool.h"
#include "mmap/record.h"

struct recorded_event {
	struct perf_event_attr attr;
	const char *name; // NULL if the file has none.
	int32_t leader;	  // The position of its group's leader, or -1.
};

struct tracepoint_format {
	uint64_t id;
	const char *system;
	const char *name; // With the system.
	const char *text; // As in tracefs; "" if only the name is known.
};

DEFINE_TABLE(event_ids, uint64_t, uint32_t)
DEFINE_TABLE(path_ids, uint32_t, struct build_id)

// Zeroed means empty. The strings are its own, and NULL where the file is silent.
struct recording {
	VEC(struct recorded_event) events;
	VEC(struct tracepoint_format) tracepoints;
	const char *host, *kernel, *version, *arch, *cpu_model, *command;
	uint32_t cpu_count;
	uint32_t ring_count;		  // 0 if unknown.
	uint64_t first_ns, last_ns;	  // Of the samples; 0 if unknown.
	uint64_t clock_ns, clock_real_ns; // One moment on the samples' clock and since 1970, or 0.
	uint64_t written_ns;		  // The file's time of change; 0 for a pipe.
	uint32_t owner;			  // The file's.

	struct event_ids ids;
	struct path_ids build_ids;
	struct string_pool strings;
};

void recording_free(struct recording *recording);

// `attr` may have any size.
MUST_USE struct error *recording_add_event(struct recording *recording, struct cursor attr,
					   struct cursor ids);
// Says whether recording_add_feature() has a use for it.
bool feature_is_wanted(uint64_t feature);
// False if the content is malformed.
bool recording_add_feature(struct recording *recording, uint64_t feature, struct cursor content);
// Takes what it can use from one of pipe mode's records. `started` leaves the events as they are.
MUST_USE struct error *recording_add_record(struct recording *recording,
					    const struct perf_event_header *record, bool started);

// The event's position, or NO_ID.
uint32_t recording_find_event(const struct recording *recording, uint64_t id);
// Empty unless the file lists exactly one id for that path.
struct build_id recording_build_id(struct recording *recording, const char *path);
// NULL if there is none.
const struct tracepoint_format *recording_tracepoint(const struct recording *recording,
						     uint64_t id);
