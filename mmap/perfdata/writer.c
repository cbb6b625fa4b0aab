#include "mmap/perfdata/writer.h"

#include "mmap/perfdata/format.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

// A size that every version of perf since 2020 knows, and that older ones accept as it ends in 0s.
#define ATTR_SIZE PERF_ATTR_SIZE_VER6
#define LARGEST_RECORD (UINT16_MAX - 7)
// Readers hold two rounds in memory.
#define ROUND_SIZE (1 << 20)
#define HOST_MACHINE UINT32_MAX

static const enum perf_feature features[] = {
	FEATURE_BUILD_IDS,   FEATURE_HOST,	FEATURE_KERNEL,	   FEATURE_VERSION,
	FEATURE_ARCH,	     FEATURE_CPU_COUNT, FEATURE_CPU_MODEL, FEATURE_COMMAND,
	FEATURE_EVENT_NAMES, FEATURE_BRANCHES,
};

static void add_word(struct buffer *out, uint64_t value)
{
	buffer_add_uint(out, value, sizeof(value));
}

static void add_pair(struct buffer *out, uint32_t first, uint32_t second)
{
	add_word(out, (uint64_t)second << 32 | first);
}

static size_t padded_size(const char *text)
{
	return roundup(strnlen(text, PATH_MAX - 1) + 1, sizeof(uint64_t));
}

static void add_padded(struct buffer *out, const char *text)
{
	size_t size = padded_size(text);
	memcpy(memset(vec_extend(out, size), 0, size), text, strnlen(text, PATH_MAX - 1));
}

static void add_sized(struct buffer *out, const char *text)
{
	buffer_add_uint(out, padded_size(text), sizeof(uint32_t));
	add_padded(out, text);
}

static struct buffer *begin_record(struct perf_writer *writer, uint32_t type, unsigned misc)
{
	writer->record.len = 0;
	add_pair(&writer->record, type, misc);
	return &writer->record;
}

static void seal(struct buffer *record)
{
	((struct perf_event_header *)record->items)->size = (uint16_t)record->len;
}

static void end_record(struct perf_writer *writer)
{
	seal(&writer->record);
	fwrite_unlocked(writer->record.items, 1, writer->record.len, writer->file);
	writer->data_size += writer->record.len;
}

// An id of 0 would mean none.
static uint64_t id_of(uint64_t event)
{
	return event + 1;
}

static void add_attr(struct buffer *out, const struct perf_writer *writer, size_t position)
{
	const struct trace_event *event = &writer->info->events[position];
	bool stacks = event->flags & EVENT_STACKS, branches = event->flags & EVENT_BRANCHES;
	struct perf_event_attr attr = {
		// perf refuses a tracepoint without its format, which a trace does not keep.
		.type = event->type == PERF_TYPE_TRACEPOINT ? PERF_TYPE_RAW : event->type,
		.size = ATTR_SIZE,
		.config = event->config,
		.sample_period = event->frequency ?: event->period ?: 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
			       (writer->has_cpus ? PERF_SAMPLE_CPU : 0) |
			       (stacks ? PERF_SAMPLE_CALLCHAIN : 0) |
			       (branches ? PERF_SAMPLE_BRANCH_STACK : 0),
		.freq = event->frequency != 0,
		.exclude_kernel = (event->flags & EVENT_USER_ONLY) != 0,
		.sample_id_all = 1,
		.mmap = !position,
		.mmap2 = !position,
		.comm = !position,
		.branch_sample_type = branches ? PERF_SAMPLE_BRANCH_ANY : 0,
		.sample_max_stack = stacks ? UINT16_MAX : 0,
	};
	buffer_add(out, &attr, ATTR_SIZE);
}

static void add_event_names(struct buffer *out, const struct perf_writer *writer)
{
	add_pair(out, (uint32_t)writer->info->event_count, ATTR_SIZE);
	for (size_t i = 0; i < writer->info->event_count; i++) {
		add_attr(out, writer, i);
		buffer_add_uint(out, 1, sizeof(uint32_t));
		add_sized(out, writer->info->events[i].name);
		add_word(out, id_of(i));
	}
}

