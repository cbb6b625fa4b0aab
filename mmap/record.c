#include "mmap/record.h"

#include "base/clock.h"

#include <sys/sysmacros.h>

#define ORIGIN_FIELDS                                                                  \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
// Newer than some headers: the kernel appends a word of counters for each branch.
#define BRANCH_COUNTERS (UINT64_C(1) << 19)
// Throttling ends at the next tick. A longer gap means that the task slept.
#define LONGEST_TICK_NS (10 * NS_PER_MS)

static size_t count_bits(uint64_t bits)
{
	return (size_t)__builtin_popcountll(bits);
}

static const uint64_t *take_words(struct cursor *cursor, uint64_t count)
{
	if ((uintptr_t)cursor->at % sizeof(uint64_t))
		cursor_fail(cursor);
	return cursor_take_array(cursor, count, sizeof(uint64_t));
}

// The run of fields that samples and sample_id_all share. Only a sample has `address` among them.
static inline void take_origin(struct cursor *cursor, uint64_t type, bool address,
			       struct record_origin *origin)
{
	if (type & PERF_SAMPLE_TID) {
		origin->pid = cursor_u32(cursor);
		origin->tid = cursor_u32(cursor);
	}
	if (type & PERF_SAMPLE_TIME)
		origin->time_ns = cursor_u64(cursor);
	if (address)
		cursor_u64(cursor);
	if (type & PERF_SAMPLE_ID)
		origin->id = cursor_u64(cursor);
	if (type & PERF_SAMPLE_STREAM_ID)
		cursor_u64(cursor);
	origin->cpu = type & PERF_SAMPLE_CPU ? (uint32_t)cursor_u64(cursor) : UINT32_MAX;
}

