// Reports of real recordings.
#include "tests/report/made.h"

SCRATCH_SUITE(report_recorded);

#define BUILD "gcc -O2 -g -o app $SOURCE/tests/workloads/report/inlines.c"
#define RECORD "$PREC -q -g -e cpu-clock:u -- ./app"

static double share(const char *arguments, const char *key, const char *value, const char *field)
{
	return report_sum(shell_json("$PREC report --json %s", arguments), 0, key, value, field);
}

Test(report_recorded, inlined_frames_and_lines)
{
	shell_ok(BUILD " && " RECORD);
	cr_assert_gt(share("", "sym", "outer", "percent"), 80);
	cr_assert_gt(share("-s inline", "inline", "innermost", "percent"), 80);
	cr_assert_gt(share("-s srcline", "srcline", "inlines.c:6", "percent"), 80);
	cr_assert_gt(share("-s srcline --no-inline", "srcline", "inlines.c:16", "percent"), 80);
	cr_assert_gt(share("-s srcfile", "srcfile", "inlines.c", "percent"), 80);
	cr_assert_gt(share("--children", "sym", "middle", "total_percent"), 80);
	cr_assert_eq(share("--children", "sym", "outer", "samples"),
		     share("", "sym", "outer", "samples"));
	cr_assert_gt(share("--focus middle", "sym", "outer", "percent"), 80);
	assert_contains(shell_ok("$PREC report --children").out, "[.] middle (inlined)\n");
	assert_contains(shell_ok("$PREC report -g srcline").out, "middle inlines.c:11 (inlined)\n");
	assert_contains(shell_ok("$PREC report -s srcline --full-source-path").out,
			"/report/inlines.c:6");
	assert_contains(shell_ok("$PREC export --format folded").out,
			";main;outer;middle;innermost ");
	const char *plain = shell_ok("$PREC export --format folded --no-inline").out;
	assert_contains(plain, ";main;outer ");
	assert_lacks(plain, "middle");
}

Test(report_recorded, inlined_overloads_never_share_a_row)
{
	need_program("g++");
	shell_ok("g++ -O2 -g -o app $SOURCE/tests/workloads/report/overloads.cc && " RECORD);
	static const char *const names[] = {"both(int)", "both(double)", "mixed(int)", "mixed",
					    "alone"};
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		cr_assert_gt(share("--children", "sym", names[i], "total_percent"), 1, "%s",
			     names[i]);
	cr_assert_eq(share("--children", "sym", "both", "total_percent"), 0);
}

Test(report_recorded, a_changed_binary_keeps_its_names_and_shows_no_lines)
{
	shell_ok(BUILD " && " RECORD " && mkdir -p root$PWD && mv app root$PWD && " BUILD " -O1");
	const char *text = shell_ok("$PREC report -s sym,srcline").out;
	assert_contains(text, "/app has changed since the recording");
	assert_contains(text, "under --symfs");
	assert_contains(text, "[.] outer");
	assert_lacks(text, "inlines.c");
	assert_lacks(shell_ok("$PREC report").out, "has changed");
	cr_assert_gt(share("-s srcline --symfs root", "srcline", "inlines.c:6", "percent"), 80);
}

Test(report_recorded, a_matching_binary_fills_in_missing_names)
{
	shell_ok(BUILD " && mv app whole && strip -o app whole && " RECORD);
	const char *text = shell_ok("$PREC report").out;
	assert_contains(text, "[.] app+0x");
	assert_contains(text, "/app that has no names: build it without stripping");
	shell_ok("mv whole app");
	cr_assert_gt(share("", "sym", "outer", "percent"), 80);
}

Test(report_recorded, a_trace_streams_through_a_pipe_and_merges)
{
	json_object *report = shell_json(
		"$PREC -q -o - -- $WORKLOADS/shares 200 | tee a | $PREC report -i - --json");
	cr_assert(json_flag(report, "/complete") && symbol_samples(report, "sixty") > 0);
	cr_assert_eq(share("-i a -i a", "sym", "sixty", "samples"),
		     2 * symbol_samples(report, "sixty"));
}

Test(report_recorded, hidden_kernel_time_is_named)
{
	shell_ok(
		"$PREC -q -e cpu-clock:u -- sh -c '$WORKLOADS/shares 20; dd if=/dev/urandom of=/dev/null bs=1M count=100'");
	assert_contains(shell_ok("$PREC report").out, "the rest is time in the kernel");
}
