#include "base/buffer.h"
#include "report/diff/noise.h"
#include "tests/report/made.h"
#include "tests/support/random.h"

#include <linux/perf_event.h>

SCRATCH_SUITE(diff);

#define OLD "prec.data.old"
#define NEW_TRACE "prec.data"

// As "name:old>new", in samples, with a * if the share changed significantly.
static const char *changes(const char *arguments)
{
	json_object *rows =
		json_at(shell_json("$PREC diff --json %s", arguments), "/events/0/rows");
	struct buffer text = {};
	for (size_t i = 0; i < json_object_array_length(rows); i++)
		buffer_printf(&text, "%s%s:%g>%g%s", i ? " " : "", json_text(rows, "/%zu/sym", i),
			      json_number(rows, "/%zu/old_samples", i),
			      json_number(rows, "/%zu/new_samples", i),
			      json_flag(rows, "/%zu/significant", i) ? "*" : "");
	return until_test_end(buffer_string(&text));
}

static void make_regression(void)
{
	make_trace(OLD, SAMPLES({"steady", 800}, {"slower", 198}, {"rare", 2}));
	make_trace(NEW_TRACE, SAMPLES({"steady", 800}, {"slower", 1195}, {"added", 5}));
}

Test(diff, shows_shares_costs_and_what_exceeds_noise)
{
	make_regression();
	cr_assert_str_eq(changes(""), "steady:800>800* slower:198>1195* added:0>5 rare:2>0");
	cr_assert_str_eq(changes("--significant"), "steady:800>800* slower:198>1195*");
	cr_assert_str_eq(changes("--percent-limit 0.22 -S added,rare"), "added:0>5");
	json_object *diff = shell_json("$PREC diff --json " OLD " " NEW_TRACE);
	cr_assert(json_flag(diff, "/complete"));
	cr_assert_str_eq(json_text(diff, "/events/0/name"), "cpu-clock");
	assert_near(json_number(diff, "/events/0/rows/1/old_percent"), 19.8, 1e-6);
	assert_near(json_number(diff, "/events/0/rows/1/new_percent"), 59.75, 1e-6);
	cr_assert(!json_flag(diff, "/events/0/rows/0/cost_significant"));
	cr_assert(json_flag(diff, "/events/0/rows/1/cost_significant"));
	const char *text = shell_ok("$PREC diff " NEW_TRACE " | tr -s ' '").out;
	assert_contains(text, "19.80% 59.75% +39.95* ");
	assert_contains(text, " +504%* app [.] slower\n");
	assert_contains(text, " gone app [.] rare\n");
}

Test(diff, perfs_flags_keep_their_meaning)
{
	make_trace(OLD, SAMPLES({"f", 2}, {"g", .tid = 11, .comm = "other", .cpu = 1}));
	shell_ok("cp " OLD " " NEW_TRACE);
	cr_assert_str_eq(changes("-c ratio -p -s dso,symbol"), changes(""));
	cr_assert_str_eq(changes("--compute delta-abs --sort sym -C app"), "f:2>2");
	cr_assert_str_eq(changes("-c other"), "g:1>1");
	cr_assert_str_eq(changes("-C 1"), "g:1>1");
	assert_contains(shell("$PREC diff -c wdiff:1,2").err, "does not compute");
	assert_contains(shell("$PREC diff -s dso").err, "compares functions");
}

Test(diff, falls_back_on_the_files_of_perf)
{
	make_trace("perf.data.old", SAMPLES({"f", 2}));
	make_trace("perf.data", SAMPLES({"f", 3}));
	cr_assert_str_eq(changes(""), "f:2>3");
	cr_assert_str_eq(changes("perf.data"), "f:2>3");
}

