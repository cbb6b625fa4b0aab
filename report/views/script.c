// Each thread and frame is formatted once, so that a sample is a few copies and three numbers.
#include "report/views/script.h"

#include "report/output.h"

#define COMM_WIDTH 16
#define ADDRESS_WIDTH 16
#define PERIOD_WIDTH 10
#define ID_WIDTH 5
#define SECONDS_WIDTH 5
#define CPU_WIDTH 3

// A part of the printer's `texts`.
struct piece {
	size_t start, size;
};

struct style {
	unsigned fields;
	unsigned stacked; // A line for each frame.
	unsigned full_paths;
};

// A piece is empty until its first use.
struct style_pieces {
	struct piece *threads, *frames;
};

DEFINE_TABLE(style_table, struct style, struct style_pieces)

struct event_layout {
	struct style style;
	struct style_pieces pieces;
	struct piece name;
};

struct printer {
	const struct profile *profile;
	const struct script_options *options;
	struct style_table styles;
	struct event_layout *events;
	struct buffer texts, out;
};

static inline void add_padded(struct buffer *out, uint64_t value, unsigned base, size_t width,
			      char fill)
{
	char digits[20];
	size_t at = sizeof(digits);
	memset(digits, fill, sizeof(digits));
	do
		digits[--at] = "0123456789abcdef"[value % base];
	while (value /= base);
	at = MIN(at, sizeof(digits) - width);
	buffer_add(out, digits + at, sizeof(digits) - at);
}

static void add_hex(struct buffer *out, const char *prefix, uint64_t value)
{
	buffer_add_text(out, prefix);
	add_padded(out, value, 16, 0, ' ');
}

static void align_right(struct buffer *out, size_t start, size_t width)
{
	size_t size = out->len - start;
	if (size >= width)
		return;
	vec_extend(out, width - size);
	memmove(out->items + out->len - size, out->items + start, size);
	memset(out->items + start, ' ', width - size);
}

// Collapsers join frames with semicolons.
static void add_name(struct buffer *out, const char *name)
{
	size_t start = out->len;
	text_add_printable(out, name);
	output_replace(out, start, ";", ':');
}

// Readers take a line that starts with # for a comment, and one with a blank for a frame.
static void add_comm(struct buffer *out, const char *comm)
{
	if (*comm == '#' || *comm == ' ')
		add_hex(out, "\\x", (uint8_t)*comm++);
	add_name(out, comm);
}

// Readers drop a frame whose file has a blank, and know JIT code by the name of its perf map.
static void add_file(struct buffer *out, const struct profile_file *file)
{
	buffer_add_text(out, " (");
	const char *last_word = strrchr(file->path, ' ');
	if (file->kind == CODE_JIT && last_word) {
		buffer_add_text(out, "/tmp/perf-");
		add_name(out, last_word + 1);
		buffer_add_text(out, ".map");
	} else if (last_word) {
		AUTO_FREE char *copy = str_copy(file->path);
		for (char *rest = copy; rest;) {
			add_name(out, strsep(&rest, " "));
			buffer_add_text(out, rest ? "\\x20" : "");
		}
	} else {
		add_name(out, file->path);
	}
	buffer_add_char(out, ')');
}

static void format_thread(struct buffer *out, const struct profile_thread *thread,
			  struct style style)
{
	if (style.fields & FIELD_COMM) {
		size_t start = out->len;
		add_comm(out, thread->comm);
		align_right(out, start, style.stacked ? 0 : COMM_WIDTH);
		buffer_add_char(out, ' ');
	}
	int32_t pid = (int32_t)thread->pid, tid = (int32_t)thread->tid;
	if (style.fields & FIELD_PID && style.fields & FIELD_TID)
		buffer_printf(out, "%*d/%-*d ", ID_WIDTH, pid, ID_WIDTH, tid);
	else if (style.fields & (FIELD_PID | FIELD_TID))
		buffer_printf(out, "%*d ", ID_WIDTH, style.fields & FIELD_PID ? pid : tid);
}

static void add_symbol(struct buffer *out, const struct profile *profile, const struct place *place,
		       bool with_offset)
{
	const struct profile_function *function = frame_function(profile, place->frame);
	bool named = *function->symbol;
	bool off_cpu = frame_file(profile, place->frame)->kind == CODE_OFF_CPU;
	add_name(out, named || off_cpu || place->inlined ? place->name : "[unknown]");
	uint64_t offset = profile->frames.items[place->frame].offset;
	if (with_offset && named && place->frame != TRUNCATED_FRAME && offset >= function->start)
		add_hex(out, "+0x", offset - function->start);
}

