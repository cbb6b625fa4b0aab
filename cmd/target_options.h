// The options that say what to measure, as argp children for every command that measures.
#pragma once
#include "cmd/cli.h"
#include "parse/metric.h"
#include "sample/target/target.h"

// Its input is a zeroed struct target. It takes the rest of the line as the command.
extern const struct argp target_argp;
// The same without --delay.
extern const struct argp undelayed_target_argp;

struct event_options {
	struct event_list events;
	struct metric_list metrics;

	size_t last_added; // Where the events of the last -e start.
	VEC(const char *) metric_texts;
};

// Its input is a zeroed struct event_options.
extern const struct argp event_argp;
void event_options_free(struct event_options *options);
