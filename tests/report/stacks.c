#include "base/text.h"
#include "report/histogram.h"
#include "tests/report/made.h"
#include "tests/support/random.h"

#include <fcntl.h>
#include <sched.h>

SCRATCH_SUITE(report_stacks);

static void make_recursive(void)
{
	make_trace("prec.data",
		   SAMPLES({"main|walk|walk|walk|leaf", .count = 5}, {"main|walk", .count = 2},
			   {"main|leaf", .count = 2}, {"walk|leaf", .end = STACK_NO_RULE}));
}

Test(report_stacks, children_count_recursion_once)
{
	make_recursive();
	cr_assert_str_eq(rows_of("--children", 0, "sym", "total_percent"),
			 "main=90 walk=80 leaf=80");
	assert_rows("--children", "sym", "main=0 walk=2 leaf=8");
	assert_contains(shell_ok("$PREC report --children -s sym").out,
			"    80.00%    20.00%  [.] walk\n");
	assert_rows("", "sym", "leaf=8 walk=2");
}

Test(report_stacks, the_field_of_totals_brings_them)
{
	make_trace("prec.data", SAMPLES({"main|work", 3}, {"main"}));
	cr_assert_str_eq(rows_of("-F overhead_children,overhead,sym", 0, "sym", "total_samples"),
			 "main=4 work=3");
}

Test(report_stacks, totals_without_stacks_say_so_in_every_form)
{
	make_trace("prec.data", SAMPLES({"main|f"}, {"f", .event = 1}),
		   EVENTS(EVENT("cpu-clock", .leader = -1, .flags = EVENT_STACKS),
			  EVENT("faults", .leader = -1)));
	assert_contains(shell_ok("$PREC report --children").out, "# 'faults' has no stacks");
	assert_contains(shell_ok("$PREC report --children --json").err, "'faults' has no stacks");
	assert_contains(shell_ok("$PREC report -g -q -e faults").err, "the trace has no stacks");
	cr_assert_str_empty(shell_ok("$PREC report -q").err);
}

Test(report_stacks, folded_lines)
{
	make_recursive();
	cr_assert_str_eq(shell_ok("$PREC export --format folded | LC_ALL=C sort").out,
			 "app;[truncated];walk;leaf 1000\napp;main;leaf 2000\napp;main;walk 2000\n"
			 "app;main;walk;walk;walk;leaf 5000\n");
	cr_assert_str_eq(
		shell_ok("$PREC export --format folded --max-stack 2 | LC_ALL=C sort").out,
		"app;[truncated];walk;leaf 6000\napp;main;leaf 2000\napp;main;walk 2000\n");
}

static const char *graph(const char *arguments)
{
	return shell_ok("$PREC report -q -s sym %s", arguments).out;
}

Test(report_stacks, graphs_in_each_style)
{
	make_recursive();
	cr_assert_str_eq(graph("-g -S leaf"), "    80.00%  [.] leaf\n"
					      "            |\n"
					      "            ---leaf\n"
					      "               |\n"
					      "               |--60.00%--walk\n"
					      "               |          |\n"
					      "               |          |--50.00%--walk\n"
					      "               |          |          walk\n"
					      "               |          |          main\n"
					      "               |          |\n"
					      "               |           --10.00%--[truncated]\n"
					      "               |\n"
					      "                --20.00%--main\n\n\n");
	assert_contains(graph("-g fractal,0.5,callee"), "|--75.00%--walk\n");
	assert_lacks(graph("--call-graph=graph,15"), "[truncated]");
	assert_lacks(graph("-g none"), "main");
	assert_contains(graph("-g flat -S walk"),
			"20.00%\n                walk\n                main\n");
	cr_assert_str_eq(graph("-g folded,0,2,caller,count -S leaf"),
			 "    80.00%  [.] leaf\n5 main;walk;walk;walk;leaf\n2 main;leaf\n\n");
	assert_contains(graph("--children -g folded,period -S walk"),
			"5000 walk;walk;walk;leaf\n2000 walk\n1000 walk;leaf\n");
	json_object *calls =
		json_at(shell_json("$PREC report --json -G"), "/events/0/rows/0/calls");
	cr_assert_str_eq(json_text(calls, "/1/sym"), "walk");
	cr_assert(json_number(calls, "/1/depth") == 1 && json_number(calls, "/1/percent") == 50);
}

Test(report_stacks, the_deepest_stack_needs_no_recursion)
{
	AUTO_BUFFER stack = {};
	for (int i = 0; i < MAX_STACK_FRAMES; i++)
		buffer_printf(&stack, "%sf%d", i ? "|" : "", i % 3);
	make_trace("prec.data", SAMPLES({buffer_string(&stack)}));
	const char *out =
		shell_ok("ulimit -s 256; $PREC export --format folded | tr -cd ';' | wc -c; "
			 "$PREC report -q -g | grep -c f[012]")
			.out;
	cr_assert_str_eq(out, "4096\n4097\n");
}

#define RANDOM_STACKS 400
#define DEEPEST 9

// Functions are single letters, so a stack is a word, outermost first.
static struct {
	char word[DEEPEST + 1], frames[2 * DEEPEST];
} stacks[RANDOM_STACKS];
static struct made_sample samples[RANDOM_STACKS + 1];

