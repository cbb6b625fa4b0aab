#include "sample/replay/replay.h"

#include "base/file.h"
#include "base/text.h"
#include "sample/fields.h"
#include "sample/replay/description.h"
#include "sample/replay/relay.h"

#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#include <sys/resource.h>

// Forgetting looks at every thread, so it waits for this many process records.
#define RECORDS_PER_EXPIRY 4096
#define SAMPLES_PER_PROGRESS 8192
// A tracepoint's fields may point anywhere within two 16-bit numbers of the record's end.
#define RAW_ROOM (4 * (UINT16_MAX + 1))

struct counter_key {
	uint64_t id, tid;
};

DEFINE_TABLE(counter_values, struct counter_key, uint64_t)

struct replay {
	const struct replay_options *options;
	struct perf_reader *reader;
	struct recording *recording;
	struct description description;
	struct recorded_code *code;
	struct tasks *tasks;
	struct resolver *resolver;
	struct trace_writer *writer;
	struct relay *relay;
	struct field_printer *fields;

	struct counter_values values;
	size_t records_since_expiry, samples;
	bool sampled_kernel, sampled_untimed;
	uint64_t off_cpu_address; // Where an export has put the time off the CPU, or 0.
	struct raw_frame frames[1 + MAX_STACK_FRAMES + 2 * MAX_BRANCHES];
	uint8_t raw[RAW_ROOM];
};

static void expire(struct replay *replay, uint64_t settled_ns)
{
	AUTO_FREE_VEC struct binary_list dead = {};
	relay_drain(replay->relay);
	tasks_expire(replay->tasks, settled_ns, &dead);
	resolver_refresh(replay->resolver);
	vec_for(binary, &dead) {
		trace_writer_forget(replay->writer, &(*binary)->file);
		binary_free(*binary);
	}
	replay->records_since_expiry = 0;
}

static void replay_free(struct replay *replay)
{
	relay_free(replay->relay);
	trace_writer_free(replay->writer);
	resolver_free(replay->resolver);
	if (replay->tasks)
		tasks_free(replay->tasks);
	recorded_code_free(replay->code);
	field_printer_free(replay->fields);
	counter_values_free(&replay->values);
	description_free(&replay->description);
	perf_reader_free(replay->reader);
	free(replay);
}
DEFINE_AUTO(replay)

static void take_process(void *context, struct process_record *record)
{
	struct replay *replay = context;
	if (record->change == PROCESS_KERNEL_MAP && !strcmp(record->text, off_cpu_code.path)) {
		replay->off_cpu_address = record->start;
		return;
	}
	if (record->change == PROCESS_KERNEL_MAP)
		recorded_code_adapt(replay->code, record);
	// Older versions of perf do not mark the forks that they make up.
	record->ran_before |= !record->time_ns;
	tasks_apply(replay->tasks, record);
	resolver_refresh(replay->resolver);
	replay->records_since_expiry++;
}

static void take_losses(void *context, const struct trace_losses *losses)
{
	relay_add_losses(((struct replay *)context)->relay, losses);
}

static void settle(void *context, uint64_t time_ns)
{
	struct replay *replay = context;
	if (time_ns && replay->records_since_expiry >= RECORDS_PER_EXPIRY)
		expire(replay, time_ns);
}

// As in perf, a thread goes by its first name from the start.
static void name_thread(const struct replay *replay, struct trace_thread *thread)
{
	const char *first = perf_reader_first_name(replay->reader, thread->tid);
	memset(thread->comm, 0, COMM_SIZE);
	if (first)
		memcpy(thread->comm, first, COMM_SIZE);
	else
		snprintf(thread->comm, COMM_SIZE, ":%d", (int32_t)thread->tid);
}

static const char *print_fields(struct replay *replay, uint32_t event,
				const struct kernel_sample *sample)
{
	const struct trace_event *described = &replay->description.events[event];
	if (!(described->flags & EVENT_TEXT))
		return NULL;
	memcpy(replay->raw, sample->raw, sample->raw_size);
	const char *text = field_printer_print(replay->fields, described->config, replay->raw,
					       sample->raw_size);
	memset(replay->raw, 0, sample->raw_size);
	return text;
}

