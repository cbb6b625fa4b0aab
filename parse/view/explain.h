// The view of `prec explain`: what parsed events mean.
#pragma once
#include "parse/event.h"

#include <stdio.h>

void explain_print(FILE *out, const struct event_list *events);
void explain_print_json(FILE *out, const struct event_list *events);
