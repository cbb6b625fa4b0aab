#include "base/text.h"
#include "parse/attr.h"
#include "parse/builtin_terms.h"
#include "parse/view/listing.h"
#include "parse/view/output.h"

#include <errno.h>
#include <inttypes.h>

#define LINE_WIDTH 100
#define DETAIL_COLUMN 51

// Why it cannot be opened, or NULL.
static const char *obstacle(const struct listed_event *listed)
{
	if (listed->fault)
		return listed->fault;
	switch (listed->errnum) {
	case 0:
	case NOT_PROBED:
		return NULL;
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
		return "not supported here";
	case EACCES:
	case EPERM:
		return "not permitted";
	case EINVAL:
		return "refused by the kernel";
	default:
		return strerror(listed->errnum);
	}
}

static void print_event(FILE *out, const struct listed_event *listed)
{
	AUTO_BUFFER line = {};
	vec_reserve(&line, LINE_WIDTH);
	buffer_add_text(&line, "  ");
	buffer_add_text(&line, listed->name);
	if (listed->other_name)
		buffer_printf(&line, " or %s", listed->other_name);
	bool has_more = obstacle(listed) || listed->detail || listed->unit;
	size_t blanks = has_more ? DETAIL_COLUMN - MIN(line.len, DETAIL_COLUMN - 1) : 0;
	memset(vec_extend(&line, blanks), ' ', blanks);
	if (obstacle(listed))
		buffer_printf(&line, "[unavailable: %s]  ", obstacle(listed));
	vec_for(parameter, &listed->parameters) {
		if (parameter->hint)
			buffer_printf(&line, "(%s is %s)  ", parameter->term, parameter->hint);
	}
	if (listed->detail)
		buffer_add_text(&line, listed->detail);
	if (listed->unit)
		buffer_printf(&line, "  (in %s)", listed->unit);
	output_text(out, buffer_string(&line));
}

// Prints the line first if the word would not fit on it.
static void add_wrapped(FILE *out, struct buffer *line, const char *word)
{
	if (line->len + strlen(word) >= LINE_WIDTH) {
		output_text(out, buffer_string(line));
		line->len = 0;
		buffer_add_text(line, "        ");
	}
	buffer_printf(line, " %s", word);
}

static void print_formats(FILE *out, const struct pmu *pmu)
{
	AUTO_BUFFER line = {};
	buffer_add_text(&line, "  terms:");
	vec_for(format, &pmu->formats) {
		uint64_t largest = format_largest(&format->mask);
		AUTO_FREE char *term =
			!format->bits  ? str_printf("%s(unreadable)", format->name)
			: largest == 1 ? str_copy(format->name)
				       : str_printf("%s=0..0x%" PRIx64, format->name, largest);
		add_wrapped(out, &line, term);
	}
	if (pmu->formats.len)
		output_text(out, buffer_string(&line));
}

struct page {
	FILE *out;
	bool started;
};

static void print_heading(struct page *page, const char *heading, const char *name)
{
	if (page->started)
		fputc('\n', page->out);
	page->started = true;
	output_line(page->out, "%s %s", heading, name);
}

static void print_pmus(struct page *page, const struct listing *listing)
{
	vec_for(pmu, &listing->pmus) {
		print_heading(page, "PMU", (*pmu)->name);
		print_formats(page->out, *pmu);
		vec_for(listed, &listing->events) {
			if (listed->kind == LISTED_ALIAS && !strcmp(listed->pmu, (*pmu)->name))
				print_event(page->out, listed);
		}
	}
}

