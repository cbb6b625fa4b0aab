// The terminal browser of `prec report` and `prec top`.
#pragma once
#include "report/browser/bulletin.h"
#include "report/views/report.h"

struct live_news {
	bool fresh; // It is time to load again.
	bool quit;
	char status[80];
};

// Where profiles come from. The browser loads again when a view needs more than it has.
struct browser_source {
	// With `advance`, a live source moves on to its newest samples.
	struct error *(*load)(void *context, unsigned needs, bool advance, struct profile **ret);
	// NULL unless it is live. Asked several times a second.
	struct live_news (*news)(void *context);
	void *context;
	struct bulletin *bulletin; // Shown among the notes.
};

// Whether this terminal will do. If not, print text.
bool browser_is_possible(void);

// Takes the first profile, loaded with report_needs(options), and returns when the user leaves.
MUST_USE struct error *browser_run(struct profile *profile, const struct report_options *options,
				   const struct browser_source *source);
