// perf drains its rings in rounds, so a record is older than any that comes two rounds later. A
// scout stays that far ahead and gathers the process records; a second pass takes the samples.
#include "mmap/perfdata/reader.h"

#include "mmap/perfdata/backlog.h"
#include "mmap/perfdata/container.h"
#include "mmap/perfdata/stream.h"

#include <sys/stat.h>

#define SCOUT_ROUNDS 2
#define MAX_TRACING_DATA (64 << 20)
#define LAST_KERNEL_RECORD 21
// In LOST_SAMPLES: a filter dropped them on purpose.
#define LOST_TO_FILTER (1 << 15)
#define LATEST_TIME_NS ((uint64_t)INT64_MAX)

struct pass {
	struct stream stream;
	size_t run;
	bool ended;
	uint64_t rounds, latest_ns;
};

struct first_name {
	char text[COMM_SIZE];
};

DEFINE_TABLE(first_names, uint32_t, struct first_name)

struct perf_reader {
	struct container container;
	struct recording recording;
	struct perf_state state;
	struct pass scout, follower;
	struct backlog backlog;
	struct first_names names;
	bool has_samples, has_counts, started;

	uint64_t round_end_ns; // The follower's latest time when its last round ended.
	uint64_t lost_in_rings, lost_by_counters, lost;
	struct throttle throttle;
};

static void start_run(struct perf_reader *reader, struct pass *pass)
{
	struct record_run *run = &reader->container.runs.items[pass->run];
	stream_start(&pass->stream, &run->source, pass == &reader->scout, run->start, run->end);
}

static const struct perf_event_header *next_run(struct perf_reader *reader, struct pass *pass)
{
	const struct perf_event_header *record = NULL;
	while (!record) {
		reader->state.cut |= pass->stream.cut;
		if ((pass->ended = pass->run + 1 == reader->container.runs.len))
			return NULL;
		pass->run++;
		start_run(reader, pass);
		record = stream_next(&pass->stream);
	}
	return record;
}

static inline const struct perf_event_header *next_record(struct perf_reader *reader,
							  struct pass *pass)
{
	return stream_next(&pass->stream) ?: next_run(reader, pass);
}

// The files of a directory have no order among them.
static bool ends_round(const struct perf_reader *reader, const struct perf_event_header *record)
{
	return record->type == TOOL_FINISHED_ROUND && reader->container.runs.len == 1;
}

// NO_ID for a sample of no known event. What perf made up itself has the first event's layout.
static inline uint32_t event_of(const struct perf_reader *reader,
				const struct perf_event_header *record)
{
	const struct recording *recording = &reader->recording;
	if (recording->events.len <= 1)
		return recording->events.len ? 0 : NO_ID;
	uint64_t id = decode_id(&recording->events.items[0].attr, record);
	uint32_t event = recording_find_event(recording, id);
	return event == NO_ID && (!id || record->type != PERF_RECORD_SAMPLE) ? 0 : event;
}

// Both passes give a record the same time.
static inline uint64_t stamp(struct pass *pass, bool has_time, uint64_t time_ns)
{
	if (!has_time || time_ns > LATEST_TIME_NS)
		return ++pass->latest_ns;
	pass->latest_ns = MAX(pass->latest_ns, time_ns);
	return time_ns;
}

static bool read_process_record(struct perf_reader *reader, struct pass *pass,
				const struct perf_event_header *record, struct process_record *ret)
{
	uint32_t event = event_of(reader, record);
	if (event == NO_ID)
		return false;
	const struct perf_event_attr *attr = &reader->recording.events.items[event].attr;
	if (!decode_process_record(attr, record, ret))
		return false;
	ret->time_ns = stamp(pass, attr->sample_id_all && attr->sample_type & PERF_SAMPLE_TIME,
			     ret->time_ns);
	return true;
}

static inline void scout_sample(struct perf_reader *reader, const struct perf_event_header *record)
{
	uint32_t event = event_of(reader, record);
	if (event == NO_ID)
		return;
	struct recording *recording = &reader->recording;
	const struct perf_event_attr *attr = &recording->events.items[event].attr;
	uint64_t time_ns = stamp(&reader->scout, attr->sample_type & PERF_SAMPLE_TIME,
				 decode_sample_time(attr, record));
	if (!reader->started && (!reader->has_samples || time_ns < recording->first_ns))
		recording->first_ns = time_ns;
	reader->has_samples = true;
}