Test(diff, children_count_in_each_caller_once)
{
	make_trace(OLD, SAMPLES({"main|parse|parse|copy", 200}, {"main|draw|copy", 800}));
	make_trace(NEW_TRACE, SAMPLES({"main|parse|parse|copy", 900}, {"main|draw|copy", 100}));
	cr_assert_str_eq(changes(""), "copy:1000>1000");
	cr_assert_str_eq(changes("--children -S main,parse"), "parse:200>900* main:1000>1000");
	make_trace(OLD, EVENTS(EVENT("cpu-clock", .leader = -1)), SAMPLES({"copy"}));
	assert_contains(shell("$PREC diff --children").err, "needs stacks in both");
	make_trace(OLD, SAMPLES({"main|f"}),
		   EVENTS(EVENT("cpu-clock", .leader = -1, .flags = EVENT_STACKS),
			  EVENT("faults", .leader = -1)));
	make_trace(NEW_TRACE, SAMPLES({"main|f"}),
		   EVENTS(EVENT("cpu-clock", .leader = -1, .flags = EVENT_STACKS),
			  EVENT("faults", .leader = -1, .flags = EVENT_STACKS)));
	assert_contains(shell("$PREC diff --children").err, "needs stacks for 'faults'");
	shell_ok("$PREC diff --children -e cpu-clock");
}

Test(diff, matches_functions_across_rebuilds)
{
	make_trace(OLD,
		   SAMPLES({"/a/v1!work.isra.0", 5, .comm = "v1"}, {"/a/v1!work.part.3.cold", 2},
			   {"/a/v1!_ZN3app4main17h0123456789abcdefE", 6}, {"/a/v1!_Z1fi", 4},
			   {"/a/v1!_Z1fd", 1}, {"/a/v1!0x10", 3}, {"/a/v1!main.func1.2", 2}));
	make_trace(NEW_TRACE, SAMPLES({"/b/v2!work.constprop.1", 7, .comm = "v2"},
				      {"/b/v2!_ZN3app4main17hfedcba9876543210E.llvm.123", 6},
				      {"/b/v2!_Z1fi", 4}, {"/b/v2!0x20", 3},
				      {"/b/v2!main.func1.2", 2}, {"kernel!work", 1}));
	cr_assert_str_eq(changes(""), "work:0>1 f(double):1>0 work:7>7 app::main:6>6 f(int):4>4 "
				      "[unnamed]:3>3 main.func1.2:2>2");
	assert_contains(changes("--no-demangle"), "_ZN3app4mainE:6>6");
}

Test(diff, namesakes_in_other_files_stay_apart)
{
	make_trace(OLD, SAMPLES({"/a.so!init", 3}, {"/b.so.1!init", 1}));
	make_trace(NEW_TRACE, SAMPLES({"/b.so.2!init", 1}, {"/lib/a.so!init", 3}));
	cr_assert_str_eq(changes(""), "init:3>3 init:1>1");
}

Test(diff, fails_only_on_a_regression)
{
	make_regression();
	struct outcome failure = shell("$PREC diff --fail-above 39");
	cr_assert_eq(failure.status, 1);
	assert_contains(failure.err, "slower rose from 19.80% to 59.75%");
	shell_ok("$PREC diff --fail-above 40");
	cr_assert_eq(shell("$PREC diff --fail-above 99 --fail-on cost").status, 1);
	shell_ok("$PREC diff --fail-above 100 --fail-on cost");
	shell_ok("$PREC diff --fail-above 0 -S added");

	// Making one function faster raises the share of the others.
	assert_contains(shell_ok("$PREC diff " NEW_TRACE " " OLD " --fail-above 5").err,
			"but its cost did not");
	cr_assert_eq(
		shell("$PREC diff " NEW_TRACE " " OLD " --fail-above 5 --fail-on share").status, 1);
	assert_contains(shell("$PREC diff --fail-above 5 --comm typo").err,
			"no samples to compare");
}

Test(diff, a_few_heavy_samples_prove_nothing)
{
	make_trace(OLD, SAMPLES({"a", 1000}, {"b", 1000}));
	make_trace(NEW_TRACE, SAMPLES({"a", 1000}, {"b", 1000}, {"b", 1, 2000000}));
	assert_lacks(changes(""), "*");
}

static double draw(uint64_t *seed, uint32_t samples, uint32_t per_mille)
{
	double hits = 0;
	while (samples--)
		hits += random_below(seed, 1000) < per_mille;
	return hits;
}