// `source` is the place whose line is shown.
static void format_place(struct buffer *out, const struct profile *profile,
			 const struct place *place, const struct place *source, struct style style)
{
	unsigned fields = style.fields;
	add_padded(out, profile->frames.items[place->frame].offset, 16, ADDRESS_WIDTH, ' ');
	if (fields & FIELD_SYM) {
		buffer_add_char(out, ' ');
		add_symbol(out, profile, place, fields & FIELD_SYMOFF);
	}
	if (fields & FIELD_DSO && !place->inlined)
		add_file(out, frame_file(profile, place->frame));
	if (fields & FIELD_SRCLINE) {
		buffer_add_text(out, "\n  ");
		const char *path = source->path ?: "??";
		add_name(out, style.full_paths ? path : basename(path));
		buffer_add_char(out, ':');
		output_number(out, source->line);
	}
	if (place->inlined)
		buffer_add_text(out, " (inlined)");
}

static void format_frame(struct buffer *out, const struct profile *profile, uint32_t frame,
			 struct style style)
{
	const struct place *place = &profile->places.items[frame_inner_place(profile, frame)],
			   *outer = &profile->places.items[frame_outer_place(profile, frame)];
	if (!style.stacked) {
		buffer_add_char(out, ' ');
		format_place(out, profile, outer, place, style);
		return;
	}
	for (; place <= outer; place++) {
		buffer_add_char(out, '\t');
		format_place(out, profile, place, place, style);
		buffer_add_char(out, '\n');
	}
}

static inline void print_piece(struct printer *printer, struct piece piece)
{
	buffer_add(&printer->out, printer->texts.items + piece.start, piece.size);
}

static void print_thread(struct printer *printer, const struct event_layout *layout,
			 uint32_t thread)
{
	struct piece *piece = &layout->pieces.threads[thread];
	if (!piece->size) {
		piece->start = printer->texts.len;
		format_thread(&printer->texts, &printer->profile->threads.items[thread],
			      layout->style);
		piece->size = printer->texts.len - piece->start;
	}
	print_piece(printer, *piece);
}

static inline void print_frame(struct printer *printer, const struct event_layout *layout,
			       uint32_t frame)
{
	struct piece *piece = &layout->pieces.frames[frame];
	if (!piece->size) {
		piece->start = printer->texts.len;
		format_frame(&printer->texts, printer->profile, frame, layout->style);
		piece->size = printer->texts.len - piece->start;
	}
	print_piece(printer, *piece);
}

static void print_stack(struct printer *printer, const struct event_layout *layout,
			const struct tally *tally)
{
	const struct profile_node *nodes = printer->profile->nodes.items;
	buffer_add_char(&printer->out, '\n');
	print_frame(printer, layout, tally->frame);
	uint32_t node = tally->callers;
	for (; node >= STACK_ENDS; node = nodes[node].parent)
		print_frame(printer, layout, nodes[node].frame);
	if (node != STACK_WHOLE)
		print_frame(printer, layout, TRUNCATED_FRAME);
}

static void print_branch_end(struct printer *printer, uint32_t frame, bool named)
{
	const struct profile *profile = printer->profile;
	if (named)
		add_symbol(&printer->out, profile,
			   &profile->places.items[frame_outer_place(profile, frame)], true);
	else
		add_hex(&printer->out, "0x", profile->frames.items[frame].offset);
	buffer_add_char(&printer->out, '/');
}

static void print_branches(struct printer *printer, const struct profile_sample *sample, bool named)
{
	for (size_t i = 0; i < sample->branch_count; i++) {
		struct trace_branch branch =
			printer->profile->branches.items[sample->first_branch + i];
		buffer_add_char(&printer->out, ' ');
		print_branch_end(printer, branch.from, named);
		print_branch_end(printer, branch.to, named);
		// A trace keeps neither predictions, transactions nor cycles.
		buffer_add_text(&printer->out, "-/-/-/0 ");
	}
}

static uint64_t shown_time(const struct printer *printer, const struct profile_sample *sample)
{
	const struct profile_sample *first = printer->profile->samples.items;
	enum script_origin origin = printer->options->origin;
	if (origin == ORIGIN_CLOCK)
		return sample->time_ns;
	return sample->time_ns -
	       (origin == ORIGIN_PREVIOUS && sample > first ? sample - 1 : first)->time_ns;
}

