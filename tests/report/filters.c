#include "tests/report/made.h"

SCRATCH_SUITE(report_filters);

static void make_filtered(void)
{
	make_trace("prec.data", SAMPLES({"main|parse|lex", .count = 4},
					{"main|run|/lib/libm.so!sin", .count = 3, .tid = 11,
					 .cpu = 1, .ms = 1000, .comm = "a-rather-long-name"},
					{"run|lex", .count = 2, .pid = 20, .comm = "other",
					 .cpu = 2, .ms = 2000},
					{"idle", .cpu = 3, .ms = 4000, .end = STACK_NO_RULE}));
}

Test(report_filters, each_keeps_its_samples_in_every_view)
{
	static const struct {
		const char *filter, *rows;
		int samples;
	} cases[] = {
		{"--comm other", "lex=2", 2},
		{"--comms 'other, a-rather-long-name'", "sin=3 lex=2", 5},
		{"--pid 10", "lex=4 sin=3 idle=1", 8},
		{"--tid 11 --tid 20", "sin=3 lex=2", 5},
		{"-C 1,3", "sin=3 idle=1", 4},
		{"--dso libm.so", "sin=3", 3},
		{"--dso /lib/libm.so", "sin=3", 3},
		{"--symbol lex,idle --pid 10", "lex=4 idle=1", 5},
		{"--symbol-filter l", "lex=6 idle=1", 7},
		{"--focus '^ru'", "sin=3 lex=2", 5},
		{"--focus main --ignore 'pars|x'", "sin=3", 3},
		{"--ignore truncated", "lex=6 sin=3", 9},
		{"--time 100.5,102.5", "sin=3 lex=2", 5},
		{"--time ,100.5", "lex=4", 4},
		{"--time 1500ms,", "lex=2 idle=1", 3},
		{"--time 20%-60%", "sin=3 lex=2", 5},
		{"--time 20%/2", "sin=3", 3},
		{"--last 2.5s", "lex=2 idle=1", 3},
		{"--last 2.5s -i - < <(cat prec.data)", "lex=2 idle=1", 3},
	};
	make_filtered();
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const char *filter = cases[i].filter;
		cr_assert_str_eq(rows_of(until_test_end(str_printf("-s sym %s", filter)), 0, "sym",
					 "samples"),
				 cases[i].rows, "%s", filter);
		const char *sum =
			shell_ok("$PREC export --format folded %s | awk '{n += $NF} END {print n}'",
				 filter)
				.out;
		cr_assert_eq(strtol(sum, NULL, 10), cases[i].samples * 1000L, "%s", filter);
	}
}

Test(report_filters, shares_are_of_all_samples_unless_relative)
{
	make_filtered();
	cr_assert_str_eq(rows_of("--comm other", 0, "sym", "percent"), "lex=20");
	cr_assert_str_eq(rows_of("--comm other --percentage relative", 0, "sym", "percent"),
			 "lex=100");
	cr_assert_str_eq(rows_of("--cpu 2", 0, "sym", "percent"), "lex=100");
	assert_contains(shell_ok("$PREC report --comm other").out, "The filters keep 20.00%");
}

Test(report_filters, with_children_a_symbol_keeps_its_total)
{
	make_filtered();
	cr_assert_str_eq(rows_of("--children -s sym -S run", 0, "sym", "total_samples"), "run=5");
}

Test(report_filters, one_that_matches_nothing_says_so)
{
	static const char *const filters[] = {"--comm x",   "--pid 1",	  "--tid 1", "--dso x",
					      "--symbol x", "--focus zz", "--cpu 7", "--time 1,2"};
	make_filtered();
	for (size_t i = 0; i < ARRAY_LEN(filters); i++) {
		struct outcome outcome = shell_ok("$PREC export --format folded %s", filters[i]);
		cr_assert_str_empty(outcome.out);
		assert_contains(outcome.err, "matches nothing");
		assert_contains(shell_ok("$PREC report %s", filters[i]).err, "no samples match");
	}
	assert_contains(shell_ok("$PREC report --time 1,2").err, "from 100.000000 to 104.000000");
	assert_lacks(shell_ok("$PREC report --cpu 7").err, "--time");
	assert_contains(shell_ok("$PREC report --comm app,ap").out, "# --comm ap matches nothing");
	assert_contains(shell_ok("$PREC report --ignore zz").out, "# --ignore zz matches nothing");
	assert_lacks(shell_ok("$PREC report --comm x --symbol lex").err, "lex");
	assert_contains(shell_ok("$PREC report --tid 11 --comm other").err, "no samples match");
}

Test(report_filters, one_that_matches_only_callers_says_so)
{
	make_filtered();
	const char *said = shell_ok("$PREC export --format folded -S main,lex").err;
	assert_contains(said, "--symbol main, which has no samples of its own (--focus ");
	assert_lacks(said, "lex");
	assert_contains(shell_ok("$PREC script -S parse").err, "--symbol parse, which has no");
	assert_lacks(shell_ok("$PREC report --children -S main").out, "matches nothing");
	make_trace("prec.data", EVENTS(EVENT("cpu-clock", .leader = -1)), SAMPLES({"lex"}));
	assert_contains(shell_ok("$PREC report --focus main").err,
			"(record with -g), matches nothing");
}

Test(report_filters, a_name_may_be_given_as_it_is_shown)
{
	make_trace("prec.data", SAMPLES({"one", .comm = "a,b\n\xff"}, {"t\two", .tid = 11},
					{"/lib/a\\x2db.so!three", .tid = 12}));
	assert_rows("--comm 'a\\x2cb\\x0a\\xff'", "sym", "one=1");
	assert_rows("--symbol 't\\x09wo'", "sym", "t\two=1");
	assert_rows("--dso 'a\\x2db.so'", "sym", "three=1");
	assert_rows("--comm 'app\\x00,app\\x,app\\x0'", "sym", "");
}

Test(report_filters, an_operator_is_no_bracket_and_no_separator)
{
	make_trace("prec.data", SAMPLES({"_ZN1AltEl", 6}, {"_ZN1AlsEl", 5}, {"_ZN1AcmEl", 4},
					{"_ZN1AclEl", 3}, {"_ZN1AgtIicEEbl", 2}, {"my_operator"}));
	assert_rows("-S 'A::operator<,A::operator<<,my_operator'", "sym",
		    "A::operator<=6 A::operator<<=5 my_operator=1");
	assert_rows("-S 'A::operator,'", "sym", "A::operator,=4");
	assert_rows("-S 'my_operator,A::operator><int, char>,A::operator()'", "sym",
		    "A::operator()=3 A::operator><int, char>=2 my_operator=1");
}

Test(report_filters, events_go_by_name_or_by_what_was_typed)
{
	make_trace("prec.data",
		   EVENTS({"cpu-clock", "cpu/cycles,period=9/", .leader = -1},
			  EVENT("faults:u", .leader = -1)),
		   SAMPLES({"f"}, {"g", .event = 1}));
	assert_rows("--event faults", "sym", "g=1");
	assert_rows("--event cpu/cycles,period=9/", "sym", "f=1");
	struct outcome outcome = shell("$PREC report --event nothing");
	cr_assert_eq(outcome.status, 1);
	assert_contains(outcome.err, "cpu-clock, faults:u");
	outcome = shell_ok("$PREC export --format folded");
	cr_assert_str_eq(outcome.out, "app;f 1000\n");
	assert_contains(outcome.err, "--event");
}
