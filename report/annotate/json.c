// An annotation as JSON.
#include "report/json.h"

#include "report/annotate/annotation.h"

static void put_share(struct buffer *out, struct weight weight, uint64_t whole)
{
	json_put_count(out, "samples", weight.samples);
	json_put_percent(out, "percent", percent_of(weight.period, whole));
}

static void put_position(struct buffer *out, const struct annotation *annotation,
			 const struct annotated_line *line)
{
	json_put_string(out, "file", annotation->sources.items[line->source].path);
	json_put_count(out, "line", line->number);
}

static void put_line(struct buffer *out, const struct annotation *annotation,
		     const struct annotated_line *line)
{
	json_break_line(out);
	json_open(out, NULL, '{');
	put_position(out, annotation, line);
	put_share(out, line->self, annotation->weight.period);
	json_put_count(out, "total_samples", line->total.samples);
	json_put_bool(out, "inlined", !line->own);
	json_put_string(out, "text",
			source_line_text(&annotation->sources.items[line->source], line->number));
	json_close(out, '}');
}

static void put_instruction(struct buffer *out, const struct annotation *annotation,
			    const struct annotated_instruction *instruction)
{
	json_break_line(out);
	json_open(out, NULL, '{');
	json_put_count(out, "address", instruction->address);
	json_put_count(out, "offset", instruction->offset);
	json_put_count(out, "size", instruction->size);
	json_put_string(out, "text", instruction->text);
	put_share(out, instruction->weight, annotation->weight.period);
	if (instruction->line != NO_ID)
		put_position(out, annotation, &annotation->lines.items[instruction->line]);
	if (instruction->target)
		json_put_count(out, "target", instruction->target);
	if (instruction->callee)
		json_put_string(out, "callee", instruction->callee);
	json_close(out, '}');
}

static void put_bodies(struct buffer *out, const struct annotation *annotation)
{
	json_open(out, "functions", '[');
	vec_for(body, &annotation->bodies) {
		json_open(out, NULL, '{');
		json_put_string(out, "sym", body->name);
		json_put_string(out, "dso", body->file);
		put_share(out, body->weight, annotation->weight.period);
		json_put_count(out, "instructions", body->count);
		json_close(out, '}');
	}
	json_close(out, ']');
}

void annotation_print_json(const struct annotation *annotation, FILE *file)
{
	AUTO_BUFFER out = {};
	json_open(&out, NULL, '{');
	json_put_string(&out, "sym", annotation->name);
	json_put_string(&out, "event", annotation->event);
	put_share(&out, annotation->weight, annotation->whole);
	put_bodies(&out, annotation);
	json_open(&out, "notes", '[');
	vec_for(note, &annotation->notes)
		json_put_string(&out, NULL, *note);
	json_close(&out, ']');

	json_open(&out, "lines", '[');
	AUTO_FREE_VEC struct id_list lines = annotation_lines_in_order(annotation);
	vec_for(id, &lines) {
		put_line(&out, annotation, &annotation->lines.items[*id]);
		json_spill(&out, file);
	}
	json_close(&out, ']');
	json_open(&out, "instructions", '[');
	vec_for(instruction, &annotation->instructions) {
		put_instruction(&out, annotation, instruction);
		json_spill(&out, file);
	}
	json_close(&out, ']');
	json_close(&out, '}');
	buffer_add_char(&out, '\n');
	output_flush(&out, file);
}
