// Follows a jitdump file, in which a runtime logs each piece of code with the time it was made.
#pragma once
#include "report/symbols/jit/code_map.h"

// Zeroed means that nothing has been read.
struct jitdump {
	struct code_map code;
	uint64_t size;	    // Of the file, as last seen.
	uint64_t position;  // Of the next record. Past `size` if the last one's code is not all
			    // there.
	uint64_t latest_ns; // The time of the newest record read.
	bool has_times;	    // On the samples' clock.
	bool at_end;	    // Nothing more can be read until the file grows.
	bool reuses_addresses;
};

// Notices that the file has grown.
void jitdump_update(struct jitdump *dump, int fd);
// Reads on until a record is later than `until_ns`. Records without a usable time count as made at
// `since_ns`.
void jitdump_read(struct jitdump *dump, int fd, uint64_t since_ns, uint64_t until_ns);
// Whether the code at some address may have been replaced by then, in a record that the runtime
// has yet to write out.
bool jitdump_may_be_behind(const struct jitdump *dump, uint64_t time_ns);