static void print_numbers(struct printer *printer, const struct profile_sample *sample,
			  unsigned fields)
{
	struct buffer *out = &printer->out;
	if (fields & FIELD_CPU && sample->cpu != UNKNOWN_CPU) {
		buffer_add_char(out, '[');
		add_padded(out, sample->cpu, 10, CPU_WIDTH, '0');
		buffer_add_text(out, "] ");
	}
	if (fields & FIELD_TIME) {
		uint64_t time_ns = shown_time(printer, sample), fraction = time_ns % NS_PER_S;
		add_padded(out, time_ns / NS_PER_S, 10, SECONDS_WIDTH, ' ');
		buffer_add_char(out, '.');
		if (printer->options->nanoseconds)
			add_padded(out, fraction, 10, 9, '0');
		else
			add_padded(out, fraction / NS_PER_US, 10, 6, '0');
		buffer_add_text(out, ": ");
	}
	if (fields & FIELD_PERIOD) {
		add_padded(out, sample->period, 10, PERIOD_WIDTH, ' ');
		buffer_add_char(out, ' ');
	}
}

static void print_sample(struct printer *printer, const struct profile_sample *sample)
{
	const struct event_layout *layout = &printer->events[sample->event];
	const struct tally *tally = sample_tally(printer->profile, sample);
	unsigned fields = layout->style.fields;
	print_thread(printer, layout, tally->thread);
	print_numbers(printer, sample, fields);
	if (fields & FIELD_EVENT)
		print_piece(printer, layout->name);
	if (fields & FIELD_TRACE && tally->detail != NO_ID)
		text_add_printable(&printer->out,
				   string_pool_get(&printer->profile->strings, tally->detail));
	if (layout->style.stacked)
		print_stack(printer, layout, tally);
	else if (fields & FIELD_IP)
		print_frame(printer, layout, tally->frame);
	if (fields & (FIELD_BRSTACK | FIELD_BRSTACKSYM))
		print_branches(printer, sample, !(fields & FIELD_BRSTACK));
	buffer_add_char(&printer->out, '\n');
}

static void lay_out_event(struct printer *printer, size_t id, size_t name_width)
{
	const struct profile *profile = printer->profile;
	const struct trace_event *about = &profile->events.items[id].about;
	struct style style = {.fields = script_fields_of(printer->options, profile, about),
			      .full_paths = printer->options->full_paths};
	style.stacked = style.fields & FIELD_IP && about->flags & EVENT_STACKS &&
			!printer->options->hide_stacks;
	struct style_pieces *pieces = &style_table_add(&printer->styles, style, NULL)->value;
	if (!pieces->threads)
		*pieces =
			(struct style_pieces){mem_alloc(profile->threads.len, sizeof(struct piece)),
					      mem_alloc(profile->frames.len, sizeof(struct piece))};
	size_t start = printer->texts.len;
	add_name(&printer->texts, about->name);
	align_right(&printer->texts, start, name_width);
	buffer_add_text(&printer->texts, ": ");
	printer->events[id] =
		(struct event_layout){style, *pieces, {start, printer->texts.len - start}};
}

static void print_fact(struct buffer *out, const char *label, const char *text)
{
	buffer_printf(out, "# %s : ", label);
	text_add_printable(out, text);
	buffer_add_char(out, '\n');
}

static void print_header(struct buffer *out, const struct profile *profile)
{
	buffer_add_text(out, "# ========\n");
	vec_for(trace, &profile->traces) {
		print_fact(out, "hostname", trace->info->host);
		print_fact(out, "os release", trace->info->kernel);
		print_fact(out, "arch", trace->info->arch);
		buffer_printf(out, "# nrcpus online : %u\n", trace->info->cpu_count);
		print_fact(out, "cpudesc", trace->info->cpu_model);
		print_fact(out, "cmdline", trace->info->command);
	}
	buffer_add_text(out, "# ========\n#\n");
}

void script_print(const struct profile *profile, const struct script_options *options, FILE *file)
{
	struct printer printer = {
		profile, options,
		.events = mem_alloc(profile->events.len, sizeof(struct event_layout))};
	vec_reserve(&printer.texts, 1);
	size_t name_width = 0;
	vec_for(event, &profile->events)
		name_width = MAX(name_width, event->selected ? strlen(event->about.name) : 0);
	for (size_t id = 0; id < profile->events.len; id++)
		lay_out_event(&printer, id, name_width);

	if (options->header)
		print_header(&printer.out, profile);
	size_t count = options->header_only ? 0 : profile->samples.len;
	for (size_t i = 0; i < count && !ferror_unlocked(file); i++) {
		print_sample(&printer, &profile->samples.items[i]);
		output_spill(&printer.out, file);
	}
	output_flush(&printer.out, file);

	vec_for(style, &printer.styles) {
		free(style->value.threads);
		free(style->value.frames);
	}
	style_table_free(&printer.styles);
	free(printer.events);
	buffer_free(&printer.texts);
	buffer_free(&printer.out);
}
