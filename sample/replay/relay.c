#include "sample/replay/relay.h"

#include "base/conveyor.h"

#define BATCH_SIZE (64 << 10)
// A batch lies in the cache of another CPU, so the writer fetches this far ahead.
#define BYTES_AHEAD 2048
// A batch ends with the sample that fills it.
#define BATCH_ROOM                            \
	(BATCH_SIZE + 256 + MAX_SAMPLE_TEXT + \
	 (MAX_STACK_FRAMES + 2 * MAX_BRANCHES) * sizeof(struct raw_frame))

// Small, as moving memory between CPUs is much of a flat sample's cost. There follow the thread if
// it has changed, the frames, the branches and the text.
struct entry {
	uint64_t time_ns, period;
	uint16_t event, cpu, frame_count, branch_count;
	uint32_t text_size;
	uint8_t stack_end;
	bool new_thread;
};

struct relay {
	struct conveyor *conveyor;
	struct trace_losses losses;
	struct trace_thread last_thread;
	size_t size;
	// A batch starts with its losses.
	uint64_t stage[BATCH_ROOM / sizeof(uint64_t)];

	// For the writer's thread.
	struct trace_writer *writer;
	struct trace_thread written_thread;
};

static void take_sample(struct relay *relay, struct cursor *in, struct raw_sample *sample)
{
	__builtin_prefetch(in->at + MIN(cursor_left(in), BYTES_AHEAD));
	const struct entry *entry = cursor_take(in, sizeof(*entry));
	sample->time_ns = entry->time_ns;
	sample->period = entry->period;
	sample->event = entry->event;
	sample->cpu = entry->cpu;
	sample->frame_count = entry->frame_count;
	sample->branch_count = entry->branch_count;
	sample->stack_end = entry->stack_end;
	if (entry->new_thread)
		relay->written_thread =
			*(const struct trace_thread *)cursor_take(in, sizeof(sample->thread));
	sample->thread = relay->written_thread;
	sample->frames = cursor_take(in, entry->frame_count * sizeof(struct raw_frame));
	sample->branches = cursor_take(in, sizeof(struct raw_frame) * 2 * entry->branch_count);
	sample->text = entry->text_size ? cursor_take(in, entry->text_size) : NULL;
}

static void write_batch(void *context, struct cursor in)
{
	struct relay *relay = context;
	trace_writer_add_losses(relay->writer, cursor_take(&in, sizeof(struct trace_losses)));
	while (cursor_left(&in)) {
		struct raw_sample samples[MOST_EXPECTED];
		const struct raw_sample *group[MOST_EXPECTED];
		size_t count = 0;
		for (; count < MOST_EXPECTED && cursor_left(&in); count++) {
			take_sample(relay, &in, &samples[count]);
			group[count] = &samples[count];
		}
		trace_writer_expect(relay->writer, group, count);
		for (size_t i = 0; i < count; i++)
			trace_writer_add(relay->writer, group[i]);
	}
}

static void hand_over(struct relay *relay)
{
	memcpy(relay->stage, &relay->losses, sizeof(relay->losses));
	relay->losses = (struct trace_losses){};
	conveyor_send(relay->conveyor, relay->stage, TAKE_AS(relay->size, sizeof(relay->losses)));
}

struct relay *relay_new(struct trace_writer *writer)
{
	struct relay *relay = NEW(struct relay);
	relay->conveyor = conveyor_new("prec-writer", 0, write_batch, relay);
	relay->size = sizeof(relay->losses);
	relay->writer = writer;
	return relay;
}

void relay_free(struct relay *relay)
{
	if (relay)
		conveyor_free(relay->conveyor);
	free(relay);
}

static void *append(struct relay *relay, size_t size)
{
	relay->size += size;
	return (char *)relay->stage + relay->size - size;
}

static void append_frames(struct relay *relay, const struct raw_frame *frames, size_t count)
{
	struct raw_frame *copy = append(relay, count * sizeof(*frames));
	for (size_t i = 0; i < count; i++)
		copy[i] = frames[i];
}

void relay_add(struct relay *relay, const struct raw_sample *sample)
{
	struct entry *entry = append(relay, sizeof(*entry));
	*entry = (struct entry){
		.time_ns = sample->time_ns,
		.period = sample->period,
		.event = sample->event,
		.cpu = sample->cpu,
		.frame_count = sample->frame_count,
		.branch_count = sample->branch_count,
		.stack_end = (uint8_t)sample->stack_end,
		.new_thread =
			memcmp(&sample->thread, &relay->last_thread, sizeof(sample->thread)) != 0,
	};
	if (entry->new_thread)
		*(struct trace_thread *)append(relay, sizeof(sample->thread)) = relay->last_thread =
			sample->thread;
	append_frames(relay, sample->frames, sample->frame_count);
	append_frames(relay, sample->branches, (size_t)2 * sample->branch_count);
	if (sample->text) {
		size_t length = strnlen(sample->text, MAX_SAMPLE_TEXT - 1);
		entry->text_size = (uint32_t)roundup(length + 1, sizeof(uint64_t));
		char *text = memcpy(append(relay, entry->text_size), sample->text, length);
		text[length] = '\0';
	}
	if (relay->size >= BATCH_SIZE)
		hand_over(relay);
}

void relay_add_losses(struct relay *relay, const struct trace_losses *losses)
{
	losses_add(&relay->losses, losses);
}

void relay_drain(struct relay *relay)
{
	hand_over(relay);
	conveyor_drain(relay->conveyor);
}