static struct profile *load_random(uint64_t seed, unsigned needs)
{
	for (size_t i = 0; i < RANDOM_STACKS; i++) {
		size_t depth = 1 + random_below(&seed, DEEPEST);
		for (size_t j = 0; j < depth; j++) {
			stacks[i].word[j] = stacks[i].frames[2 * j] =
				(char)('a' + random_below(&seed, 4));
			stacks[i].frames[2 * j + 1] = j + 1 < depth ? '|' : '\0';
		}
		samples[i] = (struct made_sample){
			stacks[i].frames, .period = 1 + random_below(&seed, 999),
			.pid = 1 + random_below(&seed, 3), .ms = random_below(&seed, 500)};
	}
	make_trace("prec.data", .samples = samples);
	AUTO_CLOSE int fd = open("prec.data", O_RDONLY);
	struct profile *profile;
	cr_assert(!failed(profile_load(&(struct profile_input){.fd = fd, .name = "prec.data"}, 1,
				       &(struct profile_options){.needs = needs}, &profile)));
	return profile;
}

// The period of a row's samples whose graph starts with `path`, counted the slow way.
static uint64_t period_along(const char *path, uint32_t pid, char function, bool children,
			     enum call_order order)
{
	uint64_t period = 0;
	for (size_t i = 0; i < RANDOM_STACKS; i++) {
		const char *word = stacks[i].word;
		const char *at = children ? strchr(word, function) : word + strlen(word) - 1;
		if (samples[i].pid != pid || !at || *at != function)
			continue;
		char shown[DEEPEST + 1] = {};
		for (size_t j = 0; order == ORDER_CALLEE && j <= (size_t)(at - word); j++)
			shown[j] = *(at - j);
		if (starts_with(order == ORDER_CALLEE ? shown : children ? at : word, path))
			period += samples[i].period;
	}
	return period;
}

static void check_row(struct histogram *histogram, const struct row *row, enum call_order order)
{
	const struct profile *profile = grouping_profile(histogram->grouping);
	uint32_t pid = (uint32_t)grouping_cell(histogram->grouping, row->key, SORT_PID).number;
	char function = *grouping_cell(histogram->grouping, row->key, SORT_SYM).text;
	bool children = histogram->options.children;
	cr_assert_eq(row->total.period, period_along("", pid, function, children, order));

	AUTO(unfolder) *unfolder = unfolder_new(histogram);
	struct call_lines lines = *unfold_calls(unfolder, row, (struct call_query){.order = order});
	char path[DEEPEST + 1];
	uint64_t ended = 0, wrong = 0;
	vec_for(line, &lines) {
		path[line->depth] = *profile->places.items[line->place].name;
		path[line->depth + 1] = '\0';
		wrong += line->weight.period != period_along(path, pid, function, children, order);
		ended += line->ended.period;
	}
	cr_assert(!wrong && ended == row->total.period);
}

Test(report_stacks, random_graphs_agree_with_counting)
{
	AUTO(profile) *profile = load_random(1, NEED_STACKS);
	AUTO(grouping) *grouping = grouping_new(
		profile, &(struct sort_order){{SORT_PID, SORT_SYM}, .count = 2}, false);
	for (int children = 0; children < 2; children++) {
		AUTO(histogram) *histogram = histogram_new(
			grouping, 0, &(struct histogram_options){children, .calls = true});
		cr_assert_eq(histogram->rows.len, 12);
		vec_for(row, &histogram->rows) {
			check_row(histogram, row, ORDER_CALLEE);
			check_row(histogram, row, ORDER_CALLER);
		}
	}
}

Test(report_stacks, single_samples_come_in_time_order_with_their_stacks)
{
	AUTO(profile) *profile = load_random(2, NEED_STACKS | NEED_SAMPLES);
	cr_assert_eq(profile->samples.len, RANDOM_STACKS);
	const struct profile_sample *sample = profile->samples.items;
	for (uint32_t ms = 0; ms < 500; ms++) {
		for (size_t i = 0; i < RANDOM_STACKS; i++) {
			if (samples[i].ms != ms)
				continue;
			cr_assert_eq(sample->time_ns, MADE_START_S * NS_PER_S + ms * NS_PER_MS);
			cr_assert_eq(sample->period, samples[i].period);
			const struct tally *tally = sample_tally(profile, sample++);
			char letters[DEEPEST + 1] = {}, *word = letters + DEEPEST;
			*--word = *frame_name(profile, tally->frame);
			for (uint32_t node = tally->callers; node >= STACK_ENDS && word > letters;
			     node = profile->nodes.items[node].parent)
				*--word = *frame_name(profile, profile->nodes.items[node].frame);
			cr_assert_str_eq(word, stacks[i].word);
		}
	}
}

// Large enough for every helper thread. With one CPU there are none.
Test(report_stacks, threads_change_no_result)
{
	enum {
		COUNT = 80000
	};
	AUTO_FREE struct made_sample *made = mem_alloc(COUNT + 1, sizeof(*made));
	CLEANUP(string_pool_free) struct string_pool texts = {};
	unsigned seed = 1;
	for (uint32_t i = 0; i < COUNT; i++) {
		int bits = rand_r(&seed);
		AUTO_FREE char *stack =
			str_printf("main|a%d|b%d|c%d|d%d", bits % 40, bits / 40 % 40,
				   bits / 1600 % 40, bits / 64000 % 40);
		// Runs that overlap in time, and a gap in the middle of the timeline.
		uint32_t ms = i / 4000 * 100 + i % 2000 / 10 + (i < COUNT / 2 ? 0 : 1000);
		made[i] = (struct made_sample){string_pool_keep(&texts, stack),
					       .tid = 10 + i / 7 % 3, .ms = ms};
	}
	make_trace("prec.data", .samples = made);
	static const char *const views[] = {"flame -o -", "script", "report --children -g"};
	for (size_t i = 0; i < ARRAY_LEN(views); i++)
		shell_ok("$PREC %s > many && taskset -c %d $PREC %s > one && cmp many one",
			 views[i], sched_getcpu(), views[i]);
	shell_ok("$PREC script -F time > times && sort -c -n times && test $(wc -l < times) = %d",
		 COUNT);
}
