// All the options that shape a recording, as one argp child for `record` and `top`.
#pragma once
#include "cmd/target_options.h"
#include "sample/recorder/recorder.h"

struct sampling_options {
	struct target target;
	struct event_options events;
	// Once parsed, it has the events, the metrics, the sampling and the size of the kernel's
	// rings.
	struct recorder_options recorder;
};

// Its input is a zeroed struct sampling_options.
extern const struct argp sampling_argp;
// The same for `top`, where --delay is the time between refreshes, as in perf.
extern const struct argp live_sampling_argp;
void sampling_options_free(struct sampling_options *options);
