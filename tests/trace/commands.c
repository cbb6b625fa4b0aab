// Traces that the real prec records and reads, wrapped, unfinished, cut and damaged.
#include "base/file.h"
#include "tests/support/json.h"
#include "tests/support/random.h"
#include "tests/support/shell.h"
#include "tests/trace/model.h"

#include <fcntl.h>

SCRATCH_SUITE(trace_commands);

#define RECORD_MAZE "$PREC -q -g -e cpu-clock:u -F 10000"

static double samples_in(json_object *report)
{
	return json_number(report, "/events/0/samples");
}

// Every whole stack through the maze must be one that it can have, and most must be whole.
static void assert_maze_stacks(const char *trace)
{
	const char *counts =
		shell_ok(
			"set -o pipefail; $PREC export --format folded -i %s | awk -F '[; ]' '"
			"$2 != \"[truncated]\" && $(NF - 1) == \"bottom\" {"
			"  right = $1 == \"maze\" && $(NF - 102) == \"main\";"
			"  for (i = 0; i < 100; i++)"
			"    right = right && index($(NF - 101 + i), i %% 2 ? \"right_\" : \"left_\") == 1;"
			"  good += right; bad += !right"
			"} END { print good + 0, bad + 0 }'",
			trace)
			.out;
	char *rest;
	cr_assert_gt(strtol(counts, &rest, 10), 100);
	cr_assert_str_eq(rest, " 0\n");
}

static struct reading reading_of_path(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	struct reading reading = reading_of(fd);
	cr_assert_null(reading.error, "%s: %s", path, reading.error->message);
	return reading;
}

static bool has_lost(const struct reading *reading, uint64_t time_ns)
{
	return reading->state.wrapped && reading->state.first_ns > time_ns;
}

Test(trace_commands, a_ring_is_read_while_it_wraps_and_keeps_names_and_stacks)
{
	need_program("zstd");
	shell_ok("cp $WORKLOADS/maze .; (" RECORD_MAZE
		 " --ring 1M -o ring -- sh -c 'echo $$ > pid; exec ./maze 200000';"
		 " touch done) & until [ -s pid -o -e done ]; do sleep 0.01; done");
	// Until even what was new at the first wrap has been overwritten.
	for (uint64_t wrapped_ns = UINT64_MAX;; usleep(400000)) {
		AUTO_READING reading = reading_of_path("ring");
		cr_assert(!reading.finished && !reading.state.damaged_segments);
		cr_assert_eq(reading.state.file_size, 1 << 20);
		if (has_lost(&reading, wrapped_ns))
			break;
		if (has_lost(&reading, 0))
			wrapped_ns = MIN(wrapped_ns, reading.state.last_ns);
	}
	json_object *live = shell_json("$PREC report --json -i ring");
	cr_assert(!json_flag(live, "/complete") && symbol_percent(live, "bottom") > 50);

	shell_ok("kill $(cat pid); until [ -e done ]; do sleep 0.01; done; rm maze; zstd -t ring");
	json_object *report = shell_json("$PREC report --json -i ring");
	cr_assert(json_flag(report, "/complete"));
	cr_assert_eq(samples_in(shell_json("cat ring | $PREC report --json -i -")),
		     samples_in(report));
	assert_maze_stacks("ring");
}

Test(trace_commands, a_cut_or_damaged_file_gives_the_blocks_before)
{
	need_program("zstd");
	shell_ok(RECORD_MAZE " -o whole $WORKLOADS/maze 1200 && zstd -t whole");
	json_object *whole = shell_json("$PREC report --json -i whole");
	cr_assert(json_flag(whole, "/complete"));

	json_object *no_ending = shell_json("head -c -1 whole > cut; $PREC report --json -i cut");
	cr_assert(!json_flag(no_ending, "/complete"));
	cr_assert_eq(samples_in(no_ending), samples_in(whole));

	const char *late = "$(($(stat -c %s whole) * 9 / 10))";
	json_object *cut = shell_json("head -c %s whole > cut; $PREC report --json -i cut", late);
	cr_assert(!json_flag(cut, "/complete") && samples_in(cut) < samples_in(whole));
	assert_contains(shell_ok("$PREC report -i cut 2>&1").out, "incomplete");

	json_object *damaged = shell_json(
		"cp whole damaged; printf damage | dd of=damaged bs=1 seek=%s conv=notrunc;"
		"$PREC report --json -i damaged",
		late);
	cr_assert(!json_flag(damaged, "/complete"));
	cr_assert(samples_in(damaged) >= samples_in(cut) &&
		  samples_in(damaged) < samples_in(whole));
	assert_contains(shell_ok("$PREC report -i damaged 2>&1").out, "skipped");
	assert_maze_stacks("damaged");
}

