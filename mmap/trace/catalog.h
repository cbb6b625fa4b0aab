// The records of a file in the order in which they were written, as of one moment.
#pragma once
#include "mmap/trace/scanner.h"

struct catalog_entry {
	struct found_record record;
	void *held;  // A copy of the payload, if a writer might overwrite it; else NULL.
	bool wanted; // For the reader's use.
};

// Zeroed means empty.
struct catalog {
	VEC(struct catalog_entry) entries;
	uint64_t oldest; // The sequence number that the entries should start with.
	uint64_t file_size;
	uint64_t damaged_bytes; // Outside the entries.
};

// A last record that is cut short or half written is left out, and is no damage.
void catalog_build(struct catalog *catalog, struct scanner *scanner, bool ring);
void catalog_free(struct catalog *catalog);

// As scanner_payload.
struct cursor catalog_payload(const struct catalog_entry *entry, struct scanner *scanner);
