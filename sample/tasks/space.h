// The code mappings of one address space, with enough of their past to place a sample by its
// time. Not thread-safe: struct tasks guards it.
#pragma once
#include "sample/tasks/binaries.h"

#define FOREVER UINT64_MAX

struct mapping {
	uint64_t start, end;
	uint64_t offset; // Of `start` in the file.
	uint64_t from_ns, until_ns;
	struct binary *binary; // NULL for anonymous code.
};

// Zeroed means empty.
struct space {
	// Highest first, as that is the order in which the kernel hands out addresses.
	VEC(struct mapping) live;
	VEC(struct mapping) replaced; // By rising `until_ns`.
};

// From `mapping->from_ns` on it replaces whatever it overlaps. False if that changes nothing.
bool space_add(struct space *space, const struct mapping *mapping);
// Adds only the parts that overlap nothing.
void space_add_beneath(struct space *space, const struct mapping *mapping);
// What a child starts with.
void space_inherit(struct space *child, const struct space *parent);

// Good until the space changes.
const struct mapping *space_find(const struct space *space, uint64_t address, uint64_t time_ns);

// Drops the past up to that time. False if there was none.
bool space_forget(struct space *space, uint64_t before_ns);
void space_free(struct space *space);