Test(trace_commands, every_reading_command_selects_by_time)
{
	shell_ok(
		"$PREC -q -g -e cpu-clock -- bash -c '$WORKLOADS/maze 100; sleep 0.2; start=$(date +%%s%%N);"
		" $WORKLOADS/shares 500; echo $((($(date +%%s%%N) - start) / 1000000)) > ms'");
	const char *views[] = {"report --stdio",
			       "script",
			       "flame -o -",
			       "annotate",
			       "diff prec.data prec.data",
			       "export --format folded"};
	for (size_t i = 0; i < ARRAY_LEN(views); i++) {
		const char *late = shell_ok("$PREC %s --last $(cat ms)ms", views[i]).out;
		const char *early = shell_ok("$PREC %s --time 0s,150ms", views[i]).out;
		cr_assert(strstr(late, "sixty") && !strstr(late, "left_"), "%s", views[i]);
		cr_assert(!strstr(early, "sixty"), "%s", views[i]);
	}
}

Test(trace_commands, a_trace_streams_through_a_pipe)
{
	json_object *report =
		shell_json("set -o pipefail; $PREC -e cpu-clock -o - $WORKLOADS/shares 300 |"
			   " $PREC report --json -i -");
	cr_assert(json_flag(report, "/complete"));
	assert_near(symbol_percent(report, "sixty"), 60, 15);
}

#define KILLS 100
#define KILLS_AT_ONCE 20

// How much earlier than the kill the trace ends.
static int64_t missing_ns(int run)
{
	const char *path = until_test_end(str_printf("trace%d", run));
	AUTO_READING reading = reading_of_path(path);
	cr_assert(!reading.finished && !reading.state.damaged_segments, "%s", path);
	if (reading.samples.len && run % 10 < 2)
		cr_assert_eq(samples_in(shell_json("$PREC report --json -i %s", path)),
			     (double)reading.samples.len);

	AUTO_CLOSE int fd = open(path, O_RDONLY);
	AUTO(trace_reader) *reader = NULL;
	cr_assert_null(trace_reader_open(fd, path, &reader));
	const struct trace_info *info = trace_reader_info(reader);
	uint64_t end_real_ns = info->start_real_ns + reading.state.last_ns - info->start_ns;
	return file_number(0, "killed%d", run) - (int64_t)end_real_ns;
}

Test(trace_commands, kill_9_at_any_moment_leaves_a_trace)
{
	long target = strtol(shell_ok("$WORKLOADS/maze 200000 & echo $!").out, NULL, 10);
	uint64_t random = 1;
	for (int first = 0; first < KILLS; first += KILLS_AT_ONCE) {
		AUTO_BUFFER script = {};
		for (int run = first; run < first + KILLS_AT_ONCE; run++)
			buffer_printf(&script, "try %d %.3f %s & ", run,
				      random_below(&random, 2000) / 1e3,
				      run % 2 ? "--ring=1M" : "");
		shell_ok("try() { $PREC -q -e cpu-clock:u -F 200 -m 4 -p %ld -o trace$1 $3 &"
			 "  until [ -s trace$1 ] || ! kill -0 $!; do sleep 0.02; done;"
			 "  sleep $2; date +%%s%%N > killed$1; kill -9 $!; wait; }; %s wait",
			 target, buffer_string(&script));
	}
	// A busy machine may hold up a few. Half of the runs last over a second.
	int late = 0;
	for (int run = 0; run < KILLS; run++)
		late += missing_ns(run) > (int64_t)NS_PER_S;
	cr_assert_leq(late, KILLS / 10);
}
