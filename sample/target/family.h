// The threads that -p and -t stand for at one moment.
#pragma once
#include "sample/target/session.h"

struct family_thread {
	uint32_t pid, tid;
	bool chosen; // Else it only shares its process with a thread of -t.
	bool named;  // The user named it or its process, so failing to attach is an error.
};

struct family {
	struct family_thread *items;
	size_t len, capacity;
};

// Replaces the list with every thread of the processes of -p and of their descendants, and of
// the processes that the threads of -t are in. prec and its children are left out.
void family_list(const struct target *target, struct family *family);

// Refuses to go on if `needed` more descriptors cannot be had.
MUST_USE struct error *family_check_descriptors(const struct family *family, size_t needed);
