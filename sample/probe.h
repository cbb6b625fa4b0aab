// Finds out whether events can be opened here, without counting anything.
#pragma once
#include "parse/view/listing.h"

// Sets each entry's errnum.
void probe_listing(struct listing *listing);
