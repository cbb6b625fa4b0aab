#include "tests/report/made.h"

#include <linux/perf_event.h>

SCRATCH_SUITE(script);

#define assert_script(arguments, expected) \
	cr_assert_str_eq(shell_ok("$PREC script %s", arguments).out, expected)

static void make_flat(void)
{
	make_trace("prec.data", EVENTS(EVENT("cpu-clock", .leader = -1)),
		   SAMPLES({"/lib/z.so!0x40", .ms = 2, .tid = 11, .cpu = 3}, {"work", .ms = 1}));
}

Test(script, flat_samples_come_in_time_order_and_in_the_columns_of_perf)
{
	make_flat();
	assert_script("", "             app    10   100.001000:       1000 cpu-clock: "
			  "           100000 work+0x0 (/made/app)\n"
			  "             app    11   100.002000:       1000 cpu-clock: "
			  "               40 [unknown] (/lib/z.so)\n");
}

Test(script, fields_are_listed_added_and_removed)
{
	make_flat();
	assert_script("-F tid,pid,cpu", "   10/10    [000] \n   10/11    [003] \n");
	assert_script("-F time --ns --tid 11", "  100.002000000: \n");
	assert_script("-F sym --tid 10", "           100000 work\n");
	assert_script("-F -comm,-time,-ip -F +pid,-period --tid 11", "   10/11    cpu-clock: \n");
	assert_script("-F comm -F tid", "   10 \n   11 \n");
	assert_script("-F ip,srcline --tid 11", "               40\n  ??:0\n");
	struct outcome wrong = shell("$PREC script -F comm,tiem");
	cr_assert_eq(wrong.status, 2);
	assert_contains(wrong.err, "did you mean 'time'?");
	cr_assert_eq(shell("$PREC script -F comm,+pid").status, 2);
	cr_assert_eq(shell("$PREC script -F ,").status, 2);
}

Test(script, times_may_count_from_another_sample)
{
	make_trace("prec.data", SAMPLES({"f", .ms = 1}, {"f", .ms = 3}, {"f", .ms = 1503}));
	assert_script("-F time --reltime", "    0.000000: \n    0.002000: \n    1.502000: \n");
	assert_script("-F time --deltatime", "    0.000000: \n    0.002000: \n    1.500000: \n");
}

Test(script, the_header_may_come_alone)
{
	make_flat();
	cr_assert_str_eq(shell_ok("$PREC script --header-only").out,
			 shell_ok("$PREC script --header | grep '^#'").out);
}

Test(script, source_lines_may_have_their_folders)
{
	shell_ok("$PREC -e cpu-clock:u -- $WORKLOADS/shares 100");
	assert_contains(shell_ok("$PREC script -F srcline").out, "\n  shares.c:");
	assert_contains(shell_ok("$PREC script -F srcline --full-source-path").out,
			"tests/workloads/shares.c:");
}

Test(script, stacks_go_outwards_and_say_when_they_are_cut)
{
	make_trace("prec.data", SAMPLES({"main|jit!hot|off-cpu!0x0", .end = STACK_NO_RULE}));
	assert_script("", "app    10   100.000000:       1000 cpu-clock: \n"
			  "\t               0 [off-cpu] ([off-cpu])\n"
			  "\t          100010 hot+0x0 (/tmp/perf-10.map)\n"
			  "\t          100000 main+0x0 (/made/app)\n"
			  "\t               0 [truncated] ([unknown])\n\n");
	assert_script("-G -F comm,ip,sym", "             app                 0 [off-cpu]\n");
}

Test(script, each_kind_of_event_has_its_own_fields)
{
	make_trace("prec.data",
		   EVENTS(EVENT("a:tracepoint", .leader = -1, .type = PERF_TYPE_TRACEPOINT,
				.flags = EVENT_TEXT),
			  EVENT("quiet", .leader = -1, .flags = EVENT_UNTIMED | EVENT_BRANCHES)),
		   SAMPLES({"f", .text = "n=1", .cpu = 2},
			   {"f", .event = 1, .ms = 1, .branches = "f|g"}));
	assert_script("-F -comm",
		      "   10 [002]   100.000000: a:tracepoint: n=1\n"
		      "   10       1000        quiet:            100000 f+0x0 (/made/app)\n");
	assert_script("-e quiet -F time,brstack", " 0x100000/0x100010/-/-/-/0 \n");
	assert_script("-e quiet -F brstacksym", " f+0x0/g+0x0/-/-/-/0 \n");
}

Test(script, hostile_names_break_no_line_and_add_no_frame)
{
#define HOSTILE ";\n\t1 x\033\xff"
#define SHOWN ":\\x0a\\x091 x\\x1b\\xff"
	make_trace("prec.data",
		   EVENTS(EVENT(HOSTILE, .leader = -1, .flags = EVENT_STACKS | EVENT_TEXT)),
		   SAMPLES({"/a b;\n!" HOSTILE, .comm = "#" HOSTILE, .text = "\n\033"}));
	assert_script("-F comm,event,trace,sym,dso",
		      "\\x23" SHOWN " " SHOWN ": \\x0a\\x1b\n"
		      "\t          100000 " SHOWN " (/a\\x20b:\\x0a)\n\n");
}

Test(script, a_closed_pipe_is_quiet_and_a_full_disk_is_not)
{
	make_trace("prec.data", SAMPLES({"main|work", .count = 50000}));
	cr_assert_str_eq(shell("trap '' PIPE; $PREC script | head -1").err, "");
	cr_assert_eq(shell("$PREC script >/dev/full").status, 1);
}

Test(script, inlined_frames_are_marked)
{
	shell_ok("cc -O2 -g -o inlines $SOURCE/tests/workloads/report/inlines.c && "
		 "$PREC -q -g -e cpu-clock ./inlines");
	const char *out = shell_ok("$PREC script -F sym,dso | cut -c19- | sed 's|(/.*/|(|'").out;
	assert_contains(out, "innermost (inlined)\nmiddle (inlined)\nouter (inlines)\nmain (");
	assert_contains(shell_ok("$PREC script -F sym,srcline").out,
			" innermost\n  inlines.c:6 (inlined)\n");
	assert_lacks(shell_ok("$PREC script --no-inline").out, "(inlined)");
}
