#include "report/annotate/sheet.h"

#include "report/intern.h"
#include "report/output.h"

#include <inttypes.h>

#define CONTEXT_LINES 2
#define LONGEST_GAP 6 // A shorter one between lines that are shown is filled in.
#define SUMMARY_LINES 5
#define TAB_COLUMNS 4
#define LONGEST_LINE 400
#define SHARE_COLUMNS 8

struct layout {
	const struct annotation *annotation;
	const struct sheet_options *options;
	struct sheet sheet;
	struct buffer *out;
	bool has_totals;
	struct id_list line_rows, instruction_rows;
};

// Ends the row before, and gives the new one's number.
static uint32_t start_row(struct layout *layout, enum sheet_kind kind, struct weight weight)
{
	buffer_add_char(layout->out, '\0');
	vec_push(&layout->sheet,
		 (struct sheet_row){kind, layout->out->len,
				    percent_of(weight.period, layout->annotation->weight.period),
				    NO_ID});
	return (uint32_t)layout->sheet.len - 1;
}

static void add_text_row(struct layout *layout, enum sheet_kind kind, const char *text)
{
	start_row(layout, kind, (struct weight){});
	text_add_printable(layout->out, text);
}

static void add_share(struct layout *layout, struct weight weight)
{
	if (!weight.samples)
		output_repeat(layout->out, ' ', SHARE_COLUMNS);
	else if (layout->options->counts)
		buffer_printf(layout->out, "%8" PRIu64, weight.samples);
	else
		buffer_printf(layout->out, "%7.2f%%",
			      percent_of(weight.period, layout->annotation->weight.period));
}

static void add_heading(struct layout *layout, bool with_total, const char *title)
{
	add_text_row(layout, SHEET_PLAIN, "");
	start_row(layout, SHEET_HEADING, (struct weight){});
	if (with_total)
		buffer_add_text(layout->out, "    Self   Total  ");
	else
		buffer_add_text(layout->out, layout->options->counts ? " Samples  " : "   Share  ");
	text_add_printable(layout->out, title);
}

static void add_source_text(struct buffer *out, const char *text)
{
	size_t start = out->len;
	char copy[LONGEST_LINE + 1];
	size_t length = strnlen(text, LONGEST_LINE);
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	*(char *)mempcpy(copy, text, length) = '\0';
	for (char *rest = copy, *piece; (piece = strsep(&rest, "\t"));) {
		text_add_printable(out, piece);
		if (rest)
			output_repeat(out, ' ', TAB_COLUMNS - (out->len - start) % TAB_COLUMNS);
	}
	if (text[length])
		buffer_add_text(out, "...");
}

// Such as "file.c:12  sum += i;".
static void add_quoted_line(struct layout *layout, const struct annotated_line *line)
{
	const struct annotated_source *source = &layout->annotation->sources.items[line->source];
	text_add_printable(layout->out, basename(source->path));
	buffer_printf(layout->out, ":%u", line->number);
	const char *text = source_line_text(source, line->number);
	if (text) {
		buffer_add_text(layout->out, "  ");
		add_source_text(layout->out, text + strspn(text, " \t"));
	}
}

static void add_title(struct layout *layout)
{
	const struct annotation *annotation = layout->annotation;
	AUTO_BUFFER title = {};
	buffer_add_text(&title, annotation->name);
	if (annotation->bodies.len == 1)
		buffer_printf(&title, " in %s", annotation->bodies.items->file);
	else
		buffer_printf(&title, " in %zu places", annotation->bodies.len);
	buffer_printf(&title, ": %" PRIu64 " sample%s, %.2f%% of %s", annotation->weight.samples,
		      annotation->weight.samples == 1 ? "" : "s",
		      percent_of(annotation->weight.period, annotation->whole), annotation->event);
	add_text_row(layout, SHEET_HEADING, buffer_string(&title));
	vec_for(note, &annotation->notes) {
		add_text_row(layout, SHEET_NOTE, "note: ");
		text_add_printable(layout->out, *note);
	}
}

