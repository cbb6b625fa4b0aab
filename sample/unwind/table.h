// Works out rules from a file, which is slow. Any thread may call these.
#pragma once
#include "sample/unwind/arch.h"
#include "sample/unwind/unwind.h"

// `offset` is that of an instruction if `exact`, and else a return address less one. `general` may
// be NULL, and is filled in for RULE_GENERAL and for a rule that is `from_cfi`. With `may_defer` it
// gives RULE_DEFERRED, and does not wait, while the table is coming from the disk.
struct rule table_rule(struct unwind_table *table, const struct arch *arch, uint64_t offset,
		       bool exact, bool may_defer, struct general_rule *general);

enum call_site {
	CALL_UNCHECKED,
	CALL_ABSENT,
	CALL_POSSIBLE, // Also where the code cannot be read.
	CALL_STARTS_THREAD,
};

// What comes before the return address at this offset.
enum call_site table_call_site(struct unwind_table *table, const struct arch *arch,
			       uint64_t offset);

// The rule for code that only its instructions describe.
struct rule rule_from_code(const struct arch *arch, struct code *code, uint64_t position,
			   bool exact);