// False if the file is not to have it.
static bool add_feature(struct buffer *out, const struct perf_writer *writer,
			enum perf_feature feature)
{
	const struct trace_info *info = writer->info;
	const char *texts[] = {
		[FEATURE_HOST] = info->host,
		[FEATURE_KERNEL] = info->kernel,
		[FEATURE_VERSION] = (EXPORTED_BY_PREC PREC_VERSION),
		[FEATURE_ARCH] = info->arch,
		[FEATURE_CPU_MODEL] = info->cpu_model,
		[FEATURE_COMMAND] = info->command,
	};
	switch (feature) {
	case FEATURE_BUILD_IDS:
		buffer_add(out, writer->build_ids.items, writer->build_ids.len);
		return writer->build_ids.len;
	case FEATURE_CPU_COUNT:
		add_pair(out, info->cpu_count, info->cpu_count);
		return info->cpu_count;
	case FEATURE_EVENT_NAMES:
		add_event_names(out, writer);
		return true;
	case FEATURE_BRANCHES:
		for (size_t i = 0; i < info->event_count; i++) {
			if (info->events[i].flags & EVENT_BRANCHES)
				return true;
		}
		return false;
	default:
		if (feature == FEATURE_COMMAND)
			buffer_add_uint(out, 1, sizeof(uint32_t)); // All in one word.
		add_sized(out, texts[feature]);
		return *texts[feature];
	}
}

static void start_pipe(struct perf_writer *writer)
{
	fwrite(&(struct perf_header){PERF_MAGIC, .size = PERF_PIPE_HEADER_SIZE}, 1,
	       PERF_PIPE_HEADER_SIZE, writer->file);
	for (size_t i = 0; i < writer->info->event_count; i++) {
		add_attr(begin_record(writer, TOOL_ATTR, 0), writer, i);
		add_word(&writer->record, id_of(i));
		end_record(writer);
		add_word(begin_record(writer, TOOL_EVENT_UPDATE, 0), EVENT_UPDATE_NAME);
		add_word(&writer->record, id_of(i));
		add_padded(&writer->record, writer->info->events[i].name);
		end_record(writer);
	}
	for (size_t i = 0; i < ARRAY_LEN(features); i++) {
		struct buffer *out = begin_record(writer, TOOL_FEATURE, 0);
		add_word(out, features[i]);
		if (features[i] == FEATURE_EVENT_NAMES || !add_feature(out, writer, features[i]))
			continue;
		buffer_add_uint(out, 0, -out->len % sizeof(uint64_t));
		end_record(writer);
	}
}

static struct perf_header make_header(const struct perf_writer *writer)
{
	size_t count = writer->info->event_count,
	       attr_size = ATTR_SIZE + sizeof(struct perf_section);
	struct perf_section attrs = {sizeof(struct perf_header) + count * sizeof(uint64_t),
				     count * attr_size};
	return (struct perf_header){PERF_MAGIC, sizeof(struct perf_header), attr_size, attrs,
				    .data = {attrs.offset + attrs.size, writer->data_size}};
}

void perf_writer_start(struct perf_writer *writer)
{
	writer->is_pipe = ftello(writer->file) || fcntl(fileno(writer->file), F_GETFL) & O_APPEND;
	if (writer->is_pipe) {
		start_pipe(writer);
		return;
	}
	struct perf_header header = make_header(writer);
	AUTO_BUFFER out = {};
	buffer_add(&out, &header, sizeof(header));
	for (size_t i = 0; i < writer->info->event_count; i++)
		add_word(&out, id_of(i));
	for (size_t i = 0; i < writer->info->event_count; i++) {
		add_attr(&out, writer, i);
		add_word(&out, sizeof(header) + i * sizeof(uint64_t));
		add_word(&out, sizeof(uint64_t));
	}
	fwrite(out.items, 1, out.len, writer->file);
}

// Appends what sample_id_all asks for.
static void end_with_origin(struct perf_writer *writer, uint32_t pid, uint32_t tid,
			    uint64_t time_ns)
{
	add_pair(&writer->record, pid, tid);
	add_word(&writer->record, time_ns);
	if (writer->has_cpus)
		add_word(&writer->record, 0);
	add_word(&writer->record, id_of(0));
	end_record(writer);
}