static void take_values(struct cursor *cursor, uint64_t format, struct kernel_sample *sample)
{
	size_t times = count_bits(
		format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	sample->value_stride = 1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	bool group = format & PERF_FORMAT_GROUP;
	sample->value_count = group ? (uint32_t)cursor_u64(cursor) : 1;
	// The times precede a group's values, but lie between a single value and its id.
	size_t inner_times = group ? 0 : times;
	take_words(cursor, times - inner_times);
	sample->values =
		take_words(cursor, sample->value_count * sample->value_stride + inner_times);
	if (format & PERF_FORMAT_ID && sample->values && sample->value_count)
		sample->value_ids = sample->values + 1 + inner_times;
}

static void take_branches(struct cursor *cursor, uint64_t filter, struct kernel_sample *sample)
{
	sample->branch_count = cursor_u64(cursor);
	take_words(cursor, filter & PERF_SAMPLE_BRANCH_HW_INDEX ? 1 : 0);
	sample->branches =
		cursor_take_array(cursor, sample->branch_count, sizeof(*sample->branches));
	if (filter & BRANCH_COUNTERS)
		take_words(cursor, sample->branch_count);
}

static void take_stack(struct cursor *cursor, struct kernel_sample *sample)
{
	sample->stack_room = cursor_u64(cursor);
	if (!sample->stack_room)
		return;
	sample->stack = cursor_take(cursor, sample->stack_room);
	sample->stack_size = cursor_u64(cursor);
	if (sample->stack_size > sample->stack_room)
		cursor_fail(cursor);
}

// The fields after the user stack are of no use to us, and are left unread.
bool decode_sample(const struct perf_event_attr *attr, const struct perf_event_header *record,
		   struct kernel_sample *sample)
{
	static const struct kernel_sample empty;
	uint64_t type = attr->sample_type;
	struct cursor cursor = record_body(record);
	*sample = empty;
	sample->mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (type & PERF_SAMPLE_IDENTIFIER)
		sample->origin.id = cursor_u64(&cursor);
	if (type & PERF_SAMPLE_IP)
		sample->ip = cursor_u64(&cursor);
	take_origin(&cursor, type, type & PERF_SAMPLE_ADDR, &sample->origin);
	sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(&cursor) : attr->sample_period;
	if (type & PERF_SAMPLE_READ)
		take_values(&cursor, attr->read_format, sample);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sample->chain_length = cursor_u64(&cursor);
		sample->chain = take_words(&cursor, sample->chain_length);
	}
	if (type & PERF_SAMPLE_RAW) {
		sample->raw_size = cursor_u32(&cursor);
		sample->raw = cursor_take(&cursor, sample->raw_size);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		take_branches(&cursor, attr->branch_sample_type, sample);
	if (type & PERF_SAMPLE_REGS_USER) {
		sample->register_abi = cursor_u64(&cursor);
		sample->registers = take_words(
			&cursor, sample->register_abi ? count_bits(attr->sample_regs_user) : 0);
	}
	if (type & PERF_SAMPLE_STACK_USER)
		take_stack(&cursor, sample);
	return !cursor.failed;
}

bool decode_origin(const struct perf_event_attr *attr, const struct perf_event_header *record,
		   struct record_origin *origin)
{
	uint64_t type = attr->sample_id_all ? attr->sample_type & ORIGIN_FIELDS : 0;
	struct cursor cursor = record_body(record);
	cursor_take(&cursor, cursor_left(&cursor) - count_bits(type) * sizeof(uint64_t));
	*origin = (struct record_origin){};
	take_origin(&cursor, type, false, origin);
	if (type & PERF_SAMPLE_IDENTIFIER)
		origin->id = cursor_u64(&cursor);
	return !cursor.failed;
}

static uint64_t word_at(const struct perf_event_header *record, size_t position)
{
	struct cursor cursor = record_body(record);
	cursor_take_array(&cursor, position, sizeof(uint64_t));
	return cursor_u64(&cursor);
}

uint64_t decode_id(const struct perf_event_attr *attr, const struct perf_event_header *record)
{
	uint64_t type = attr->sample_type;
	if (record->type != PERF_RECORD_SAMPLE) {
		struct record_origin origin;
		return decode_origin(attr, record, &origin) ? origin.id : 0;
	}
	if (type & PERF_SAMPLE_IDENTIFIER)
		return word_at(record, 0);
	uint64_t ahead = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	return type & PERF_SAMPLE_ID ? word_at(record, count_bits(type & ahead)) : 0;
}

uint64_t decode_sample_time(const struct perf_event_attr *attr,
			    const struct perf_event_header *record)
{
	uint64_t type = attr->sample_type;
	size_t position = (size_t) !!(type & PERF_SAMPLE_IDENTIFIER) + !!(type & PERF_SAMPLE_IP) +
			  !!(type & PERF_SAMPLE_TID);
	return type & PERF_SAMPLE_TIME ? word_at(record, position) : 0;
}

uint64_t throttle_pass(struct throttle *throttle, const struct perf_event_header *record,
		       uint64_t time_ns)
{
	bool starts = record->type == PERF_RECORD_THROTTLE;
	uint64_t since_ns = TAKE_AS(throttle->since_ns, starts ? time_ns : 0);
	return since_ns && !starts ? MIN(time_ns - since_ns, LONGEST_TICK_NS) : 0;
}

uint64_t decode_lost(const struct perf_event_header *record)
{
	struct cursor cursor = record_body(record);
	if (record->type == PERF_RECORD_LOST)
		cursor_u64(&cursor); // The id of whichever event wrote next.
	return cursor_u64(&cursor);
}

static void take_file_identity(struct cursor *cursor, bool has_build_id, struct process_record *map)
{
	struct cursor identity = cursor_split(cursor, 24);
	if (has_build_id) {
		uint8_t size = (uint8_t)cursor_u32(&identity);
		map->build_id.size = MIN(size, MAX_BUILD_ID);
		const void *bytes = cursor_take(&identity, MAX_BUILD_ID);
		if (bytes)
			memcpy(map->build_id.bytes, bytes, map->build_id.size);
		return;
	}
	uint32_t major = cursor_u32(&identity), minor = cursor_u32(&identity);
	map->device = makedev(major, minor);
	map->inode = cursor_u64(&identity);
	map->generation = cursor_u64(&identity);
}

static bool take_mapping(struct cursor *cursor, const struct perf_event_header *record,
			 struct process_record *map)
{
	uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	map->change = mode == PERF_RECORD_MISC_KERNEL ? PROCESS_KERNEL_MAP : PROCESS_MAP;
	map->tid = cursor_u32(cursor);
	map->start = cursor_u64(cursor);
	// Where the kernel's address is hidden, perf gives it neither a start nor a size.
	if (__builtin_add_overflow(map->start, cursor_u64(cursor), &map->end) ||
	    (!map->end && map->change == PROCESS_KERNEL_MAP))
		map->end = UINT64_MAX;
	map->offset = cursor_u64(cursor);
	if (record->type == PERF_RECORD_MMAP2) {
		take_file_identity(cursor, record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID, map);
		cursor_u64(cursor); // Protection and flags.
	}
	map->text = cursor_string(cursor);
	bool guest = mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
	return !(record->misc & PERF_RECORD_MISC_MMAP_DATA) && !guest && map->start < map->end;
}

// Code that the kernel made while running, such as a BPF program.
static bool take_kernel_symbol(struct cursor *cursor, struct process_record *map)
{
	*map = (struct process_record){.change = PROCESS_KERNEL_MAP, .start = cursor_u64(cursor)};
	map->end = map->start + cursor_u32(cursor);
	cursor_take(cursor, sizeof(uint16_t)); // Its kind.
	bool removed = cursor_u16(cursor) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	map->text = cursor_string(cursor);
	return !removed && map->start < map->end;
}

bool decode_process_record(const struct perf_event_attr *attr,
			   const struct perf_event_header *record, struct process_record *ret)
{
	struct cursor cursor = record_body(record);
	*ret = (struct process_record){.pid = cursor_u32(&cursor), .text = ""};
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (!take_mapping(&cursor, record, ret))
			return false;
		break;
	case PERF_RECORD_KSYMBOL:
		cursor = record_body(record);
		if (!take_kernel_symbol(&cursor, ret))
			return false;
		break;
	case PERF_RECORD_COMM:
		ret->change =
			record->misc & PERF_RECORD_MISC_COMM_EXEC ? PROCESS_EXEC : PROCESS_RENAME;
		ret->tid = cursor_u32(&cursor);
		ret->text = cursor_string(&cursor);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		ret->change = record->type == PERF_RECORD_FORK ? PROCESS_FORK : PROCESS_EXIT;
		ret->ran_before = record->misc & PERF_RECORD_MISC_FORK_EXEC;
		ret->parent_pid = cursor_u32(&cursor);
		ret->tid = cursor_u32(&cursor);
		ret->parent_tid = cursor_u32(&cursor);
		break;
	default:
		return false;
	}
	struct record_origin origin;
	bool whole = decode_origin(attr, record, &origin) && !cursor.failed;
	ret->time_ns = origin.time_ns;
	return whole;
}
