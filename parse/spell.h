// An event written back as text.
#pragma once
#include "parse/event.h"

// A string, for the caller to free, that gives the same event without aliases or format terms,
// such as "r1c2/period=1000/u" or "uncore_imc_0/r304/". Left out are its group, aux-action, and
// any attribute field that only a PMU's format can set.
char *event_spell(const struct event *event);