static void print_forms(struct page *page)
{
	static const char *const forms[][2] = {
		{"rHEX", "a raw code for the core PMU"},
		{"PMU/TERM=VALUE,.../", "an event built from a PMU's terms"},
		{"mem:ADDRESS[/LENGTH][:rwx]", "a breakpoint"},
		{"SYSTEM:NAME", "a tracepoint; both halves may be globs"},
		{"{EVENT,EVENT}", "a group"},
	};
	print_heading(page, "Other forms", "");
	for (size_t i = 0; i < ARRAY_LEN(forms); i++)
		output_line(page->out, "  %-*s%s", DETAIL_COLUMN - 2, forms[i][0], forms[i][1]);
	print_heading(page, "For any event", "");
	AUTO_BUFFER line = {};
	buffer_add_text(&line, "  terms:");
	for (const struct builtin_term *builtin = builtin_terms; builtin->name; builtin++) {
		AUTO_FREE char *term = builtin->value
					       ? str_printf("%s=%s", builtin->name, builtin->value)
					       : str_copy(builtin->name);
		add_wrapped(page->out, &line, term);
	}
	output_text(page->out, buffer_string(&line));
}

void listing_print(FILE *out, const struct listing *listing)
{
	static const char *const headings[LISTED_KINDS] = {
		[LISTED_HARDWARE] = "Hardware events",	   [LISTED_CACHE] = "Cache events",
		[LISTED_SOFTWARE] = "Software events",	   [LISTED_VENDOR] = "Vendor events",
		[LISTED_TRACEPOINT] = "Tracepoints",	   [LISTED_USER] = "Your own events",
		[LISTED_METRIC] = "Your own metrics (-M)",
	};
	struct page page = {out, false};
	for (enum listed_kind kind = 0; kind < LISTED_KINDS; kind++) {
		if (kind == LISTED_ALIAS) {
			print_pmus(&page, listing);
			continue;
		}
		const char *heading = headings[kind];
		vec_for(listed, &listing->events) {
			if (listed->kind != kind)
				continue;
			if (heading)
				print_heading(&page, TAKE(heading), "");
			print_event(out, listed);
		}
	}
	if (listing->whole)
		print_forms(&page);
}

static void add_event(json_object *object, const struct listed_event *listed)
{
	output_set_text(object, "name", listed->name);
	output_set_text(object, "other_name", listed->other_name);
	output_set_text(object, "kind", listed_kind_name(listed->kind));
	output_set_text(object, "pmu", listed->pmu);
	output_set_text(object, listed->kind == LISTED_VENDOR ? "description" : "definition",
			listed->detail);
	output_set_text(object, "unit", listed->unit);
	json_object *parameters =
		listed->parameters.len ? output_set_array(object, "parameters") : NULL;
	vec_for(parameter, &listed->parameters) {
		json_object *entry = output_add_object(parameters);
		output_set_text(entry, "term", parameter->term);
		output_set_text(entry, "hint", parameter->hint);
	}
	bool known = listed->fault || listed->errnum != NOT_PROBED;
	json_object_object_add(object, "available",
			       known ? json_object_new_boolean(!obstacle(listed)) : NULL);
	output_set_text(object, "reason", obstacle(listed));
}

void listing_print_json(FILE *out, const struct listing *listing)
{
	json_object *root = json_object_new_object();
	json_object *events = output_set_array(root, "events"),
		    *pmus = output_set_array(root, "pmus");
	vec_for(listed, &listing->events)
		add_event(output_add_object(events), listed);
	vec_for(pmu, &listing->pmus) {
		json_object *object = output_add_object(pmus);
		output_set_text(object, "name", (*pmu)->name);
		json_object *terms = output_set_array(object, "terms");
		vec_for(format, &(*pmu)->formats) {
			json_object *term = output_add_object(terms);
			output_set_text(term, "name", format->name);
			output_set_text(term, "bits", format->bits);
			if (format->bits)
				output_set_number(term, "largest", format_largest(&format->mask));
		}
	}
	output_json(out, root);
}

void listing_print_names(FILE *out, const struct listing *listing)
{
	AUTO_BUFFER text = {};
	vec_for(listed, &listing->events) {
		const char *names[] = {listed->name, listed->other_name};
		for (size_t i = 0;
		     i < ARRAY_LEN(names) && names[i] && listed->kind != LISTED_METRIC; i++) {
			text_add_printable(&text, names[i]);
			buffer_add_char(&text, '\n');
		}
	}
	fputs(buffer_string(&text), out);
}
