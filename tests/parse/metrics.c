#include "parse/metric.h"
#include "tests/parse/check.h"

#include <math.h>

SCRATCH_SUITE(metrics);

#define AUTO_METRICS CLEANUP(metric_list_free) struct metric_list

// The events count 100, 20, 3 and 7, in the order of the list that the metric leaves.
static void check(const char *given, const char *text, const char *names, double expected)
{
	static const double counts[] = {100, 20, 3, 7};
	AUTO_EVENTS events = given ? parsed(given) : (struct event_list){};
	AUTO_METRICS metrics = {};
	assert_no_error(metric_list_parse(&metrics, text, &events));
	cr_assert_str_eq(summary(&events, true), names);
	double value = metric_evaluate(vec_last(&metrics).program, counts, events.len);
	cr_assert(value == expected || (isnan(value) && isnan(expected)), "%s is %g", text, value);
}

static void check_refused(const char *text, const char *cause, const char *hint)
{
	AUTO_EVENTS events = {};
	AUTO_METRICS metrics = {};
	assert_no_error(metric_list_parse(&metrics, "taken=dummy", &events));
	assert_error(metric_list_parse(&metrics, text, &events), cause, hint);
	cr_assert(events.len == 1 && metrics.len == 1);
}

Test(metrics, arithmetic)
{
	check(NULL, "other=page-faults - minor-faults", "page-faults minor-faults", 80);
	check(NULL, " x = cs - faults - dummy ", "cs faults dummy", 77);
	check(NULL, "x=cs + faults * dummy", "cs faults dummy", 160);
	check(NULL, "x=cs / faults / 2", "cs faults", 2.5);
	check(NULL, "x=1e2 * (cs - faults)/(cs)", "cs faults", 80);
	check(NULL, "x=-(cs) * -0.5 + 0x10", "cs", 66);
	check(NULL, "x=cs/name='a (b)'/ / 4", "a (b)", 25);
	check(NULL, "x=cs / (faults - faults)", "cs faults", NAN);
}

Test(metrics, zero_has_no_sign)
{
	cr_assert(!signbit(metric_evaluate("e0 -1 *", (double[]){0}, 1)));
}

Test(metrics, operands_reuse_events)
{
	check("cs,page-faults/period=10/pp", "x=faults", "cs page-faults/period=10/pp", 20);
	check("{cs,faults}:S", "x=cs / faults", "cs@0 faults@0", 5);
	check("cs:u", "x=cs - cs:u", "cs:u cs", -80);
	check("cs/period=5/", "x=cs/period=6/ - cs/period=5/", "cs/period=5/ cs/period=6/", -80);
	check("cs/name=a/u,faults/metric-id=b/", "x=a / b", "a faults/metric-id=b/", 5);
}

Test(metrics, an_operand_on_several_pmus_is_their_sum)
{
	make_hybrid(machine_folder("hybrid"));
	check(NULL, "ipc=instructions / cycles",
	      "big/instructions/ little/instructions/ big/cycles/ little/cycles/", 12);
	check("r3c/period=5/", "x=2 * r3c", "big/r3c,period=5/ little/r3c,period=5/", 240);
	make_server(machine_folder("server"));
	check("mc_10/reads/", "x=reads", "mc_10/reads/ uncore_mc_2/reads/", 120);
}

Test(metrics, from_the_users_file)
{
	use_machine(machine_folder("sys"));
	put_names("rest = all - minor-faults\nall = faults\nshare = 100 * rest / all\npage = 4096\n"
		  "same = share\nloop = 1 + again\nagain = 2 * loop\nbad = cs +\n");
	check(NULL, "share", "all minor-faults", 80);
	check(NULL, "x=same * page", "all minor-faults", 80 * 4096);
	check(NULL, "share,rest", "all minor-faults", 80);
	check_refused("loop", "line 7: a cycle", "line 6");
	check_refused("rest,bad", "line 8: the expression ends early", "");
	check_refused("shaer", "unknown metric 'shaer'", "'share'");
}

Test(metrics, errors)
{
	check_refused("x=cs-faults", "unknown event 'cs-faults'", "blanks");
	check_refused("x=cs/faults", "'faults'", "blanks");
	check_refused("x=cs faults", "unexpected 'faults': expected an operator", "blanks");
	check_refused("x=(cs + 1", "')'", "");
	check_refused("x=cs + * 2", "unexpected '*'", "");
	check_refused("x=", "ends early", "");
	check_refused("cs + faults", "starts with its name", "ipc=");
	check_refused("taken=cs", "already a metric", "");
	check_refused("x={cs,faults}", "group", "-e");
	check_refused("x=1e999", "too large", "");
}

Test(metrics, a_comma_is_not_a_sum)
{
	check_refused("x=faults / cs,dummy", "a comma cannot join", "' + '");
	check_refused("x=faults/period=1/,cs", "a comma cannot join", "' + '");
	check_refused("x=faults / cs,y=cs / faults", "a comma cannot join", "its own -M");
	check_refused("x=faults * 1,000", "a comma cannot join", "1000.5");
	check(NULL, "x=cs/period=1,name='a,b'/ / 4", "a,b", 25);
}

Test(metrics, limits)
{
	// The deepest expression that is allowed fits the evaluator's stack.
	check(NULL, repeated("x=", "1 + 1 * (", 63, repeated("1 + 1 * cs", ")", 63, "")), "cs",
	      164);
	check_refused(repeated("x=", "(", 64, "cs"), "nests more than 64", "");
	check_refused(repeated("x=", "1 + ", 20000, "1"), "65536", "");
	use_machine(machine_folder("sys"));
	AUTO_BUFFER text = {};
	for (int i = 1; i <= 30; i++)
		buffer_printf(&text, "m%d = m%d + m%d\n", i, i - 1, i - 1);
	buffer_add_text(&text, "m0 = 1\n");
	put_names(buffer_string(&text));
	check(NULL, "m10", "", 1024);
	check_refused("m30", "too large", "1 MB");
}

Test(metrics, programs_from_a_trace_are_not_trusted)
{
	const double counts[] = {1, 2};
	const char *programs[] = {"",
				  " ",
				  "+",
				  "~",
				  "e0 +",
				  "e0 e1",
				  "e2",
				  "e-1",
				  "e99999999999999999999999",
				  "e0x",
				  "inf",
				  "-inf",
				  "1 2 ++",
				  repeated("", "1 ", 1000, "")};
	for (size_t i = 0; i < ARRAY_LEN(programs); i++)
		cr_assert(isnan(metric_evaluate(programs[i], counts, 2)), "%s", programs[i]);
	cr_assert(metric_uses("e10 1e2 +", 10));
	cr_assert(!metric_uses("e10 1e2 +", 1) && !metric_uses("e10 1e2 +", 2));
}
