#include "sample/unwind/go.h"

#include "base/text.h"

#define LARGEST_FRAME (1 << 30)

static bool is_runtime(const struct go_frame *frame, const char *name)
{
	return starts_with(frame->name, "runtime.") &&
	       !strcmp(frame->name + strlen("runtime."), name);
}

static bool is_root(const struct go_frame *frame, bool exact)
{
	if (frame->is_outermost || is_runtime(frame, "goexit") || is_runtime(frame, "mstart") ||
	    is_runtime(frame, "rt0_go"))
		return true;
	// These leave the goroutine for good, and start the scheduler's stack afresh.
	return !exact && (is_runtime(frame, "mcall") || is_runtime(frame, "morestack"));
}

bool go_find_rule(const struct go_table *table, const struct arch *arch, uint64_t address,
		  bool exact, struct rule *rule)
{
	struct go_frame frame;
	if (!go_table_frame(table, address, &frame) || frame.depth > LARGEST_FRAME)
		return false;
	if (is_root(&frame, exact)) {
		*rule = (struct rule){.kind = RULE_ROOT};
	} else if (frame.switches_stack && frame.depth && !exact) {
		// Its frame pointer still leads back to the goroutine.
		*rule = (struct rule){.kind = RULE_RECORD, .inferred = true, .keeps_record = true};
	} else if (frame.switches_stack) {
		*rule = (struct rule){.kind = RULE_OTHER_STACK};
	} else {
		*rule = arch->go_rule(frame.depth);
		rule->keeps_record = rule_saves_record(rule);
		// A signal handler fakes a call of these.
		rule->interrupts =
			is_runtime(&frame, "asyncPreempt") || is_runtime(&frame, "sigpanic");
	}
	return true;
}
