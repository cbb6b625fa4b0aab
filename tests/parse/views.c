// `prec explain` and `prec list`.
#include "tests/parse/check.h"
#include "tests/support/json.h"

#include <sys/syscall.h>

SCRATCH_SUITE(explain);
SCRATCH_SUITE(list);

Test(explain, shows_each_terms_bits_and_the_raw_code)
{
	make_server(machine_folder("sys"));
	const char *out =
		shell_ok("$PREC explain cpu/event=0x28f,umask=3/u -e loads | tr -s ' '").out;
	assert_contains(
		out,
		" config 0x20000038f\n exclude_kernel 1\n exclude_hv 1\n"
		" term event=0x28f config:0-7,32-35\n term umask=0x3 config:8-15\n same as r20000038f:u\n");
	assert_contains(out, " term latency=0x3 config1:0-15 (from the alias)\n");
}

Test(explain, decodes_raw_codes_and_spots_mistakes)
{
	make_server(machine_folder("sys"));
	json_object *events = shell_json("$PREC explain --json r20000038f r28f r28f03 r5300c0");
	cr_assert_str_eq(json_text(events, "/0/decodes_as"), "cpu/event=0x28f,umask=0x3/");
	cr_assert_eq(json_length(events, "/0/notes"), 0);
	cr_assert_str_eq(json_text(events, "/1/decodes_as"), "cpu/event=0x8f,umask=0x2/");
	assert_contains(json_text(events, "/1/notes/0"), "cpu/event=0x28f/ or r20000008f");
	assert_contains(json_text(events, "/2/notes/1"), "r20000038f");
	assert_contains(json_text(events, "/3/notes/0"), "0x530000 lie outside");
	assert_contains(json_text(events, "/3/notes/0"), " rc0 ");
}

Test(explain, large_numbers_are_hex_strings)
{
	json_object *events =
		shell_json("$PREC explain --json 7:0x20000000000000,7:0x20000000000001");
	cr_assert_str_eq(json_text(events, "/0/config"), "9007199254740992");
	cr_assert_str_eq(json_text(events, "/1/config"), "0x20000000000001");
}

Test(explain, the_caret_is_under_the_fault)
{
	struct outcome outcome = shell(
		"$PREC explain \"$(printf 'cs/name=\\047\\303\\251\\033\\047/,\\tcpu-clok:u')\"");
	cr_assert_eq(outcome.status, 2);
	cr_assert_str_eq(outcome.err, "prec: unknown event 'cpu-clok'\n"
				      "      cs/name='\xc3\xa9\\x1b'/, cpu-clok:u\n"
				      "                        ^~~~~~~~\n"
				      "hint: did you mean 'cpu-clock'?\n");
	outcome =
		shell("$PREC explain %s", repeated("", "cs,", 500, repeated("?", ",cs", 500, "")));
	cr_assert_lt(strlen(outcome.err), 600);
	const char *line = strstr(outcome.err, "\n") + 1, *marks = strstr(line, "\n") + 1;
	cr_assert_eq(line[strchr(marks, '^') - marks], '?');
	cr_assert_eq(shell("$PREC explain").status, 2);
}

Test(explain, foreign_text_stays_text)
{
	const char *root = machine_folder("sys");
	make_server(root);
	put_files(root, DEVICES,
		  "uncore_mc_2/events/reads.unit \033[2J\xff\n"
		  "hv/events/\033[1m \033[2m\n");
	const char *commands[] = {"explain reads", "explain --json reads", "list", "list --json"};
	for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
		const char *out = shell_ok("$PREC %s", commands[i]).out;
		cr_assert(!strpbrk(out, "\033\xff"));
		assert_contains(out, "x1b[2J");
	}
}

// The names that `list` gives for the patterns, between blanks.
static const char *listed(const char *patterns)
{
	json_object *list = shell_json("$PREC list --json %s", patterns);
	struct buffer names = {};
	for (size_t i = 0; i < json_length(list, "/events"); i++)
		buffer_printf(&names, "%s%s", i ? " " : "", json_text(list, "/events/%zu/name", i));
	return until_test_end(buffer_string(&names));
}

Test(list, patterns_and_kinds)
{
	make_server(machine_folder("sys"));
	setenv("LIBPFM_FORCE_PMU", "perf", 1); // No vendor names.
	put_names("mine = cs\nratio = cs / faults\n");
	cr_assert_str_eq(listed("MINOR 'ma*ts'"), "minor-faults major-faults");
	cr_assert_str_eq(listed("idle-cycles-b"), "stalled-cycles-backend");
	cr_assert_str_eq(listed("tracepoint"),
			 "9p:9p_request sched:sched_switch sched:sched_wakeup");
	cr_assert_str_eq(listed("'sched:*up' mc"),
			 "uncore_mc_2/reads/ uncore_mc_10/reads/ sched:sched_wakeup");
	cr_assert_str_eq(listed("metric"), "ratio");
	cr_assert_str_eq(listed("user"), "mine");
	assert_contains(listed("hw"), "ref-cycles");
	assert_lacks(listed("hw"), "cpu-clock");
	assert_contains(shell_ok("$PREC list nonesuch").err, "no event matches");
}

Test(list, terms_parameters_and_broken_files)
{
	make_server(machine_folder("sys"));
	const char *out = shell_ok("$PREC list pmu | tr -s ' '").out;
	assert_contains(
		out,
		"PMU hv\n terms: core=0..0xff index=0..0xff\n hv/busy,core=?,index=?/ (index is thread)");
	assert_contains(out, "event=0..0xfff filter=0..0xf garbled(unreadable) inv ");
	assert_contains(out, "cpu/torn/ [unavailable: ");
	assert_lacks(out, ".scale");
	json_object *list = shell_json("$PREC list --json busy");
	cr_assert_str_eq(json_text(list, "/events/0/parameters/1/hint"), "thread");
	cr_assert_str_eq(json_text(list, "/pmus/0/terms/1/bits"), "config:8-15");
}

static bool opens(const char *name)
{
	AUTO_EVENTS events = parsed(name);
	vec_for(event, &events) {
		struct perf_event_attr *attr = &event->attr.fields;
		attr->size = sizeof(event->attr);
		attr->exclude_kernel = attr->exclude_hv = 1;
		AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, attr, 0, -1, -1, 0);
		if (fd < 0)
			return false;
	}
	return true;
}

static void check_marks(void)
{
	json_object *list = shell_json("$PREC list --json hw sw cache");
	cr_assert_eq(json_length(list, "/events"), 10 + 12 + 32);
	for (size_t i = 0; i < json_length(list, "/events"); i++) {
		const char *name = json_text(list, "/events/%zu/name", i);
		cr_assert_eq(json_flag(list, "/events/%zu/available", i), opens(name), "%s", name);
	}
}

Test(list, marks_agree_with_the_kernel)
{
	check_marks();
}

Test(list, marks_agree_with_the_kernel_for_an_ordinary_user)
{
	become_ordinary_user();
	check_marks();
}

Test(list, real_tracepoints)
{
	need_root();
	if (shell("unshare -m mount -t tracefs tracefs /sys/kernel/tracing").status)
		cr_skip_test("tracefs cannot be mounted");
	shell_ok(
		"mkdir t && unshare -m sh -c 'mount -t tracefs tracefs t && cp t/events/sched/sched_switch/id . &&"
		"$PREC list --json sched:sched_switch >list && $PREC explain --json sched:sched_switch >explain'");
	cr_assert(json_flag(shell_json("cat list"), "/events/0/available"));
	cr_assert_eq(json_number(shell_json("cat explain"), "/0/config"),
		     (double)file_number(-1, "id"));
}