Test(diff, a_long_wait_hides_no_change_elsewhere)
{
	const struct trace_event wall[] = {
		EVENT("wall", .leader = -1, .flags = EVENT_NANOSECONDS | EVENT_STACKS), {}};
	const char *wait = "main|nap|off-cpu!0x0";
	make_trace(OLD, .events = wall, SAMPLES({"main|work", 500}, {wait, .period = 50000000}));
	make_trace(NEW_TRACE, .events = wall,
		   SAMPLES({"main|work", 1500}, {wait, .period = 30000000}));
	cr_assert_str_eq(changes(""), "work:500>1500* [off-cpu]:1>1");
	cr_assert_str_eq(changes("-S work"), "work:500>1500*");
	cr_assert_str_eq(changes("--children -S work,nap"), "work:500>1500* nap:1>1");
	cr_assert_eq(shell("$PREC diff --fail-above 1").status, 1);
}

Test(diff, chance_alone_is_seldom_significant)
{
	uint64_t seed = 1;
	int alarms = 0, found = 0;
	for (int i = 0; i < 2000; i++) {
		uint32_t per_mille = 1U << random_below(&seed, 10);
		uint32_t few = 10 + random_below(&seed, 2000);
		struct measurement a = {draw(&seed, few, per_mille), few, 1};
		struct measurement b = {draw(&seed, 2000, per_mille), 2000, 1};
		alarms += share_differs(a, b, 1);
		found += share_differs((struct measurement){draw(&seed, 2000, 100), 2000, 1},
				       (struct measurement){draw(&seed, 2000, 200), 2000, 1}, 100);
	}
	cr_assert_leq(alarms, 20);
	cr_assert_geq(found, 1980);
	struct measurement none = {0, 1000, 1}, some = {12, 1000, 1};
	cr_assert(share_differs(none, some, 1));
	cr_assert(!share_differs(none, some, 1000));
}

#define COUNTER(name, id) EVENT(name, .leader = -1, .type = PERF_TYPE_SOFTWARE, .config = (id))

Test(diff, says_how_the_events_differ)
{
	make_trace(OLD, EVENTS(COUNTER("cpu-clock", 0), COUNTER("faults", 2)), SAMPLES({"a"}),
		   .losses.samples = 7);
	make_trace(NEW_TRACE, EVENTS(COUNTER("page-faults", 2)), SAMPLES({"a"}));
	const char *notes = shell_ok("$PREC diff").err;
	assert_contains(notes, "'cpu-clock' is only in " OLD);
	assert_contains(notes, "'faults' of " OLD " is compared with 'page-faults'");
	assert_contains(notes, OLD ": lost 7 samples");

	make_trace(NEW_TRACE, EVENTS(COUNTER("cs", 3)), SAMPLES({"a"}));
	struct outcome refusal = shell("$PREC diff");
	cr_assert_eq(refusal.status, 1);
	assert_contains(refusal.err, OLD " has 'cpu-clock' 'faults'; prec.data has 'cs'");
}

Test(diff, wrong_calls_are_explained)
{
	assert_contains(shell("$PREC diff").err, "record twice");
	cr_assert_eq(shell("$PREC diff a b c").status, 2);
	cr_assert_eq(shell("$PREC diff -i a").status, 2);
	cr_assert_eq(shell("$PREC diff --fail-above much").status, 2);
	cr_assert_eq(shell("$PREC diff --fail-on cost").status, 2);
}

#define HOSTILE "a;\"\n\033[2J\xff"

Test(diff, names_stay_text)
{
	make_trace(OLD, EVENTS(COUNTER(HOSTILE, 0)), SAMPLES({"a", 100}));
	make_trace(NEW_TRACE, EVENTS(COUNTER(HOSTILE, 0)), SAMPLES({"/" HOSTILE "!" HOSTILE, 100}));
	assert_contains(changes(""), "a;\"\n\033[2J\xef\xbf\xbd:0>100*");
	const char *text = shell("$PREC diff --fail-above 1 2>&1").out;
	assert_contains(text, "\\x1b[2J\\xff rose from");
	cr_assert(!strpbrk(text, "\033\xff"));
	assert_lacks(text, "\"\n");
}

Test(diff, two_real_runs_of_one_program_agree)
{
	shell_ok("cp $WORKLOADS/shares renamed && $PREC -q -- $WORKLOADS/shares 200 &&"
		 "$PREC -q -- ./renamed 200");
	const char *rows = changes("-S sixty,thirty,ten");
	assert_contains(rows, "sixty:");
	assert_lacks(rows, ":0>");
	shell_ok("$PREC diff -S sixty,thirty,ten --fail-above 5");
}
