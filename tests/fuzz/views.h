// Shows a trace in one of the views, which must cope with whatever the reader lets through.
#pragma once
#include "report/export/export.h"
#include "report/flame/flame.h"
#include "report/views/info.h"
#include "report/views/report.h"
#include "report/views/script.h"

#include <sys/mman.h>

static void show_report(const struct profile *profile, struct report_options *options, bool json,
			FILE *out)
{
	AUTO(report) *report = NULL;
	if (!failed(report_new(profile, options, &report)) &&
	    (json || profile_sample_count(profile)))
		(json ? report_print_json : report_print_text)(report, out);
}

static void show_flame(const struct profile *profile, enum flame_format format, FILE *out)
{
	AUTO(flame) *flame = NULL;
	if (!failed(flame_new(NULL, profile, NULL, format, &flame)))
		(format == FLAME_SVG ? flame_write_svg : flame_write_page)(flame, out);
}

enum view {
	VIEW_TEXT,
	VIEW_JSON,
	VIEW_SCRIPT,
	VIEW_INFO,
	VIEW_SVG,
	VIEW_PAGE,
	FIRST_EXPORT
};

// Any number picks a view. Gives false if the trace does not load.
static bool show_view(int fd, unsigned choice)
{
#define FORMAT_ADDRESS(name) &export_##name,
	static const struct export_format *const formats[] = {EXPORT_FORMATS(FORMAT_ADDRESS)};
	unsigned views = FIRST_EXPORT + ARRAY_LEN(formats), view = choice % views;
	bool more = choice / views % 2;
	const struct export_format *format =
		view < FIRST_EXPORT ? NULL : formats[view - FIRST_EXPORT];
	struct report_options report = {.children = more,
					.graph.style = more ? GRAPH_TREE : GRAPH_NONE,
					.width = ANY_WIDTH};
	if (failed(report_options_finish(&report)))
		abort();
	struct profile_options options = {
		.needs = format		       ? format->needs
			 : view == VIEW_SCRIPT ? script_needs(&(struct script_options){})
			 : view >= VIEW_SVG    ? flame_needs(FLAME_PAGE, SIDE_NEW)
					       : report_needs(&report)};
	options.no_inline = true; // Else the time goes to the debug files of this machine.
	AUTO(profile) *profile = NULL;
	lseek(fd, 0, SEEK_SET);
	if (failed(profile_load(&(struct profile_input){.fd = fd, .name = "it"}, 1, &options,
				&profile)))
		return false;

	// pprof writes to the descriptor.
	FILE *out = mem_check(fdopen(memfd_create("view", 0), "w+"));
	if (format)
		error_free(format->write(profile, out, NULL));
	else if (view == VIEW_SCRIPT)
		script_print(profile, &(struct script_options){.header = more}, out);
	else if (view == VIEW_INFO)
		more ? info_print_json(profile, out) : info_print_text(profile, "", out);
	else if (view >= VIEW_SVG)
		show_flame(profile, view == VIEW_SVG ? FLAME_SVG : FLAME_PAGE, out);
	else
		show_report(profile, &report, view == VIEW_JSON, out);
	// No name may reach a terminal as a command.
	rewind(out);
	char text[4096];
	for (size_t length;
	     !(format && format->binary) && (length = fread(text, 1, sizeof(text), out));) {
		if (memchr(text, '\033', length))
			abort();
	}
	fclose(out);
	return true;
}
