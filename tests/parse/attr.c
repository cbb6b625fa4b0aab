#include "parse/attr.h"
#include "tests/parse/check.h"
#include "tests/support/random.h"

#include <inttypes.h>

SCRATCH_SUITE(attr);

static void check_field(const char *name, const union event_attr *compiled)
{
	const struct attr_field *field = attr_field_find(name);
	cr_assert(field, "%s is not known", name);
	AUTO_FREE char *by_name = str_printf("%s:0-%d", name, field->width - 1);
	AUTO_FREE char *by_offset =
		str_printf("_:%d-%d", field->offset, field->offset + field->width - 1);
	union event_attr mask;
	cr_assert(format_parse(by_name, &mask) && !memcmp(&mask, compiled, sizeof(mask)), "%s",
		  by_name);
	cr_assert(format_parse(by_offset, &mask) && !memcmp(&mask, compiled, sizeof(mask)), "%s",
		  by_offset);
}

// Going below zero sets every bit of a member.
#define CHECK(member)                                               \
	check_field(#member, ({                                     \
			    attr = (union event_attr){.words = {}}; \
			    attr.fields.member--;                   \
			    &attr;                                  \
		    }));

// clang-format off
#define MEMBERS(X) \
	X(type) X(size) X(config) X(sample_period) X(sample_freq) X(sample_type) X(read_format) \
	X(disabled) X(inherit) X(pinned) X(exclusive) X(exclude_user) X(exclude_kernel) \
	X(exclude_hv) X(exclude_idle) X(mmap) X(comm) X(freq) X(inherit_stat) X(enable_on_exec) \
	X(task) X(watermark) X(precise_ip) X(mmap_data) X(sample_id_all) X(exclude_host) \
	X(exclude_guest) X(exclude_callchain_kernel) X(exclude_callchain_user) X(mmap2) \
	X(comm_exec) X(use_clockid) X(context_switch) X(write_backward) X(namespaces) X(ksymbol) \
	X(bpf_event) X(aux_output) X(cgroup) X(text_poke) X(build_id) X(inherit_thread) \
	X(remove_on_exec) X(sigtrap) X(wakeup_events) X(wakeup_watermark) X(bp_type) X(bp_addr) \
	X(config1) X(bp_len) X(config2) X(branch_sample_type) X(sample_regs_user) \
	X(sample_stack_user) X(clockid) X(sample_regs_intr) X(aux_watermark) X(sample_max_stack) \
	X(aux_sample_size) X(sig_data)
// clang-format on

Test(attr, bit_offsets_match_the_compilers_layout)
{
	union event_attr attr;
	MEMBERS(CHECK)
#ifdef PERF_ATTR_SIZE_VER8
	CHECK(config3)
#endif
	cr_assert_eq(attr_field_find("precise_ip")->offset, 335);
	cr_assert_eq(attr_field_find("config3")->offset, PERF_ATTR_SIZE_VER7 * 8);
}

Test(attr, formats_that_make_no_sense)
{
	static const char *const formats[] = {"",
					      "config",
					      "config:",
					      "config:64",
					      "config:7-0",
					      "config:1,",
					      "config:1-",
					      "config:-1",
					      "config:1x",
					      "colour:1",
					      "precise_ip:0-2",
					      "_:1088",
					      "config:18446744073709551616"};
	union event_attr mask;
	for (size_t i = 0; i < ARRAY_LEN(formats); i++)
		cr_assert(!format_parse(formats[i], &mask), "%s", formats[i]);
}

Test(attr, deposit_and_extract_are_inverse)
{
	uint64_t seed = 1;
	for (int round = 0; round < 1000; round++) {
		union event_attr mask = {.words = {}}, attr = {.words = {}};
		for (uint32_t bits = random_below(&seed, 65); bits--;)
			mask.words[random_below(&seed, ARRAY_LEN(mask.words))] |=
				UINT64_C(1) << random_below(&seed, 64);
		uint64_t value = random_next(&seed) & format_largest(&mask);
		format_deposit(&attr, &mask, value);
		cr_assert_eq(format_extract(&attr, &mask), value);
		format_clear(&attr, &mask);
		cr_assert_eq(format_largest(&attr), 0);
	}
}

