#include "tests/report/made.h"

SCRATCH_SUITE(report_rows);

static void make_mixed(void)
{
	make_trace("prec.data",
		   SAMPLES({"main|work", .count = 6, .cpu = 1},
			   {"main|/lib/libz.so!inflate", .period = 3000, .comm = "zip", .tid = 11},
			   {"kernel!schedule", .comm = "other", .pid = 20, .cpu = 3}));
}

Test(report_rows, table_is_laid_out_as_perf_does)
{
	make_mixed();
	cr_assert_str_eq(shell_ok("$PREC report --stdio -n").out,
			 "# Total Lost Samples: 0\n"
			 "#\n"
			 "# Samples: 8  of event 'cpu-clock'\n"
			 "# Event count (approx.): 10000\n"
			 "#\n"
			 "# Overhead       Samples  Command  Shared Object      Symbol\n"
			 "# ........  ............  .......  .................  ............\n"
			 "#\n"
			 "    60.00%             6  app      app                [.] work\n"
			 "    30.00%             1  zip      libz.so            [.] inflate\n"
			 "    10.00%             1  other    [kernel.kallsyms]  [k] schedule\n\n");
	cr_assert_str_eq(
		shell_ok("$PREC report -q -t , -s pid,cpu --show-total-period --percent-limit 20")
			.out,
		"60.00%,6000,10:app,001\n30.00%,3000,10:app,000\n\n");
}

Test(report_rows, json_has_the_documented_shape)
{
	make_trace("prec.data", SAMPLES({"work", .count = 9}),
		   EVENTS(EVENT("a", .leader = -1), EVENT("b", .leader = -1)));
	json_object *expected = json_tokener_parse(
		"{'complete':true,'lost':0,'truncated':0,'events':["
		"{'name':'a','requested':'a','samples':9,'period':9000,'rows':["
		"{'comm':'app','dso':'app','sym':'work','samples':9,'period':9000,'percent':100.0}]},"
		"{'name':'b','requested':'b','samples':0,'period':0,'rows':[]}]}");
	cr_assert(json_object_equal(shell_json("$PREC report --json"), expected));
	json_object_put(expected);
	cr_assert_eq(json_length(shell_json("$PREC report --json --skip-empty"), "/events"), 1);
}

Test(report_rows, each_key_groups_by_its_value)
{
	make_mixed();
	assert_rows("-s comm", "comm", "app=6 zip=1 other=1");
	assert_rows("-s pid", "pid", "10=7 20=1");
	assert_rows("-s tid", "tid", "10=6 11=1 20=1");
	assert_rows("-s cpu", "cpu", "1=6 0=1 3=1");
	assert_rows("-s dso", "dso", "app=6 libz.so=1 [kernel.kallsyms]=1");
	assert_rows("--sort 'overhead, symbol' --no-children", "sym",
		    "work=6 inflate=1 schedule=1");
	assert_rows("-s +cpu", "dso", "app=6 libz.so=1 [kernel.kallsyms]=1");
	json_object *report = shell_json("$PREC report --json -s pid,tid,cpu");
	cr_assert(json_object_is_type(json_at(report, "/events/0/rows/0/pid"), json_type_int));
	cr_assert(json_object_is_type(json_at(report, "/events/0/rows/0/cpu"), json_type_int));
}

Test(report_rows, a_task_goes_by_its_latest_name)
{
	make_trace("prec.data",
		   SAMPLES({"work", .comm = "old"}, {"work", .comm = "between", .ms = 1},
			   {"work", .comm = "old", .ms = 2}));
	assert_contains(shell_ok("$PREC report -q -t , -s pid,tid").out, "10:old,10:old");
}

Test(report_rows, merged_tasks_that_share_only_an_id_stay_apart)
{
	make_trace("a.data",
		   SAMPLES({"work", 2, .comm = "web"}, {"work", 4, .comm = "io", .tid = 11}));
	make_trace("b.data",
		   SAMPLES({"work", 3, .comm = "db", .ms = 1}, {"work", .comm = "gc", .tid = 11}));
	cr_assert_str_eq(shell_ok("$PREC report -q -t , -s pid -i a.data -i b.data").out,
			 "60.00%,10:web\n40.00%,10:db\n\n");
	cr_assert_str_eq(shell_ok("$PREC report -q -t , -s tid -i a.data -i b.data").out,
			 "40.00%,11:io\n30.00%,10:db\n20.00%,10:web\n10.00%,11:gc\n\n");
	cr_assert_str_eq(shell_ok("$PREC report -q -t , -s pid -i a.data -i a.data").out,
			 "100.00%,10:web\n\n");
}

Test(report_rows, rows_rank_by_period_unless_samples_come_first)
{
	make_trace("prec.data", SAMPLES({"often", .count = 3}, {"heavy", .period = 5000}));
	assert_rows("", "sym", "heavy=1 often=3");
	assert_rows("-s sample,sym", "sym", "often=3 heavy=1");
}

Test(report_rows, wrong_calls_name_a_way_out)
{
	static const char *const cases[][2] = {
		{"report --sort symbl", "did you mean 'sym"},
		{"report --sort zzz", "comm, pid"},
		{"report -g calee", "did you mean 'callee'"},
		{"report --percent-limit 200", "0 to 100"},
		{"report --pid x", "not a whole number"},
		{"report --focus '('", "regular expression"},
		{"report --time 5s,2s", "ends before"},
		{"report --time soon", "2s,5s"},
		{"report --time 1s, --last 1s", "only one"},
		{"report old.data", "-i"},
		{"export", "--format"},
		{"export --format foldd", "did you mean 'folded'"},
	};
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct outcome outcome = shell("$PREC %s", cases[i][0]);
		cr_assert_eq(outcome.status, 2, "%s", cases[i][0]);
		assert_contains(outcome.err, cases[i][1]);
	}
}

