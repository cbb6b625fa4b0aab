// Finds out what this machine and user can do, by trying each thing.
#pragma once
#include "base/vec.h"

// Its texts may quote paths, which are untrusted.
struct finding {
	const char *topic;
	char *text;
	bool limited;
	char *remedy; // The least that would lift the limit, or NULL.
};

struct findings {
	struct finding *items;
	size_t len, capacity;
};

struct findings doctor_examine(void);
void findings_free(struct findings *findings);
