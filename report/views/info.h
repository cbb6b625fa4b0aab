// What a trace says about its recording: command, machine, events, duration and losses.
#pragma once
#include "report/profile.h"

#include <stdio.h>

// Each trace in turn. `margin` starts every line.
void info_print_text(const struct profile *profile, const char *margin, FILE *file);
// For a profile of one trace: an object on one line.
void info_print_json(const struct profile *profile, FILE *file);
