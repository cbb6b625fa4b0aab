// What every command says about a wrong call.
#include "tests/support/shell.h"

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