Test(report_rows, frames_without_names_are_never_guessed)
{
	make_trace("prec.data", SAMPLES({"0x1f", .count = 4}, {"unknown!0x0", .count = 3},
					{"off-cpu!0x0", .count = 2}, {"jit!0x80"}));
	assert_rows("", "sym", "app+0x1f=4 [unknown]=3 [off-cpu]=2 [JIT] tid 10+0x80=1");
	assert_rows("-U", "sym", "");
}

Test(report_rows, late_names_reach_earlier_jit_samples)
{
	make_trace("prec.data", SAMPLES({"jit!0x80", .count = 2}, {"0x80"}),
		   .late_name = "compiled");
	assert_rows("", "sym", "compiled=2 app+0x80=1");
}

Test(report_rows, only_overloads_get_parameters)
{
	make_trace("prec.data", SAMPLES({"_Z1fi", .count = 9}, {"_Z1fd", .count = 8},
					{"_Z1gi", .count = 7}, {"/lib/b.so!_Z1gd", .count = 6},
					{"_ZN1AC1Ev", .count = 2}, {"_ZN1AC2Ev"}));
	assert_rows("", "sym", "f(int)=9 f(double)=8 g=7 g=6 A::A=3");
	assert_rows("-S f", "sym", "f(int)=9 f(double)=8");
	assert_rows("-S 'f(double),_Z1gi'", "sym", "f(double)=8 g=7");
	assert_rows("-S _Z1fi --no-demangle", "sym", "_Z1fi=9");
}

Test(report_rows, traces_merge_by_function_and_event_name)
{
	make_trace("a", EVENTS(EVENT("x", .leader = -1), EVENT("y", .leader = -1)),
		   SAMPLES({"/one/app!f", .count = 2}, {"/one/app!g", .event = 1}),
		   .losses.samples = 1);
	make_trace("b", EVENTS(EVENT("z", .leader = -1), EVENT("x", .leader = -1)),
		   SAMPLES({"/two/app!h"}, {"/two/app!f", .count = 3, .event = 1, .pid = 7}),
		   .losses.samples = 2, .unfinished = true);
	assert_rows("-i a -i - < <(cat b)", "sym", "f=5");
	cr_assert_str_eq(rows_of("-i a -i b", 1, "sym", "samples"), "g=1");
	cr_assert_str_eq(rows_of("-i a -i b", 2, "sym", "samples"), "h=1");
	json_object *report = shell_json("$PREC report --json -i a -i b");
	cr_assert(!json_flag(report, "/complete") && json_number(report, "/lost") == 3);
	assert_contains(shell_ok("$PREC report -i a -i b").out, "# b: lost 2 samples");
}

Test(report_rows, followers_and_metrics_are_columns)
{
	make_trace("prec.data",
		   EVENTS(EVENT("cycles", .leader = 0),
			  EVENT("instructions", .flags = EVENT_FOLLOWER)),
		   SAMPLES({"f", .count = 3}, {"f", .event = 1, .period = 1500}, {"g"},
			   {"g", .event = 1, .period = 4500}),
		   .metric = &(struct trace_metric){"ipc", "e1 e0 /"});
	const char *text = shell_ok("$PREC report -s sym").out;
	assert_contains(text, "# Metric ipc: 1.50\n");
	assert_contains(text, "#   cycles  instructions   ipc  Symbol\n");
	assert_contains(text, "    75.00%        25.00%  0.50  [.] f\n"
			      "    25.00%        75.00%  4.50  [.] g\n");
	assert_lacks(text, "of event 'instructions'");
	assert_contains(shell_ok("$PREC report --no-group").out, "of event 'instructions'");
	cr_assert_str_eq(rows_of("--event cycles", 0, "sym", "metrics/ipc"), "f=0.5 g=4.5");
	cr_assert_str_eq(rows_of("-M 'more=instructions - cycles'", 1, "sym", "metrics/more"),
			 "g=3500 f=-1500");
	assert_contains(shell_ok("$PREC report --json -M 'bad=cycles / 0'").out, "\"bad\":null");
	assert_contains(shell("$PREC report -M 'x=cycles / page-faults'").err, "its events are");
}

Test(report_rows, nr_limits_the_samples_and_says_so)
{
	make_trace("prec.data", EVENTS(EVENT("e", .leader = -1, .most_shown = 3)),
		   SAMPLES({"early", .count = 2}, {"late", .count = 5, .ms = 1}));
	assert_rows("", "sym", "early=2 late=1");
	assert_contains(shell_ok("$PREC report").out, "nr=3 leaves out 4 later samples");
}

Test(report_rows, tracepoint_text_and_branches_are_keys)
{
	make_trace("prec.data",
		   EVENTS(EVENT("e", .leader = -1, .flags = EVENT_TEXT | EVENT_BRANCHES)),
		   SAMPLES({"f", .count = 2, .text = "fd=1", .branches = "a|b|a|/lib/c.so!c|a|b"},
			   {"f", .text = "fd=2"}));
	assert_rows("-s trace", "trace", "fd=1=2 fd=2=1");
	assert_rows("-s symbol_from,symbol_to", "sym_to", "b=4 c=2");
	assert_rows("-s sym_from", "sym_from", "a=6");
	assert_rows("-b", "dso_to", "app=4 c.so=2");
	make_mixed();
	assert_contains(shell("$PREC report -b").err, "no branches");
	assert_contains(shell("$PREC report -s trace").err, "no tracepoint fields");
}