static void scout_process(struct perf_reader *reader, const struct perf_event_header *record)
{
	reader->state.unknown_records += !record->type || record->type > LAST_KERNEL_RECORD;
	struct process_record process;
	if (!read_process_record(reader, &reader->scout, record, &process))
		return;
	backlog_add(&reader->backlog, &process);
	if (process.change != PROCESS_RENAME && process.change != PROCESS_EXEC)
		return;
	bool added;
	struct first_name *name = &first_names_add(&reader->names, process.tid, &added)->value;
	if (added)
		memcpy(name->text, process.text, strnlen(process.text, COMM_SIZE - 1));
}

static struct error *scout_tool_record(struct perf_reader *reader,
				       const struct perf_event_header *record)
{
	struct stream *stream = &reader->scout.stream;
	reader->scout.rounds += ends_round(reader, record);
	reader->state.unknown_records += record->type > TOOL_LAST_KNOWN;
	reader->has_counts |= record->type == TOOL_STAT_CONFIG;
	if (record->type == TOOL_AUX_DATA)
		reader->state.aux_bytes += stream->payload;
	if (record->type != TOOL_TRACING_DATA)
		return recording_add_record(&reader->recording, record, reader->started);
	if (reader->started || stream->payload > MAX_TRACING_DATA)
		return NULL;
	AUTO_BUFFER payload = {};
	stream_take_payload(stream, &payload);
	recording_add_feature(&reader->recording, FEATURE_TRACING_DATA,
			      cursor_over(payload.items, payload.len));
	return NULL;
}

static struct error *scout_until(struct perf_reader *reader, uint64_t rounds)
{
	struct pass *scout = &reader->scout;
	const struct perf_event_header *record;
	while (!scout->ended && scout->rounds < rounds && !source_is_full(scout->stream.source) &&
	       (record = next_record(reader, scout))) {
		if (record->type == PERF_RECORD_SAMPLE)
			scout_sample(reader, record);
		else if (record->type < TOOL_ATTR)
			scout_process(reader, record);
		else
			TRY(scout_tool_record(reader, record));
	}
	reader->state.latest_ns = scout->latest_ns;
	return NULL;
}

static struct error *read_error(const struct perf_reader *reader)
{
	vec_for(run, &reader->container.runs) {
		if (run->source.errnum)
			return error_os(run->source.errnum, "reading failed");
	}
	return NULL;
}

struct error *perf_reader_open(int fd, struct perf_reader **ret)
{
	AUTO(perf_reader) *reader = NEW(struct perf_reader);
	TRY(container_open(&reader->container, fd, &reader->recording));
	reader->state.cut = reader->container.cut;
	start_run(reader, &reader->scout);
	start_run(reader, &reader->follower);
	struct pass *scout = &reader->scout;
	while (!reader->has_samples && !scout->ended && !source_is_full(scout->stream.source))
		TRY(scout_until(reader, scout->rounds + 1));
	TRY(scout_until(reader, scout->rounds + 1));
	TRY(read_error(reader));
	if (!reader->recording.events.len)
		return error_hint(error_new("it ends before it describes any event"),
				  "see whether perf itself reported an error");
	if (reader->has_counts && !reader->has_samples)
		return error_hint(
			error_new("it holds the counts of perf stat record, and no samples"),
			"perf stat report shows them; for a profile, use perf record");
	// With --threads, perf writes a file for each ring.
	size_t parts = reader->container.runs.len - 1;
	if (parts && parts < reader->recording.ring_count) {
		reader->state.missing_parts = reader->recording.ring_count - parts;
		reader->state.cut = true;
	}
	reader->started = true;
	*ret = TAKE(reader);
	return NULL;
}

void perf_reader_free(struct perf_reader *reader)
{
	if (!reader)
		return;
	stream_free(&reader->scout.stream);
	stream_free(&reader->follower.stream);
	container_free(&reader->container);
	recording_free(&reader->recording);
	backlog_free(&reader->backlog);
	first_names_free(&reader->names);
	free(reader);
}

struct recording *perf_reader_recording(struct perf_reader *reader)
{
	return &reader->recording;
}

const struct perf_state *perf_reader_state(const struct perf_reader *reader)
{
	return &reader->state;
}