// Until link_rows(), a link is the id of a line or of an instruction.
static void add_summary(struct layout *layout)
{
	AUTO_FREE_VEC struct id_list hottest = annotation_hottest_lines(layout->annotation);
	for (size_t i = 0; i < MIN(hottest.len, SUMMARY_LINES); i++) {
		const struct annotated_line *line =
			&layout->annotation->lines.items[hottest.items[i]];
		if (!i)
			add_heading(layout, false, "Hottest lines");
		start_row(layout, SHEET_SUMMARY, line->self);
		vec_last(&layout->sheet).link = hottest.items[i];
		add_share(layout, line->self);
		buffer_add_text(layout->out, "  ");
		add_quoted_line(layout, line);
	}
}

static uint32_t add_line(struct layout *layout, const struct annotated_line *line)
{
	const char *text =
		source_line_text(&layout->annotation->sources.items[line->source], line->number);
	uint32_t row = start_row(layout, SHEET_LINE, line->self);
	add_share(layout, line->self);
	if (layout->has_totals)
		add_share(layout, line->total);
	buffer_printf(layout->out, " %6u", line->number);
	if (!line->number)
		text = "(code that the compiler gave no line)";
	if (text && *text) {
		buffer_add_text(layout->out, "  ");
		add_source_text(layout->out, text);
	}
	return row;
}

// Lines that have no figures of their own, from `first` to before `end`, as far as there is text.
static void add_context(struct layout *layout, uint32_t source, uint64_t first, uint64_t end)
{
	end = MIN(end, layout->annotation->sources.items[source].lines.len + 1);
	for (; first < end; first++)
		add_line(layout, &(struct annotated_line){source, .number = (uint32_t)first});
}

static void add_sources(struct layout *layout)
{
	const struct annotation *annotation = layout->annotation;
	AUTO_FREE_VEC struct id_list ids = annotation_lines_in_order(annotation);
	const struct annotated_line *lines = annotation->lines.items;
	for (size_t i = 0; i < ids.len; i++) {
		const struct annotated_line *line = &lines[ids.items[i]];
		const struct annotated_line *next =
			i + 1 < ids.len ? &lines[ids.items[i + 1]] : NULL;
		const struct annotated_source *source = &annotation->sources.items[line->source];
		uint64_t number = line->number;
		if (!i || lines[ids.items[i - 1]].source != line->source) {
			add_heading(layout, layout->has_totals, source->path);
			buffer_add_text(layout->out,
					source->newer ? " (newer than the binary)" : "");
			add_context(layout, line->source,
				    MAX(number, CONTEXT_LINES + 1) - CONTEXT_LINES, number);
		}
		if (source->lines.len || line->total.samples)
			layout->line_rows.items[ids.items[i]] = add_line(layout, line);
		bool goes_on = next && next->source == line->source;
		if (goes_on && next->number - number <= LONGEST_GAP) {
			add_context(layout, line->source, number + 1, next->number);
			continue;
		}
		if (number)
			add_context(layout, line->source, number + 1, number + 1 + CONTEXT_LINES);
		if (goes_on && source->lines.len) {
			add_text_row(layout, SHEET_PLAIN, "");
			buffer_printf(layout->out, "%*s",
				      SHARE_COLUMNS * (1 + layout->has_totals) + 7, "...");
			add_context(layout, line->source, next->number - CONTEXT_LINES,
				    next->number);
		}
	}
}

static void add_instruction(struct layout *layout, size_t id)
{
	const struct annotated_instruction *instruction =
		&layout->annotation->instructions.items[id];
	struct buffer *out = layout->out;
	layout->instruction_rows.items[id] =
		start_row(layout, SHEET_INSTRUCTION, instruction->weight);
	vec_last(&layout->sheet).link = instruction->jump;
	add_share(layout, instruction->weight);
	buffer_printf(out, "  %8" PRIx64, instruction->address);
	if (!instruction->text)
		return;
	buffer_add_text(out, instruction->is_target ? " > " : "   ");
	text_add_printable(out, instruction->text);
	if (instruction->callee) {
		buffer_add_text(out, "  <");
		text_add_printable(out, instruction->callee);
		buffer_add_char(out, '>');
	} else if (instruction->jump != NO_ID) {
		buffer_add_text(out, instruction->jump <= id ? "  (up)" : "  (down)");
	}
}