// With :S, a sample stands for one of each event that has counted something since the last.
static void add_by_values(struct replay *replay, uint32_t leader,
			  const struct kernel_sample *sample, const struct raw_sample *resolved)
{
	bool per_thread = replay->recording->events.items[leader].attr.inherit;
	for (size_t i = 0; i < sample->value_count * sample->value_stride;
	     i += sample->value_stride) {
		struct counter_key key = {sample->value_ids[i],
					  per_thread ? sample->origin.tid : 0};
		uint32_t event = recording_find_event(replay->recording, key.id);
		if (event == NO_ID)
			continue;
		uint64_t *last = &counter_values_add(&replay->values, key, NULL)->value;
		uint64_t value = sample->values[i], before = TAKE_AS(*last, value);
		struct raw_sample member = *resolved;
		member.event = (uint16_t)event;
		member.period = value >= before ? value - before : value;
		if (event != leader) {
			member.text = NULL;
			member.branch_count = 0;
		}
		if (member.period)
			relay_add(replay->relay, &member);
	}
}

// As with --user-callchains. The kernel's own callers lie between its frame and the user's.
static bool skips_kernel_callers(const struct replay *replay, uint32_t event,
				 const struct kernel_sample *sample)
{
	return sample->mode == PERF_RECORD_MISC_KERNEL &&
	       replay->recording->events.items[event].attr.exclude_callchain_kernel;
}

// The frames start one into `room`.
static void add_gap_after_first(struct raw_frame *room, struct raw_sample *resolved)
{
	room[0] = room[1];
	room[1] = (struct raw_frame){&unknown_code, 0};
	resolved->frames = room;
	if (resolved->frame_count < MAX_STACK_FRAMES)
		resolved->frame_count++;
	else
		resolved->stack_end = STACK_TOO_DEEP;
}

static void tell_progress(const struct replay *replay)
{
	uint64_t total, done = perf_reader_progress(replay->reader, &total);
	replay->options->progress(replay->options->progress_context, done, total);
}

static void take_sample(void *context, uint32_t event, struct kernel_sample *sample)
{
	struct replay *replay = context;
	if (replay->options->progress && replay->samples++ % SAMPLES_PER_PROGRESS == 0)
		tell_progress(replay);
	const struct thread_view *thread = resolver_thread(replay->resolver, &sample->origin);
	struct raw_sample resolved = {
		.time_ns = sample->origin.time_ns,
		.period = sample->period,
		.thread = thread->thread,
		.event = (uint16_t)event,
		.cpu = (uint16_t)MIN(sample->origin.cpu, UNKNOWN_CPU),
		.text = sample->raw_size ? print_fields(replay, event, sample) : NULL,
	};
	if (thread->unnamed)
		name_thread(replay, &resolved.thread);
	replay->sampled_kernel |= sample->mode == PERF_RECORD_MISC_KERNEL;
	replay->sampled_untimed |= replay->description.events[event].flags & EVENT_UNTIMED;
	resolve_sample(replay->resolver, thread, &replay->description.methods[event], sample, false,
		       replay->frames + 1, &resolved);
	if (replay->off_cpu_address && sample->ip == replay->off_cpu_address)
		replay->frames[1] = (struct raw_frame){&off_cpu_code, 0};
	if (skips_kernel_callers(replay, event, sample) && resolved.frame_count > 1)
		add_gap_after_first(replay->frames, &resolved);
	if (sample->value_ids)
		add_by_values(replay, event, sample, &resolved);
	else
		relay_add(replay->relay, &resolved);
}

static bool is_ours(const struct tracepoint_format *format)
{
	AUTO_FREE char *folder = NULL;
	if (strchr(format->name, '/') || failed(tracefs_events_folder(&folder)))
		return false;
	AUTO_FREE char *path = str_printf("%s/%s/%s/format", folder, format->system,
					  format->name + strlen(format->system) + 1);
	AUTO_BUFFER own = {};
	return !failed(file_read(path, strlen(format->text), &own)) &&
	       !strcmp(own.items, format->text);
}

#define LONGEST_FORMAT 65536
#define WORD "[A-Za-z_][A-Za-z0-9_]*"
#define NUMBER "[0-9]{1,5}"
#define FIELD_LINE                                                                   \
	"\tfield:(" WORD "( \\*+ ?| |\\[\\] ))+" WORD "(\\[[A-Za-z0-9_ ()+*]*\\])?;" \
	"\toffset:" NUMBER ";\tsize:" NUMBER ";\tsigned:[01];\n"

// The heading and the fields, or 0 unless they are written just as a kernel writes them.
static size_t size_of_fields(const char *format)
{
	regex_t pattern;
	regmatch_t match;
	if (strnlen(format, LONGEST_FORMAT) == LONGEST_FORMAT ||
	    regcomp(&pattern,
		    "^name: " WORD "\nID: " NUMBER "\nformat:\n(" FIELD_LINE ")+\n(" FIELD_LINE
		    ")*\n",
		    REG_EXTENDED))
		return 0;
	bool matches = !regexec(&pattern, format, 1, &match, 0);
	regfree(&pattern);
	return matches ? (size_t)match.rm_eo : 0;
}