uint64_t perf_reader_progress(const struct perf_reader *reader, uint64_t *total)
{
	uint64_t done = 0;
	*total = 0;
	for (size_t i = 0; i < reader->container.runs.len; i++) {
		const struct record_run *run = &reader->container.runs.items[i];
		struct stat status;
		if (run->source.is_pipe || fstat(run->source.fd, &status))
			break;
		if (i == reader->follower.run)
			done = *total + reader->follower.stream.next;
		*total += (uint64_t)status.st_size;
	}
	return done;
}

const char *perf_reader_first_name(const struct perf_reader *reader, uint32_t tid)
{
	const struct first_names_entry *entry = first_names_find(&reader->names, tid);
	return entry ? entry->value.text : NULL;
}

static inline void release_backlog(struct perf_reader *reader, const struct perf_visitor *visitor,
				   uint64_t time_ns)
{
	while (backlog_is_due(&reader->backlog, time_ns)) {
		AUTO_FREE struct process_record *record = backlog_take(&reader->backlog);
		visitor->process(visitor->context, record);
	}
}

static inline void follow_sample(struct perf_reader *reader, const struct perf_visitor *visitor,
				 const struct perf_event_header *record)
{
	uint32_t event = event_of(reader, record);
	const struct perf_event_attr *attr =
		event == NO_ID ? NULL : &reader->recording.events.items[event].attr;
	struct kernel_sample sample;
	if (!attr || !decode_sample(attr, record, &sample)) {
		reader->state.cut = true;
		visitor->losses(visitor->context, &(struct trace_losses){.samples = 1});
		return;
	}
	sample.origin.time_ns = stamp(&reader->follower, attr->sample_type & PERF_SAMPLE_TIME,
				      sample.origin.time_ns);
	if (!(attr->sample_type & PERF_SAMPLE_TID))
		sample.origin.pid = sample.origin.tid = UINT32_MAX;
	release_backlog(reader, visitor, sample.origin.time_ns);
	visitor->sample(visitor->context, event, &sample);
}

// Where counters can tell what they lost, perf asks them at the end and so repeats the rings' word.
static uint64_t count_lost(struct perf_reader *reader, const struct perf_event_attr *attr,
			   const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_LOST_SAMPLES && record->misc & LOST_TO_FILTER)
		return 0;
	bool repeats =
		record->type == PERF_RECORD_LOST_SAMPLES && attr->read_format & PERF_FORMAT_LOST;
	*(repeats ? &reader->lost_by_counters : &reader->lost_in_rings) += decode_lost(record);
	uint64_t before = reader->lost;
	reader->lost = MAX(reader->lost_in_rings, reader->lost_by_counters);
	return reader->lost - before;
}

static void follow_other(struct perf_reader *reader, const struct perf_visitor *visitor,
			 const struct perf_event_header *record)
{
	const struct perf_event_attr *attr =
		&reader->recording.events.items[event_of(reader, record)].attr;
	struct trace_losses losses = {};
	struct record_origin origin;
	switch (record->type) {
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		losses.samples = count_lost(reader, attr, record);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		losses.throttles = record->type == PERF_RECORD_THROTTLE;
		if (decode_origin(attr, record, &origin))
			losses.throttled_ns =
				throttle_pass(&reader->throttle, record, origin.time_ns);
		break;
	default:
		// Only for its time, to keep step with the scout.
		read_process_record(reader, &reader->follower, record, &(struct process_record){});
		return;
	}
	visitor->losses(visitor->context, &losses);
}

static void end_round(struct perf_reader *reader, const struct perf_visitor *visitor)
{
	reader->follower.rounds++;
	uint64_t settled_ns = TAKE_AS(reader->round_end_ns, reader->follower.latest_ns);
	release_backlog(reader, visitor, settled_ns);
	visitor->settle(visitor->context, settled_ns);
}

struct error *perf_reader_read(struct perf_reader *reader, const struct perf_visitor *visitor)
{
	struct pass *scout = &reader->scout, *follower = &reader->follower;
	for (;;) {
		uint64_t rounds = follower->rounds + SCOUT_ROUNDS;
		if (!scout->ended && scout->rounds < rounds) {
			TRY(scout_until(reader, rounds));
			reader->state.out_of_order |= !scout->ended && scout->rounds < rounds;
		}
		const struct perf_event_header *record = next_record(reader, follower);
		if (!record)
			return read_error(reader);
		if (record->type == PERF_RECORD_SAMPLE)
			follow_sample(reader, visitor, record);
		else if (record->type < TOOL_ATTR)
			follow_other(reader, visitor, record);
		else if (ends_round(reader, record))
			end_round(reader, visitor);
	}
}