static void add_body(struct layout *layout, const struct annotated_body *body)
{
	const struct annotation *annotation = layout->annotation;
	AUTO_FREE char *title = str_printf("Instructions of %s in %s", body->name, body->file);
	add_heading(layout, false, title);
	uint32_t line = NO_ID;
	for (size_t id = body->first; id < body->first + body->count; id++) {
		const struct annotated_instruction *instruction =
			&annotation->instructions.items[id];
		if (instruction->after_gap && instruction->text)
			add_text_row(layout, SHEET_PLAIN, "               ...");
		if (instruction->line != line && instruction->line != NO_ID &&
		    !layout->options->no_source) {
			add_text_row(layout, SHEET_ORIGIN, "          ");
			vec_last(&layout->sheet).link = instruction->line;
			add_quoted_line(layout, &annotation->lines.items[instruction->line]);
		}
		line = instruction->line;
		add_instruction(layout, id);
	}
}

static void link_rows(struct layout *layout)
{
	struct sheet_row *rows = layout->sheet.items;
	vec_for(row, &layout->sheet) {
		const struct id_list *targets = row->kind == SHEET_INSTRUCTION
							? &layout->instruction_rows
							: &layout->line_rows;
		row->link = row->link < targets->len ? targets->items[row->link] : NO_ID;
	}
	for (size_t id = 0; id < layout->instruction_rows.len; id++) {
		uint32_t line = layout->annotation->instructions.items[id].line;
		uint32_t row = layout->instruction_rows.items[id];
		if (row == NO_ID || line >= layout->line_rows.len ||
		    layout->line_rows.items[line] == NO_ID)
			continue;
		uint32_t *link = &rows[layout->line_rows.items[line]].link;
		if (*link == NO_ID || rows[row].percent > rows[*link].percent)
			*link = row;
	}
}

struct sheet sheet_make(const struct annotation *annotation, const struct sheet_options *options)
{
	struct layout layout = {.annotation = annotation, .options = options};
	layout.out = &layout.sheet.text;
	vec_pad_ids(&layout.line_rows, annotation->lines.len);
	vec_pad_ids(&layout.instruction_rows, annotation->instructions.len);
	vec_for(line, &annotation->lines)
		layout.has_totals |= line->total.samples != line->self.samples;
	add_title(&layout);
	if (!options->no_source) {
		add_summary(&layout);
		add_sources(&layout);
	}
	for (size_t i = 0; !options->no_instructions && i < annotation->bodies.len; i++)
		add_body(&layout, &annotation->bodies.items[i]);
	buffer_add_char(layout.out, '\0');
	link_rows(&layout);
	vec_free(&layout.line_rows);
	vec_free(&layout.instruction_rows);
	return layout.sheet;
}

void sheet_free(struct sheet *sheet)
{
	buffer_free(&sheet->text);
	vec_free(sheet);
}

static const char *row_color(const struct sheet_row *row)
{
	if (row->percent >= WARM_PERCENT)
		return row->percent >= HOT_PERCENT ? "31" : "32";
	if (row->kind == SHEET_HEADING)
		return "1";
	return row->kind == SHEET_NOTE ? "33" : row->kind == SHEET_ORIGIN ? "2" : NULL;
}

void sheet_print(const struct sheet *sheet, bool color, FILE *file)
{
	for (size_t row = 0; row < sheet->len; row++) {
		const char *code = color ? row_color(&sheet->items[row]) : NULL;
		if (code)
			fprintf(file, "\033[%sm%s\033[m\n", code, sheet_text(sheet, row));
		else
			fprintf(file, "%s\n", sheet_text(sheet, row));
	}
}
