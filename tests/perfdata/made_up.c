// Files put together here, for what no recording on this machine gives.
#include "base/buffer.h"
#include "mmap/perfdata/format.h"
#include "tests/support/json.h"
#include "tests/support/shell.h"

#include <stdio.h>

SCRATCH_SUITE(perfdata_made_up);

#define USUAL_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define TASK (UINT64_C(7) << 32 | 7)
#define KERNEL UINT64_C(0xffffffff81000000)

static FILE *file;

static void put(uint32_t type, uint16_t misc, const void *body, size_t size)
{
	fwrite(&(struct perf_event_header){type, misc, (uint16_t)(size + 8)}, 8, 1, file);
	fwrite(body, 1, size, file);
}

#define PUT(type, misc, ...) \
	put(type, misc, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

// In pipe mode, with an attribute larger than any so far.
static void start(struct perf_event_attr attr)
{
	uint64_t words[33] = {[32] = 1};
	attr.size = 256;
	attr.sample_id_all = 1;
	attr.sample_period = 10;
	memcpy(words, &attr, sizeof(attr));
	file = fopen("data", "we");
	fwrite(&(struct perf_header){PERF_MAGIC, .size = PERF_PIPE_HEADER_SIZE}, 16, 1, file);
	put(TOOL_ATTR, 0, words, sizeof(words));
}

static void start_usual(void)
{
	start((struct perf_event_attr){.sample_type = USUAL_FIELDS});
}

static void put_map(uint16_t mode, uint64_t address, const char *path, uint64_t time)
{
	uint64_t words[14] = {
		TASK, address, 1 << 24, address == KERNEL ? KERNEL : 0, [12] = TASK, time};
	memcpy(&words[4], path, strlen(path) + 1);
	put(PERF_RECORD_MMAP, mode, words, sizeof(words));
}

static void put_sample(uint64_t address, uint64_t time)
{
	PUT(PERF_RECORD_SAMPLE, address >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
	    address, TASK, time);
}

static void end_round(void)
{
	put(TOOL_FINISHED_ROUND, 0, "", 0);
}

static json_object *report(const char *options)
{
	cr_assert(!fclose(file));
	json_object *from_file = shell_json("$PREC report --json %s -i data", options);
	cr_assert(json_object_equal(from_file,
				    shell_json("cat data | $PREC report --json %s -i -", options)));
	return from_file;
}

#define samples_in(report, dso) report_sum(report, 0, "dso", dso, "samples")

Test(perfdata_made_up, a_mapping_may_come_a_round_after_its_samples)
{
	start_usual();
	put_map(PERF_RECORD_MISC_USER, 0x1000, "/none/old", 0);
	for (uint64_t round = 0; round < 50; round++) {
		put_sample(0x1100, 1000 * round + 100);
		put_sample(0x1100, 1000 * round + 300);
		put_sample(0x1100, 1000 * round + 310);
		end_round();
		put_map(PERF_RECORD_MISC_USER, 0x1000, "/none/old", 1000 * round + 400);
		put_map(PERF_RECORD_MISC_USER, 0x1000, "/none/new", 1000 * round + 200);
	}
	json_object *result = report("");
	cr_assert_eq(samples_in(result, "old"), 50);
	cr_assert_eq(samples_in(result, "new"), 100);
}

// More than the reader keeps of a file.
Test(perfdata_made_up, without_rounds_a_mapping_may_come_last)
{
	start_usual();
	for (uint64_t i = 0; i < 600000; i++)
		put_sample(0x1000 + i % 64, 100 + i);
	put_map(PERF_RECORD_MISC_USER, 0x1000, "/none/late", 50);
	cr_assert_eq(samples_in(report(""), "late"), 600000);
}

Test(perfdata_made_up, tasks_that_have_gone_are_forgotten_and_the_others_are_not)
{
	start_usual();
	put_map(PERF_RECORD_MISC_USER, 0x1000, "/none/parent", 0);
	for (uint64_t pid = 100; pid < 10100; pid++) {
		uint64_t time = pid * 10000000, task = pid << 32 | pid,
			 kin = UINT64_C(7) << 32 | pid;
		PUT(PERF_RECORD_FORK, 0, kin, kin, time, task, time);
		PUT(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 0x1100, task, time + 1);
		PUT(PERF_RECORD_EXIT, 0, kin, kin, time + 2, task, time + 2);
		end_round();
	}
	cr_assert_eq(samples_in(report("--sort dso"), "parent"), 10000);
}

Test(perfdata_made_up, every_field_of_a_sample_is_passed)
{
	start((struct perf_event_attr){
		.sample_type = (PERF_SAMPLE_WEIGHT_STRUCT - 1),
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID | PERF_FORMAT_LOST,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_HW_INDEX,
		.sample_regs_user = 3,
		.sample_regs_intr = 1,
	});
	PUT(PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, TASK, 0x1000, 0x1000, 0, '/' | 'x' << 8, TASK,
	    0, 1, 1, 0, 1);
	for (uint64_t value = 500; value <= 1000; value += 500) {
		// clang-format off
		PUT(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 1, 0x1010, TASK, value, 0xadd, 1, 1, 3, 99,
		    value, 5, 1, 0,			// The counter.
		    2, (uint64_t)PERF_CONTEXT_USER, 0x1010,
		    12, 0,				// Raw data.
		    1, 0, 0x1020, 0x1030, 0,		// A branch.
		    PERF_SAMPLE_REGS_ABI_64, 0, 0, 8, 0, 8,
		    1, 2, 3, PERF_SAMPLE_REGS_ABI_64, 4, 5, 6, 7, 8, 0);
		// clang-format on
	}
	json_object *result = report("--sort cpu,sym");
	cr_assert(json_flag(result, "/complete"));
	cr_assert_eq(json_number(result, "/events/0/rows/0/cpu"), 3);
	cr_assert_eq(report_sum(result, 0, "sym", "x+0x10", "period"), 1000);
	result = shell_json("$PREC report --json --sort sym_from,sym_to -i data");
	cr_assert_str_eq(json_text(result, "/events/0/rows/0/sym_from"), "x+0x20");
	cr_assert_str_eq(json_text(result, "/events/0/rows/0/sym_to"), "x+0x30");
}

Test(perfdata_made_up, an_unproven_kernel_gets_no_names_and_modules_get_theirs)
{
	start_usual();
	put_map(PERF_RECORD_MISC_KERNEL, KERNEL, KERNEL_NAME "_text", 0);
	put_map(PERF_RECORD_MISC_KERNEL, KERNEL + (1 << 28), "/lib/modules/6.1.0/snd-pcm.ko.xz", 0);
	put_sample(KERNEL + 0x123456, 1);
	put_sample(KERNEL + (1 << 28) + 16, 2);
	put_sample(KERNEL + (1 << 29), 3);
	json_object *result = report("");
	cr_assert_eq(symbol_samples(result, KERNEL_NAME "+0x123456"), 1);
	cr_assert_eq(samples_in(result, "[snd_pcm]"), 1);
	cr_assert_eq(samples_in(result, "[unknown]"), 1);
}

Test(perfdata_made_up, a_32_bit_machine_has_call_chains)
{
	start((struct perf_event_attr){.sample_type = USUAL_FIELDS | PERF_SAMPLE_CALLCHAIN});
	PUT(TOOL_FEATURE, 0, FEATURE_ARCH, 4 | (uint64_t)('a' | 'r' << 8 | 'm' << 16) << 32);
	put_map(PERF_RECORD_MISC_KERNEL, 0xc0000000, KERNEL_NAME "_stext", 0);
	put_map(PERF_RECORD_MISC_USER, 0x8000, "/none/app", 0);
	PUT(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 0xc0000010, TASK, 5, 6,
	    (uint64_t)PERF_CONTEXT_KERNEL, 0xc0000010, (uint64_t)PERF_CONTEXT_USER, 0x8020, 0x8031,
	    0x8041);
	cr_assert(!fclose(file));
	assert_contains(shell_ok("$PREC export --format folded -i data").out,
			";app+0x40;app+0x30;app+0x20;" KERNEL_NAME "+0x10 10");
}

Test(perfdata_made_up, callers_in_the_kernel_that_were_not_recorded_leave_a_gap)
{
	start((struct perf_event_attr){.sample_type = USUAL_FIELDS | PERF_SAMPLE_CALLCHAIN,
				       .exclude_callchain_kernel = 1});
	put_map(PERF_RECORD_MISC_KERNEL, KERNEL, KERNEL_NAME "_text", 0);
	put_map(PERF_RECORD_MISC_USER, 0x8000, "/none/app", 0);
	PUT(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, KERNEL + 0x10, TASK, 5, 3,
	    (uint64_t)PERF_CONTEXT_USER, 0x8020, 0x8031);
	PUT(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 0x8020, TASK, 6, 3,
	    (uint64_t)PERF_CONTEXT_USER, 0x8020, 0x8031);
	cr_assert(!fclose(file));
	const char *stacks = shell_ok("$PREC export --format folded -i data").out;
	assert_contains(stacks, ";app+0x30;app+0x20;[unknown];" KERNEL_NAME "+0x10 10");
	assert_contains(stacks, ";app+0x30;app+0x20 10");
}

Test(perfdata_made_up, a_stack_just_after_exec_is_whole_only_if_no_program_had_begun)
{
	start((struct perf_event_attr){.sample_type = USUAL_FIELDS | PERF_SAMPLE_CALLCHAIN});
	PUT(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, TASK, 'x', TASK, 100);
	put_map(PERF_RECORD_MISC_USER, 0x1000, "/none/new", 110);
	const uint64_t in_old = 0x7000000000, in_new = 0x1100;
	for (uint64_t i = 0; i < 3; i++)
		PUT(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, KERNEL, TASK, 120 + i, 4,
		    (uint64_t)PERF_CONTEXT_KERNEL, KERNEL, (uint64_t)PERF_CONTEXT_USER,
		    i ? in_old : in_new);
	cr_assert_eq(json_number(report(""), "/truncated"), 1);
}

Test(perfdata_made_up, a_directory_that_lacks_parts_is_incomplete)
{
	start_usual();
	PUT(TOOL_ID_INDEX, 0, 3, 1, 0, 0, 7, 2, 1, 1, 7, 3, 2, 2, 7);
	cr_assert(!fclose(file));
	file = fopen("part", "we");
	put_sample(0x1000, 1);
	cr_assert(!fclose(file));
	shell_ok("mkdir all && mv data all && for n in 0 1 2 old; do cp part all/data.$n; done");
	json_object *result = shell_json("$PREC report --json -i all");
	cr_assert(json_flag(result, "/complete"));
	cr_assert_eq(json_number(result, "/events/0/samples"), 3);
	for (int gone = 0; gone < 3; gone++) {
		shell_ok("rm -rf some && cp -r all some && rm some/data.%d", gone);
		result = shell_json("$PREC report --json -i some");
		cr_assert(!json_flag(result, "/complete"));
		cr_assert_eq(json_number(result, "/events/0/samples"), 2);
		assert_contains(shell_ok("$PREC report -i some").err, "lacks 1 of its 3 files");
	}
	assert_contains(shell("rm all/data; $PREC report -i all").err,
			"cannot open its file data:");
}

Test(perfdata_made_up, samples_without_times_from_several_rings_get_a_note)
{
	for (uint64_t last_ring = 0; last_ring < 2; last_ring++) {
		start((struct perf_event_attr){.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID});
		PUT(TOOL_ID_INDEX, 0, 2, 1, 0, 0, 7, 2, last_ring, 0, 7);
		PUT(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 0x1000, TASK);
		cr_assert(!fclose(file));
		const char *notes = shell_ok("$PREC report -i data").err;
		cr_assert_eq(strstr(notes, "without times") != NULL, last_ring);
	}
}

Test(perfdata_made_up, losses_count_once)
{
	start((struct perf_event_attr){.sample_type = USUAL_FIELDS,
				       .read_format = PERF_FORMAT_LOST});
	put_sample(0x1000, 1);
	PUT(PERF_RECORD_LOST, 0, 1, 30, TASK, 2);
	PUT(PERF_RECORD_LOST_SAMPLES, 0, 42, TASK, 3);
	cr_assert_eq(json_number(report(""), "/lost"), 42);
}

Test(perfdata_made_up, payloads_and_unknown_records_are_skipped)
{
	start_usual();
	PUT(200, 0, 1, 2);
	PUT(TOOL_AUX_DATA, 0, 1000003, 0, 0, 0, 0);
	fprintf(file, "%1000003s", "");
	put_sample(0x1000, 1);
	json_object *result = report("");
	cr_assert(json_flag(result, "/complete"));
	cr_assert_eq(json_number(result, "/events/0/samples"), 1);
	assert_contains(shell_ok("$PREC report -i data").err, "1 record of unknown");
}

Test(perfdata_made_up, counts_are_checked_against_the_file)
{
	start((struct perf_event_attr){.sample_type = USUAL_FIELDS | PERF_SAMPLE_CALLCHAIN});
	PUT(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 0x1000, TASK, 1, UINT64_C(1) << 61);
	PUT(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 0x1000, TASK, 2, 0);
	PUT(TOOL_AUX_DATA, 0, UINT64_MAX - 64, 0, 0, 0, 0);
	json_object *result = report("");
	cr_assert(!json_flag(result, "/complete"));
	cr_assert_eq(json_number(result, "/lost"), 1);
	cr_assert_eq(json_number(result, "/events/0/samples"), 1);
}

Test(perfdata_made_up, what_cannot_be_read_is_refused_with_the_reason)
{
	static const char *const cases[][2] = {
		{"printf '2ELIFREP%0200d' 0", "big-endian"},
		{"printf 'PERFFILE%0200d' 0", "before Linux"},
		{"printf 'PERFILE2%0200d' 0", "header is cut short or damaged"},
		{"printf PERFILE2", "header is cut short or damaged"},
		{"printf 'PERFILE2\\20\\0\\0\\0\\0\\0\\0\\0'", "before it describes any event"},
	};
	static const char *const commands[] = {
		"$PREC report -i data", "cat data | $PREC report -i -", "$PREC convert -i data"};
	for (size_t i = 0; i < ARRAY_LEN(cases) * ARRAY_LEN(commands); i++) {
		const char *const *bad = cases[i / ARRAY_LEN(commands)];
		struct outcome outcome =
			shell("%s >data; %s", bad[0], commands[i % ARRAY_LEN(commands)]);
		cr_assert_eq(outcome.status, 1);
		assert_contains(outcome.err, bad[1]);
	}
	cr_assert_str_eq(shell_ok("find . -name 'prec.data*'").out, "");
}

Test(perfdata_made_up, a_damaged_print_format_is_not_run)
{
	const char *report =
		shell_ok(
			"sed 's/0x00000010 |/0x000000\\/0 |/; s/REC->old_pid/REC->old_p(d/' "
			"$SOURCE/tests/fuzz/perfdata.seeds/tracepoints | $PREC report --stdio --sort trace -i -")
			.out;
	assert_contains(report, "filename=/bin/true pid=");
}

Test(perfdata_made_up, convert_drops_no_input)
{
	start_usual();
	cr_assert(!fclose(file));
	struct outcome outcome = shell("cp data more && $PREC convert -i data -i more");
	cr_assert_eq(outcome.status, 2);
	assert_contains(outcome.err, "only one file");
	assert_contains(shell("gzip data && $PREC convert -i data.gz").err, "unpacked");
}

Test(perfdata_made_up, convert_leaves_its_input_alone)
{
	start_usual();
	cr_assert(!fclose(file));
	assert_contains(shell("$PREC convert -i data -o data").err, "is the trace being read");
	assert_contains(shell("$PREC convert -i data -o - >/dev/full").err,
			"cannot convert data: cannot write");
	assert_contains(shell("$PREC convert -i data && $PREC convert -i prec.data -o again").err,
			"not a perf.data file");
}