static void add_mapping(struct perf_writer *writer, const struct process_record *map)
{
	unsigned misc = (map->change == PROCESS_KERNEL_MAP ? PERF_RECORD_MISC_KERNEL
							   : PERF_RECORD_MISC_USER) |
			(map->build_id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
	struct buffer *out = begin_record(writer, PERF_RECORD_MMAP2, misc);
	add_pair(out, map->pid, map->tid);
	add_word(out, map->start);
	add_word(out, map->end - map->start);
	add_word(out, map->offset);
	if (map->build_id.size) {
		buffer_add_uint(out, map->build_id.size, sizeof(uint32_t));
		buffer_add(out, map->build_id.bytes, MAX_BUILD_ID);
	} else {
		add_pair(out, major(map->device), minor(map->device));
		add_word(out, map->inode);
		add_word(out, map->generation);
	}
	add_pair(out, PROT_READ | PROT_EXEC, MAP_PRIVATE);
	add_padded(out, map->text);
}

void perf_writer_add_process(struct perf_writer *writer, const struct process_record *process)
{
	if (process->change == PROCESS_RENAME) {
		add_pair(begin_record(writer, PERF_RECORD_COMM, 0), process->pid, process->tid);
		add_padded(&writer->record, process->text);
	} else if (process->change == PROCESS_FORK) {
		struct buffer *out =
			begin_record(writer, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC);
		add_pair(out, process->pid, process->parent_pid);
		add_pair(out, process->tid, process->parent_tid);
		add_word(out, process->time_ns);
	} else {
		add_mapping(writer, process);
	}
	end_with_origin(writer, process->pid, process->tid, process->time_ns);
}

void perf_writer_add_sample(struct perf_writer *writer, const struct kernel_sample *sample)
{
	const struct record_origin *origin = &sample->origin;
	uint32_t flags = writer->info->events[origin->id].flags;
	struct buffer *out = begin_record(writer, PERF_RECORD_SAMPLE, sample->mode);
	add_word(out, id_of(origin->id));
	add_word(out, sample->ip);
	add_pair(out, origin->pid, origin->tid);
	add_word(out, origin->time_ns);
	if (writer->has_cpus)
		add_word(out, origin->cpu);
	add_word(out, sample->period);
	size_t branch_bytes = sample->branch_count * sizeof(*sample->branches);
	if (flags & EVENT_STACKS) {
		size_t room = (LARGEST_RECORD - out->len - branch_bytes) / sizeof(uint64_t) - 2;
		add_word(out, MIN(sample->chain_length, room));
		buffer_add(out, sample->chain, MIN(sample->chain_length, room) * sizeof(uint64_t));
	}
	if (flags & EVENT_BRANCHES) {
		add_word(out, sample->branch_count);
		buffer_add(out, sample->branches, branch_bytes);
	}
	end_record(writer);
	if (writer->data_size - writer->round_start >= ROUND_SIZE) {
		begin_record(writer, TOOL_FINISHED_ROUND, 0);
		end_record(writer);
		writer->round_start = writer->data_size;
	}
}

void perf_writer_add_lost(struct perf_writer *writer, uint64_t samples, uint64_t time_ns)
{
	add_word(begin_record(writer, PERF_RECORD_LOST_SAMPLES, 0), samples);
	end_with_origin(writer, UINT32_MAX, UINT32_MAX, time_ns);
}

void perf_writer_list_file(struct perf_writer *writer, const char *path, bool in_kernel,
			   const struct build_id *id)
{
	unsigned mode = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	struct buffer *out = begin_record(writer, TOOL_BUILD_ID, mode | BUILD_ID_HAS_SIZE);
	buffer_add_uint(out, HOST_MACHINE, sizeof(uint32_t));
	buffer_add(out, id->bytes, MAX_BUILD_ID);
	buffer_add_uint(out, id->size, BUILD_ID_FIELD_SIZE - MAX_BUILD_ID);
	add_padded(out, path);
	buffer_add_uint(out, 0, -out->len % sizeof(uint64_t));
	seal(out);
	if (writer->is_pipe)
		end_record(writer);
	else
		buffer_add(&writer->build_ids, out->items, out->len);
}

static void finish_file(struct perf_writer *writer)
{
	struct perf_header header = make_header(writer);
	AUTO_FREE_VEC VEC(struct perf_section) table = {};
	AUTO_BUFFER content = {};
	for (size_t i = 0; i < ARRAY_LEN(features); i++) {
		size_t start = content.len;
		if (!add_feature(&content, writer, features[i])) {
			content.len = start;
			continue;
		}
		header.features[0] |= UINT64_C(1) << features[i];
		vec_push(&table, (struct perf_section){start, content.len - start});
	}
	vec_for(section, &table)
		section->offset +=
			header.data.offset + header.data.size + table.len * sizeof(*section);
	fwrite(table.items, sizeof(*table.items), table.len, writer->file);
	fwrite(content.items, 1, content.len, writer->file);
	if (!fseeko(writer->file, 0, SEEK_SET))
		fwrite(&header, sizeof(header), 1, writer->file);
}

void perf_writer_finish(struct perf_writer *writer)
{
	// Also keeps the data from being empty, which would mean that the writer was killed.
	begin_record(writer, TOOL_FINISHED_ROUND, 0);
	end_record(writer);
	if (!writer->is_pipe)
		finish_file(writer);
	buffer_free(&writer->record);
	buffer_free(&writer->build_ids);
}
