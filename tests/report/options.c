// What every command says about a wrong call.
#include "tests/report/made.h"

SCRATCH_SUITE(wrong_call);

static void assert_refused(const char *arguments, int status, const char *advice)
{
	struct outcome outcome = shell("$PREC %s", arguments);
	cr_assert_eq(outcome.status, status, "%s", arguments);
	assert_contains(outcome.err, advice);
	cr_assert_str_eq(outcome.out, "");
}

Test(wrong_call, a_mistyped_option_gets_a_suggestion)
{
	assert_refused("report --chlidren", 2, "did you mean --children?");
	assert_refused("flame --fcous=main", 2, "did you mean --focus?");
	assert_refused("script --imput x", 2, "did you mean --input?");
	assert_refused("--call-grpah fp true", 125, "did you mean --call-graph?");
	assert_refused("stat --duartion 1", 125, "did you mean --duration?");
	assert_refused("flame --noinline", 2, "did you mean --no-inline?");
	assert_refused("diff --no-children", 2, "--help` lists");
}

Test(wrong_call, anything_else_is_sent_to_the_help)
{
	assert_refused("report --zzzzz", 2, "`prec report --help` lists");
	assert_refused("report --sort", 2, "`prec report --help` lists");
	assert_refused("report --sym x", 2, "ambiguous");
	assert_refused("diff --json -Zy", 2, "`prec diff --help` lists");
	assert_refused("doctor now", 2, "'now' is not an option");
	assert_refused("explain", 2, "give an event string");
}

Test(wrong_call, perfs_flags_for_what_prec_does_anyway_are_none)
{
	static const struct {
		const char *command, *flags;
	} cases[] = {
		{"report", "--tui -v --demangle-kernel --skip-empty --no-skip-empty"},
		{"script", "-a -v"},
		{"annotate", "--stdio -l -P --skip-missing --stdio-color never"},
	};
	make_trace("prec.data",
		   EVENTS(EVENT("cpu-clock", .leader = -1), EVENT("faults", .leader = -1)),
		   SAMPLES({"work"}));
	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		cr_assert_str_eq(shell_ok("$PREC %s %s", cases[i].command, cases[i].flags).out,
				 shell_ok("$PREC %s", cases[i].command).out);
	assert_contains(shell_ok("$PREC annotate --stdio-color always").out, "\033[");
	assert_refused("annotate --stdio-color red", 2, "neither always nor never");
}
