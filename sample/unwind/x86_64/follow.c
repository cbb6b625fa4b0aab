#include "sample/unwind/x86_64/follow.h"

#include "sample/unwind/x86_64/decode.h"

// What is learnt about a file lasts, so it is worth a longer search than JIT code.
#define MOST_STEPS_IN_FILE 4096
#define MOST_STEPS_IN_MEMORY 160
#define STEPS_TO_CONFIRM 64 // Once a prologue or an epilogue has suggested a rule.
#define LONGEST_EPILOGUE 12
#define MOST_PENDING 32
#define MOST_TARGETS 256
#define LARGEST_FRAME (1 << 28)
#define V8_CODE_ALIGNMENT 32

// A register's value in terms of what the registers held where the search began.
struct value {
	enum {
		FIRST_SP,
		FIRST_FP,
		LOADED,	  // From the first sp plus `offset`.
		UNLINKED, // From where the first fp points.
		UNKNOWN,
	} base;
	int64_t offset;
};

// One way through the code.
struct path {
	uint64_t position;
	struct value sp, fp;
	int64_t lowest_return; // The return address cannot lie below this, from the first sp.
	bool called, just_jumped;
	bool fp_saved; // The first fp has been stored at `fp_saved_at`, from the first sp.
	int64_t fp_saved_at;
};

struct search {
	struct code *code;
	unsigned steps_left;
	struct path pending[MOST_PENDING];
	uint64_t targets[MOST_TARGETS];
	size_t pending_count, target_count;

	struct rule proved;
	// What counts if no path returns, best first.
	struct rule likely;   // From a prologue, an epilogue or a tail call.
	bool fp_is_data;      // It is overwritten without being saved.
	bool frame_is_gone;   // The frame pointer belongs to the caller already.
	int32_t dispatch_cfa; // If an indirect jump that leaves the frame pointer be is a tail
			      // call.
	bool calls_in_frame; // A call with the frame pointer as it was.
};

static const struct rule by_frame_pointer = {
	.kind = RULE_FROM_FP, .cfa = 16, .return_slot = -8, .fp_slot = -16};

static bool is_first_fp(struct value value)
{
	return value.base == FIRST_FP && !value.offset;
}

// The rule if the return address is `slot` above the first sp and the caller's fp is `fp`.
static struct rule returning_from(int64_t slot, struct value fp)
{
	if (slot < 0 || slot > LARGEST_FRAME)
		return (struct rule){.kind = RULE_NONE};
	bool loaded = fp.base == LOADED && fp.offset >= 0 && fp.offset < slot;
	return (struct rule){.kind = RULE_FROM_SP,
			     .cfa = (int32_t)slot + 8,
			     .return_slot = -8,
			     .fp_slot = loaded ? (int32_t)(fp.offset - slot - 8) : 0,
			     .fp_lost = !loaded && !is_first_fp(fp)};
}

// RULE_NONE if the path cannot be one that really runs, as past a call that never returns.
static struct rule leaving(const struct path *path, int64_t extra_words)
{
	if (path->fp.base == UNLINKED)
		return by_frame_pointer;
	int64_t slot = path->sp.offset + 8 * extra_words;
	if (path->sp.base != FIRST_SP || slot < path->lowest_return)
		return (struct rule){.kind = RULE_NONE};
	return returning_from(slot, path->fp);
}

static bool is_new_target(struct search *search, uint64_t target)
{
	for (size_t i = 0; i < search->target_count; i++) {
		if (search->targets[i] == target)
			return false;
	}
	if (search->target_count == MOST_TARGETS)
		return false;
	search->targets[search->target_count++] = target;
	return true;
}

static void suggest(struct search *search, const struct path *path, struct rule rule)
{
	if (path->called || search->likely.kind != RULE_NONE || rule.kind == RULE_NONE)
		return;
	search->likely = rule;
	// Code that keeps frame pointers may not return at all, as in an interpreter.
	search->steps_left = MIN(search->steps_left, STEPS_TO_CONFIRM);
}

static void store_fp(struct path *path, int64_t offset)
{
	if (is_first_fp(path->fp) && path->sp.base == FIRST_SP && !path->fp_saved) {
		path->fp_saved = true;
		path->fp_saved_at = path->sp.offset + offset;
	}
}

