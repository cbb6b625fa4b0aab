// Rules for Go code, from the runtime's own table.
#pragma once
#include "base/go_table.h"
#include "sample/unwind/arch.h"

// False if the table does not cover the address.
bool go_find_rule(const struct go_table *table, const struct arch *arch, uint64_t address,
		  bool exact, struct rule *rule);
