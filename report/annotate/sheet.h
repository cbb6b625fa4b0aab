// An annotation laid out as rows of text, for printing and for the browser.
#pragma once
#include "report/annotate/annotation.h"

// From these shares on, a row is coloured.
#define HOT_PERCENT 5
#define WARM_PERCENT 0.5

enum sheet_kind {
	SHEET_PLAIN,
	SHEET_HEADING,
	SHEET_NOTE,
	SHEET_SUMMARY, // One of the hottest lines.
	SHEET_LINE,    // A line of a source file.
	SHEET_ORIGIN,  // The line that the next instructions come from.
	SHEET_INSTRUCTION,
};

struct sheet_row {
	enum sheet_kind kind;
	size_t text;	// Printable, at this position in the sheet's `text`.
	double percent; // Of the function's samples, those at this row.
	// The row that it leads to, or NO_ID: from a summary or an origin to the line, from a line
	// to its hottest instruction, and from a jump to its target.
	uint32_t link;
};

struct sheet {
	struct sheet_row *items;
	size_t len, capacity;
	struct buffer text;
};

struct sheet_options {
	bool counts; // Samples in place of percentages.
	bool no_source, no_instructions;
};

struct sheet sheet_make(const struct annotation *annotation, const struct sheet_options *options);
void sheet_free(struct sheet *sheet);
void sheet_print(const struct sheet *sheet, bool color, FILE *file);

static inline const char *sheet_text(const struct sheet *sheet, size_t row)
{
	return sheet->text.items + sheet->items[row].text;
}
