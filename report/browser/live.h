// Shows a trace that is being written, again and again: in the browser, or as tables.
#pragma once
#include "report/browser/bulletin.h"
#include "report/views/report.h"

struct live_view {
	int trace_fd;
	// Its range of time is of the recording so far, and without one it is the last ten seconds.
	struct profile_options reading;
	struct report_options view;
	uint64_t interval_ns;
	uint64_t (*now_ns)(void); // The clock that stamps the samples.
	struct bulletin *bulletin;

	// The recorder's thread sets these.
	uint64_t started_ns;
	_Atomic uint64_t lost, ended_ns;
	_Atomic bool must_go;

	// Private.
	uint64_t shown_until_ns, next_look_ns, from_ns, to_ns;
};

// Returns when the user leaves, or at `must_go`.
MUST_USE struct error *live_view_browse(struct live_view *live);
// Returns after the table of the recording's end, or once nobody reads the file.
MUST_USE struct error *live_view_print(struct live_view *live, FILE *file);
