// Public recordings from many machines and versions of perf, against perf's own totals.
#include "tests/support/json.h"
#include "tests/support/random.h"
#include "tests/support/shell.h"

#include <sys/stat.h>

SCRATCH_SUITE(perfdata_corpus);

static void assert_rows(json_object *report, int event, const char *key, json_object *expected,
			const char *file)
{
	json_object_object_foreach(json_at(expected, "/%s", key), name, samples)
		cr_assert_eq(report_sum(report, event, key, name, "samples"),
			     json_object_get_double(samples), "%s: %s %s", file, key, name);
}

static void assert_agrees(json_object *report, json_object *expected, const char *file)
{
	cr_assert(json_flag(report, "/complete"), "%s", file);
	cr_assert_eq(json_number(report, "/lost"), json_number(expected, "/lost"), "%s", file);
	cr_assert_eq(json_length(report, "/events"), json_length(expected, "/events"), "%s", file);
	for (int i = 0; i < (int)json_length(expected, "/events"); i++) {
		json_object *ours = json_at(report, "/events/%d", i);
		json_object *theirs = json_at(expected, "/events/%d", i);
		static const char *const fields[] = {"name", "samples", "period"};
		for (size_t field = 0; field < ARRAY_LEN(fields); field++)
			cr_assert_str_eq(json_text(ours, "/%s", fields[field]),
					 json_text(theirs, "/%s", fields[field]), "%s: %s", file,
					 fields[field]);
		assert_rows(report, i, "comm", theirs, file);
		assert_rows(report, i, "dso", theirs, file);
	}
}

// `command` finds the file in $FILE.
static void check_all(const char *command)
{
	json_object *expected = shell_json("cat %s", need_shared("perfdata/expected.json"));
	cr_assert_geq(json_object_object_length(expected), 30);
	json_object_object_foreach(expected, file, totals) assert_agrees(
		shell_json("FILE=$SHARED/perfdata/%s; %s", file, command), totals, file);
}

Test(perfdata_corpus, files_agree_with_perf)
{
	check_all("$PREC report --json --sort comm,dso -i $FILE");
}

Test(perfdata_corpus, files_agree_through_a_pipe_and_a_conversion)
{
	check_all(
		"cat $FILE | $PREC convert -i - -o trace && $PREC report --json --sort comm,dso -i trace");
}

Test(perfdata_corpus, files_agree_after_an_export)
{
	check_all(
		"$PREC export --format perf -i $FILE -o again && $PREC report --json --sort comm,dso -i again");
}

Test(perfdata_corpus, newer_files_have_their_counts)
{
	static const struct {
		const char *name;
		int samples;
	} files[] = {{"sleep", 7},
		     {"sleep.compressed", 8},
		     {"sleep.compressed.pipe", 8},
		     {"sleep.compressed2", 7},
		     {"sleep.compressed2.pipe", 7},
		     {"fibo.compressed2.pipe", 547}};
	for (size_t i = 0; i < ARRAY_LEN(files); i++) {
		json_object *report = shell_json("$PREC report --json -i %s/%s.data",
						 need_shared("perfdata/newer"), files[i].name);
		cr_assert_eq(json_number(report, "/events/0/samples"), files[i].samples);
		cr_assert(json_flag(report, "/complete"), "%s", files[i].name);
	}
}

Test(perfdata_corpus, branches_fall_where_perf_puts_them)
{
	need_program("perf");
	static const char *const files[] = {"lbr", "branch-raw-event", "lbr-taken-branches"};
	for (size_t i = 0; i < ARRAY_LEN(files); i++) {
		shell_ok("cp %s/%s.data data", need_shared("perfdata"), files[i]);
		json_object *report = shell_json(
			"$PREC report --json -i data --sort dso_from,sym_from,dso_to,sym_to");
		const char *from_kernel =
			shell_ok(
				"perf report -f -i data --stdio -q -n -b --sort dso_from --kallsyms /dev/null |"
				"awk '$3 == \"[kernel.kallsyms]\" { print $2 }'")
				.out;
		cr_assert_gt(strtod(from_kernel, NULL), 0, "%s", files[i]);
		cr_assert_eq(report_sum(report, 0, "dso_from", "[kernel.kallsyms]", "samples"),
			     strtod(from_kernel, NULL), "%s", files[i]);
	}
}

Test(perfdata_corpus, call_stacks_of_the_hardware_are_stacks)
{
	const char *deepest = shell_ok("$PREC export --format folded -i %s |"
				       "awk -F';' 'NF > most { most = NF } END { print most }'",
				       need_shared("perfdata/lbr-callgraph.data"))
				      .out;
	cr_assert_geq(strtod(deepest, NULL), 5);
}

Test(perfdata_corpus, tracepoints_have_their_fields_and_aux_data_a_note)
{
	const char *folder = need_shared("perfdata");
	assert_contains(
		shell_ok(
			"$PREC report --stdio --sort trace -e sched:sched_switch -i %s/zstd-sched-switch.data",
			folder)
			.out,
		"prev_comm=parallel_static");
	assert_contains(shell_ok("$PREC report --json -i %s/auxtrace.data", folder).err,
			"AUX data");
}

Test(perfdata_corpus, a_file_is_read_as_far_as_it_goes)
{
	static const char *const files[] = {"perfdata/fork-exit.data", "perfdata/zstd-fork.data",
					    "perfdata/auxtrace.data"};
	uint64_t seed = 7;
	for (size_t i = 0; i < ARRAY_LEN(files); i++) {
		const char *path = need_shared(files[i]);
		struct stat status;
		cr_assert(!stat(path, &status));
		uint64_t size = (uint64_t)status.st_size;
		double before = 0;
		for (uint64_t cut = 2048; cut < size; cut += 1 + random_below(&seed, size / 8)) {
			json_object *report = shell_json(
				"head -c %lu %s >cut && $PREC report --json --sort comm -i cut",
				cut, path);
			double samples = 0;
			for (size_t at = 0; at < json_length(report, "/events"); at++)
				samples += json_number(report, "/events/%zu/samples", at);
			cr_assert(!json_flag(report, "/complete"), "%s cut at %lu", path, cut);
			cr_assert_geq(samples, before);
			before = samples;
		}
		cr_assert_gt(before, 0, "%s", path);
	}
}