// The end of a format is a small program, and a damaged one crashes libtraceevent. So it is run
// only if this kernel has the same; else the fields are just listed.
static bool learn_format(struct replay *replay, const struct tracepoint_format *format)
{
	if (!format || !*format->text)
		return false;
	size_t size = is_ours(format) ? strlen(format->text) : size_of_fields(format->text);
	if (!size)
		return false;
	replay->fields = replay->fields ?: field_printer_new();
	return !failed(field_printer_add(replay->fields, format->system, format->text, size));
}

static void learn_fields(struct replay *replay, const struct notices *notices)
{
	for (size_t i = 0; i < replay->description.info.event_count; i++) {
		struct trace_event *event = &replay->description.events[i];
		if (!(event->flags & EVENT_TEXT) ||
		    learn_format(replay, recording_tracepoint(replay->recording, event->config)))
			continue;
		notice(notices, "the fields of '%s' are left out: the file does not describe them",
		       event->name);
		event->flags &= ~(uint32_t)EVENT_TEXT;
	}
}

static void say_notes(const struct replay *replay, const struct replay_options *options)
{
	const struct perf_state *state = perf_reader_state(replay->reader);
	if (state->missing_parts)
		notice(options->notices,
		       "%s lacks %zu of its %" PRIu32
		       " files data.N, with their samples and mappings; copy the whole directory",
		       options->name, state->missing_parts, replay->recording->ring_count);
	if (state->aux_bytes)
		notice(options->notices, "%s: skipped %s of AUX data, which prec does not decode",
		       options->name, format_size(state->aux_bytes).text);
	if (state->unknown_records)
		notice(options->notices, "%s: skipped %" PRIu64 " record%s of unknown kinds",
		       options->name, state->unknown_records,
		       state->unknown_records == 1 ? "" : "s");
	if (state->out_of_order)
		notice(options->notices,
		       "%s has more in flight than can be put in order, so samples may miss their mappings; save it to a file first",
		       options->name);
	if (replay->sampled_untimed && replay->recording->ring_count != 1)
		notice(options->notices,
		       "%s has samples without times, so around an exec or a dlclose they may be put under the wrong binary; record with times",
		       options->name);
	if (recorded_code_doubts_ids(replay->code))
		notice(options->notices,
		       "%s lists the build ids of this host's files where others ran, as in a container, so those stay unnamed; use perf record --buildid-mmap",
		       options->name);
	if (replay->sampled_kernel && recorded_code_lacks_kernel_id(replay->code))
		notice(options->notices,
		       "%s does not identify its kernel, whose functions stay unnamed; use perf record --buildid-mmap",
		       options->name);
}

static struct error *run(struct replay *replay, int input, int output,
			 const struct replay_options *options)
{
	replay->options = options;
	TRY(perf_reader_open(input, &replay->reader));
	replay->recording = perf_reader_recording(replay->reader);
	description_make(&replay->description, replay->recording);
	learn_fields(replay, options->notices);
	replay->code = recorded_code_new(replay->reader, options->search, options->symfs);
	struct code_finder finder = recorded_code_finder(replay->code);
	replay->tasks = tasks_new(&finder);
	replay->resolver = resolver_new(replay->tasks, NULL, replay->description.machine,
					(struct resolver_hooks){});
	TRY(trace_writer_open(output, 0, &replay->description.info, options->namer,
			      &replay->writer));
	if (options->short_lived)
		trace_writer_prefer_speed(replay->writer);
	replay->relay = relay_new(replay->writer);
	struct error *error = perf_reader_read(
		replay->reader,
		&(struct perf_visitor){take_process, take_sample, take_losses, settle, replay});
	expire(replay, FOREVER);
	const struct perf_state *state = perf_reader_state(replay->reader);
	return error
		       ?: trace_writer_finish(replay->writer,
					      &(struct trace_ending){.end_ns = state->latest_ns,
								     .input_cut = state->cut});
}

struct error *replay_perf_data(int input, int output, const struct replay_options *options,
			       struct replay_result *ret)
{
	struct rlimit files;
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	AUTO(replay) *replay = NEW(struct replay);
	struct error *error = run(replay, input, output, options);
	if (error)
		return error_prefix(error, "cannot %s %s",
				    options->short_lived ? "read" : "convert", options->name);
	say_notes(replay, options);
	*ret = (struct replay_result){trace_writer_samples(replay->writer),
				      trace_writer_bytes(replay->writer),
				      perf_reader_state(replay->reader)->cut};
	return NULL;
}
