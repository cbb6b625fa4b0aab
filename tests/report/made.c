#include "tests/report/made.h"

#include "base/string_pool.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdio.h>

#define NAMED_FROM 0x100000 // The offset of the first function.
#define FUNCTION_SIZE 16

struct maker {
	const struct made_trace *made;
	struct string_pool symbols, paths;
	VEC(struct code_file *) files;
};

static bool name_code(void *context, struct code_file *file, uint64_t offset, uint64_t time_ns,
		      struct function_name *ret)
{
	struct maker *maker = context;
	if (offset < NAMED_FROM) {
		*ret = (struct function_name){maker->made->late_name, offset};
		return file->kind == CODE_JIT && time_ns == UINT64_MAX && ret->symbol;
	}
	uint32_t id = (uint32_t)((offset - NAMED_FROM) / FUNCTION_SIZE);
	*ret = (struct function_name){string_pool_get(&maker->symbols, id), offset};
	return true;
}

static void forget_code(void *context, struct code_file *file)
{
	(void)context;
	(void)file;
}

static struct code_file *find_file(struct maker *maker, const char *name)
{
	static const struct {
		const char *name, *path;
		enum code_kind kind;
	} special[] = {
		{"kernel", "[kernel.kallsyms]", CODE_KERNEL},
		{"jit", "[JIT] tid 10", CODE_JIT},
		{"unknown", "[unknown]", CODE_UNKNOWN},
		{"off-cpu", "[off-cpu]", CODE_OFF_CPU},
	};
	uint32_t id = string_pool_intern(&maker->paths, name);
	if (id < maker->files.len)
		return maker->files.items[id];
	struct code_file *file = until_test_end(NEW(struct code_file));
	*file = (struct code_file){.kind = CODE_ELF, .serial = id + 1, .fd = -1, .root_fd = -1};
	for (size_t i = 0; i < ARRAY_LEN(special); i++) {
		if (!strcmp(name, special[i].name)) {
			file->kind = special[i].kind;
			name = special[i].path;
			break;
		}
	}
	file->path = until_test_end(str_copy(name));
	vec_push(&maker->files, file);
	return file;
}

static uint16_t parse_frames(struct maker *maker, const char *text, struct raw_frame *frames)
{
	uint16_t count = 0;
	AUTO_FREE char *copy = str_copy(text);
	for (char *rest = copy, *frame; (frame = strsep(&rest, "|"));) {
		const char *file = strchr(frame, '!') ? strsep(&frame, "!") : "/made/app";
		uint64_t offset =
			starts_with(frame, "0x")
				? strtoull(frame, NULL, 16)
				: NAMED_FROM + FUNCTION_SIZE * (uint64_t)string_pool_intern(
								       &maker->symbols, frame);
		frames[count++] = (struct raw_frame){find_file(maker, file), offset};
	}
	return count;
}

static uint64_t add_sample(struct maker *maker, struct trace_writer *writer,
			   const struct made_sample *made)
{
	static struct raw_frame written[MAX_STACK_FRAMES], frames[MAX_STACK_FRAMES],
		branches[2 * MAX_BRANCHES];
	uint32_t pid = made->pid ?: 10;
	struct raw_sample sample = {
		.time_ns = MADE_START_S * NS_PER_S + made->ms * NS_PER_MS,
		.period = made->period ?: 1000,
		.thread = {pid, made->tid ?: pid, {}},
		.event = made->event,
		.cpu = made->cpu,
		.frame_count = parse_frames(maker, made->stack, written),
		.branch_count =
			made->branches ? parse_frames(maker, made->branches, branches) / 2 : 0,
		.stack_end = made->end,
		.frames = frames,
		.branches = branches,
		.text = made->text,
	};
	snprintf(sample.thread.comm, COMM_SIZE, "%s", made->comm ?: "app");
	for (size_t i = 0; i < sample.frame_count; i++)
		frames[i] = written[sample.frame_count - 1 - i];
	for (uint32_t i = 0; i < (made->count ?: 1); i++)
		trace_writer_add(writer, &sample);
	return sample.time_ns;
}

void write_made_trace(const char *path, const struct made_trace *made)
{
	static const struct trace_event clock[] = {
		EVENT("cpu-clock", .leader = -1, .flags = EVENT_NANOSECONDS | EVENT_STACKS), {}};
	struct trace_info info = {
		"prec -- app",
		"app",
		"1.2.3",
		"some-host",
		"6.1.0",
		"x86_64",
		"Some CPU",
		.cpu_count = 4,
		.start_ns = MADE_START_S * NS_PER_S,
		.events = made->events ?: clock,
		.metrics = made->metric,
		.metric_count = made->metric != NULL,
	};
	while (info.events[info.event_count].name)
		info.event_count++;

	struct maker maker = {.made = made};
	struct namer namer = {name_code, forget_code, &maker, NULL};
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	AUTO(trace_writer) *writer = NULL;
	cr_assert(!failed(trace_writer_open(fd, 0, &info, &namer, &writer)));
	struct trace_ending ending = made->ending;
	ending.end_ns = info.start_ns;
	for (const struct made_sample *sample = made->samples; sample && sample->stack; sample++) {
		uint64_t time_ns = add_sample(&maker, writer, sample);
		ending.end_ns = MAX(ending.end_ns, time_ns);
	}
	trace_writer_add_losses(writer, &made->losses);
	cr_assert(!failed(trace_writer_flush(writer, ending.end_ns)));
	vec_for(file, &maker.files)
		trace_writer_forget(writer, *file);

	struct event_totals *totals = until_test_end(mem_alloc(info.event_count, sizeof(*totals)));
	totals->counted = made->counted;
	ending.totals = totals;
	cr_assert(made->unfinished || !failed(trace_writer_finish(writer, &ending)));
	string_pool_free(&maker.symbols);
	string_pool_free(&maker.paths);
	vec_free(&maker.files);
}

const char *rows_of(const char *arguments, int event, const char *key, const char *field)
{
	json_object *rows =
		json_at(shell_json("$PREC report --json %s", arguments), "/events/%d/rows", event);
	struct buffer text = {};
	for (size_t i = 0; i < json_object_array_length(rows); i++)
		buffer_printf(&text, "%s%s=%.10g", i ? " " : "", json_text(rows, "/%zu/%s", i, key),
			      json_number(rows, "/%zu/%s", i, field));
	return until_test_end(buffer_string(&text));
}