// Hand-written code may save other registers before the frame pointer.
static int32_t popped_before_return(struct code *code, uint64_t position)
{
	int32_t popped = 0;
	for (int i = 0; i < LONGEST_EPILOGUE; i++) {
		struct x86_instruction instruction = x86_decode(code, position);
		position += instruction.length;
		if (instruction.action == X86_RETURN)
			return popped;
		if (instruction.action == X86_ADD_SP && instruction.amount == 8)
			popped += 8;
		else if (instruction.action != X86_OTHER)
			break;
	}
	return 0;
}

static void load_fp(struct search *search, struct path *path, struct value from)
{
	int64_t slot = from.offset;
	if (is_first_fp(from)) {
		int32_t cfa = 16 + popped_before_return(search->code, path->position);
		search->proved = (struct rule){
			.kind = RULE_FROM_FP, .cfa = cfa, .return_slot = -8, .fp_slot = -cfa};
	} else if (from.base != FIRST_SP) {
		path->fp.base = UNKNOWN;
	} else if (path->fp_saved && slot == path->fp_saved_at) {
		path->fp = (struct value){FIRST_FP, 0};
		path->fp_saved = false;
	} else {
		path->fp = (struct value){LOADED, slot};
		suggest(search, path, returning_from(slot + 8, path->fp));
	}
}

// As a prologue does.
static void point_fp_at_stack(struct search *search, struct path *path, struct value value)
{
	struct value before = TAKE_AS(path->fp, value);
	if (before.base == UNLINKED)
		search->proved =
			by_frame_pointer; // This is the next function's, after a tail call.
	if (!is_first_fp(before))
		return;
	struct x86_instruction next = x86_decode(search->code, path->position);
	int64_t record = path->fp.offset + (next.action == X86_ADD_FP ? next.amount : 0);
	if (path->fp.base != FIRST_SP || (path->fp_saved && path->fp_saved_at != record))
		return;
	struct value fp = {path->fp_saved ? FIRST_FP : LOADED, path->fp_saved ? 0 : record};
	suggest(search, path, returning_from(record + 8, fp));
}

static struct value plus(struct value value, int64_t amount)
{
	return (struct value){value.base > FIRST_FP ? UNKNOWN : value.base, value.offset + amount};
}

static void change_registers(struct search *search, struct path *path,
			     struct x86_instruction instruction)
{
	switch (instruction.action) {
	case X86_PUSH_FP:
		store_fp(path, -8);
		path->sp.offset -= 8;
		break;
	case X86_STORE_FP:
		store_fp(path, instruction.amount);
		break;
	case X86_LEAVE:
		path->sp = plus(path->fp, 0);
		__attribute__((fallthrough));
	case X86_POP_FP:
		load_fp(search, path, path->sp);
		path->sp.offset += 8;
		break;
	case X86_LOAD_FP:
		load_fp(search, path, plus(path->sp, instruction.amount));
		break;
	case X86_UNLINK_FP:
		// V8 leaves a frame this way, but other code may be walking a list.
		if (is_first_fp(path->fp))
			path->fp.base = UNLINKED;
		else
			load_fp(search, path, path->fp);
		break;
	case X86_ADD_SP:
		path->sp.offset += instruction.amount;
		break;
	case X86_SP_FROM_FP:
		path->sp = plus(path->fp, instruction.amount);
		break;
	case X86_FP_FROM_SP:
		point_fp_at_stack(search, path, plus(path->sp, instruction.amount));
		break;
	case X86_CHANGE_SP:
		path->sp.base = UNKNOWN;
		break;
	case X86_ADD_FP:
	case X86_CHANGE_FP:
		search->fp_is_data |= is_first_fp(path->fp) && !path->fp_saved;
		path->fp = plus(path->fp, instruction.amount);
		if (instruction.action == X86_CHANGE_FP)
			path->fp.base = UNKNOWN;
		break;
	default:
		break;
	}
	if (path->sp.base == FIRST_SP)
		path->lowest_return = MAX(path->lowest_return, path->sp.offset);
}

// A PLT's first entry pushes a word onto its stubs' one, and jumps to the loader with both.
static bool ends_plt_header(struct code *code, uint64_t jump)
{
	return code_is(code, jump - 6, "\xff\x35");
}

static void jump_indirectly(struct search *search, const struct path *path)
{
	struct rule rule = leaving(path, 0);
	if (rule.kind == RULE_FROM_FP)
		search->proved = rule;
	else if (!is_first_fp(path->fp))
		suggest(search, path, rule);
	else if (!search->dispatch_cfa && !path->called)
		search->dispatch_cfa = rule.cfa;
}