#define PICK(seed, ...)                                         \
	({                                                      \
		static const char *const all[] = {__VA_ARGS__}; \
		all[random_below(seed, ARRAY_LEN(all))];        \
	})

static void add_random_term(struct buffer *text, uint64_t *seed)
{
	uint64_t wide = random_next(seed) >> random_below(seed, 64);
	switch (random_below(seed, 3)) {
	case 0:
		buffer_printf(text, "%s=%" PRIu64,
			      PICK(seed, "config", "config1", "config2", "config3", "period",
				   "freq", "nr"),
			      wide);
		break;
	case 1:
		buffer_printf(text, "%s = 0x%x",
			      PICK(seed, "stack-size", "max-stack", "cpu", "aux-sample-size"),
			      1 + random_below(seed, 65528));
		break;
	default:
		buffer_add_text(text, PICK(seed, "inherit", "no-inherit", "inherit=0", "overwrite",
					   "no-overwrite", "time=0", "time", "percore",
					   "call-graph=dwarf", "call-graph=fp", "call-graph=lbr",
					   "call-graph=no", "branch_type=cond", "branch_type=no",
					   "branch_type='k,call'", "name=a:b", "name='1, 2'",
					   "metric-id=m", "aux-output"));
	}
}

static void add_random_event(struct buffer *text, uint64_t *seed, bool hybrid)
{
	buffer_add_text(text,
			random_below(seed, 2)
				? PICK(seed, "cycles/", "cs/", "LLC-store-misses/", "r20000038f/",
				       "7:9/", "mem:0x1000/", "mem:8/2:x/", "cpu/branches,")
			: hybrid ? PICK(seed, "big/event=3,wide,", "little/cycles,", "*/r12,")
				 : PICK(seed, "cpu/event=0xabc,inv,", "loads/filter=9,",
					"mc/reads,", "sched:*/", "busy/core=1,thread=2,"));
	for (uint32_t terms = 1 + random_below(seed, 5); terms--;) {
		add_random_term(text, seed);
		buffer_add_char(text, terms ? ',' : '/');
	}
	for (const char *letter = "ukhGHpppPIDeSWbRX"; *letter; letter++) {
		if (!random_below(seed, 4))
			buffer_add_char(text, *letter);
	}
}

static void check_reparsed(const char *text, const struct event *event)
{
	AUTO_FREE char *spelling = event_spell(event);
	AUTO_EVENTS again = parsed(spelling);
	const struct event *copy = again.items;
	cr_assert(again.len == 1 && !memcmp(&copy->attr, &event->attr, sizeof(event->attr)),
		  "%s is not %s", spelling, text);
#define SAME(member) (copy->member == event->member)
	cr_assert(SAME(levels_chosen) && SAME(guest_chosen) && SAME(rate_chosen) &&
			  SAME(branches_chosen) && SAME(most_precise) && SAME(sample_read) &&
			  SAME(weak_group) && SAME(call_graph) && SAME(stack_size) &&
			  SAME(inherit) && SAME(time) && SAME(percore) && SAME(cpu) &&
			  SAME(most_shown) && SAME(labelled),
		  "%s has other settings than %s", spelling, text);
	if (event->labelled)
		cr_assert_str_eq(copy->name, event->name);
}

Test(attr, a_printed_event_parses_to_the_same_attributes)
{
	uint64_t seed = 2;
	for (int hybrid = 0; hybrid < 2; hybrid++) {
		(hybrid ? make_hybrid : make_server)(machine_folder(hybrid ? "hybrid" : "server"));
		for (int round = 0; round < 1000; round++) {
			AUTO_BUFFER text = {};
			add_random_event(&text, &seed, hybrid);
			AUTO_EVENTS events = parsed(buffer_string(&text));
			vec_for(event, &events)
				check_reparsed(text.items, event);
		}
	}
}