static void call(struct search *search, struct path *path)
{
	search->calls_in_frame |= is_first_fp(path->fp);
	path->called = true;
	// Alignment makes a caller keep at least a word below its return address.
	if (path->sp.base == FIRST_SP)
		path->lowest_return = MAX(path->lowest_return, path->sp.offset + 8);
}

// False at the end of the path.
static bool step(struct search *search, struct path *path)
{
	uint64_t start = path->position;
	struct x86_instruction instruction = x86_decode(search->code, start);
	path->position += instruction.length;
	uint64_t target = path->position + (uint64_t)instruction.amount;
	bool just_jumped = TAKE_AS(path->just_jumped, instruction.action == X86_JUMP);
	switch (instruction.action) {
	case X86_INVALID:
		return false;
	case X86_RETURN:
		search->proved = leaving(path, 0);
		search->frame_is_gone |= is_first_fp(path->fp) && !path->called;
		return false;
	case X86_JUMP_IMPORTED:
		search->proved = leaving(path, ends_plt_header(search->code, start) ? 2 : 0);
		return false;
	case X86_JUMP_INDIRECT:
		jump_indirectly(search, path);
		return false;
	case X86_JUMP:
		path->position = target;
		return is_new_target(search, target);
	case X86_BRANCH:
		if (search->pending_count < MOST_PENDING && is_new_target(search, target)) {
			struct path *taken = &search->pending[search->pending_count++];
			*taken = *path;
			taken->position = target;
			taken->just_jumped = true;
		}
		return true;
	case X86_CALL:
		call(search, path);
		// That is how V8 leaves optimized code for good, and data follows.
		return !(just_jumped && search->code->pid);
	default:
		change_registers(search, path, instruction);
		return search->proved.kind == RULE_NONE;
	}
}

static struct rule conclude(const struct search *search, bool exact)
{
	if (search->proved.kind != RULE_NONE)
		return search->proved;
	if (search->likely.kind != RULE_NONE)
		return search->likely;
	if (search->fp_is_data || search->frame_is_gone)
		return (struct rule){.kind = RULE_NONE};
	if (search->dispatch_cfa)
		return (struct rule){.kind = RULE_RECORD_OR_FRAMELESS,
				     .cfa = search->dispatch_cfa,
				     .return_slot = -8};
	if (!exact || search->calls_in_frame)
		return (struct rule){.kind = RULE_RECORD};
	return (struct rule){.kind = RULE_RECORD_OR_UNKNOWN};
}

// V8's baseline code starts with mov $N,%ebx; movabs $N,%r12; and a call that builds its frame.
static bool precedes_shared_prologue(struct code *code, uint64_t position)
{
	uint64_t offset = position % V8_CODE_ALIGNMENT, entry = position - offset;
	return (offset == 0 || offset == 5 || offset == 15) && code_is(code, entry, "\xbb") &&
	       code_is(code, entry + 5, "\x49\xbc") &&
	       x86_decode(code, entry + 15).action == X86_CALL;
}

// HotSpot points the frame pointer at the record in two steps. The first says what they are for.
static uint64_t start_of_frame_setup(struct code *code, uint64_t position)
{
	bool between = x86_decode(code, position).action == X86_ADD_FP &&
		       code_is(code, position - 3, "\x48\x8b\xec");
	return between ? position - 3 : position;
}

struct rule x86_follow(struct code *code, uint64_t position, bool exact)
{
	position = start_of_frame_setup(code, position);
	if (exact && code->pid && precedes_shared_prologue(code, position))
		return (struct rule){.kind = RULE_RECORD_OR_FRAMELESS, .cfa = 8, .return_slot = -8};
	struct search search = {
		.code = code,
		.steps_left = code->pid ? MOST_STEPS_IN_MEMORY : MOST_STEPS_IN_FILE,
		.pending = {{.position = position, .sp = {FIRST_SP, 0}, .fp = {FIRST_FP, 0}}},
		.pending_count = 1,
	};
	if (!exact)
		call(&search, &search.pending[0]);
	while (search.pending_count && search.proved.kind == RULE_NONE) {
		struct path path = search.pending[--search.pending_count];
		while (search.steps_left && step(&search, &path))
			search.steps_left--;
	}
	return conclude(&search, exact);
}
