// Files that the installed perf records.
#include "tests/perfdata/compare.h"

SCRATCH_SUITE(perfdata_recorded);

static void check(const char *options, bool has_ids)
{
	need_perf();
	shell_ok(PERF_RECORD "%s" NEST, options);
	cr_assert(json_flag(assert_same_symbols("perf.data", "perf.data", has_ids), "/complete"));
}

static void assert_stacks(void)
{
	assert_contains(shell_ok("$PREC export --format folded -i perf.data").out,
			";main;outer;inner ");
	json_object *report = shell_json("$PREC report --json -g -i perf.data");
	cr_assert_lt(json_number(report, "/truncated"),
		     json_number(report, "/events/0/samples") / 4);
}

static double named_samples(const char *arguments)
{
	return symbol_samples(shell_json("$PREC report --json %s", arguments), "inner");
}

Test(perfdata_recorded, flat)
{
	check("-e cpu-clock", true);
	assert_contains(shell_ok("$PREC script --cpu 0").err, "have no CPU");
}

Test(perfdata_recorded, frame_pointers)
{
	check("-e cpu-clock -g", true);
	assert_stacks();
}

Test(perfdata_recorded, stack_dumps)
{
	check("-e cpu-clock --call-graph dwarf", true);
	assert_stacks();
}

Test(perfdata_recorded, compressed)
{
	check("-e cpu-clock -z --call-graph dwarf", true);
	assert_stacks();
}

Test(perfdata_recorded, ids_in_mappings)
{
	check("-e cpu-clock --buildid-mmap", true);
}

Test(perfdata_recorded, a_file_for_each_cpu)
{
	check("-e cpu-clock --threads -g", true);
	assert_stacks();
	assert_contains(shell("$PREC report -i perf.data/data").err, "the directory");
	assert_contains(shell("$PREC convert -i perf.data -o perf.data/data").err, "being read");
	assert_contains(shell("$PREC flame -i perf.data -o perf.data/data.999").err, "being read");
	assert_contains(shell("ln perf.data/data.0 link && $PREC flame -i perf.data -o link").err,
			"being read");
	shell_ok("for _ in 1 2; do $PREC flame -i perf.data -o perf.data/data.html || exit; done");
}

Test(perfdata_recorded, no_times)
{
	check("-e cpu-clock/time=0/ --per-thread", true);
}

Test(perfdata_recorded, a_live_pipe)
{
	need_perf();
	shell_ok(PERF_RECORD "-e cpu-clock -o -" NEST " | tee kept | $PREC convert -i - -o trace");
	assert_same_symbols("trace", "- <kept", true);
	assert_same_symbols("- <kept", "- <kept", true);
}

Test(perfdata_recorded, without_an_id_the_kernel_must_be_of_this_host_and_boot)
{
	need_perf();
	if (!can_name_kernel())
		cr_skip_test("the kernel's addresses are hidden");
	shell_ok(PERF_RECORD
		 "-e cpu-clock -o -" NEST " >piped && cp piped old && "
		 "touch -d 2001-01-01 old && "
		 "LC_ALL=C sed \"s/$(uname -r)/$(uname -r | tr 0-9 1-90)/\" piped >other");
	const char *report = "$PREC report --json -U --dso '[kernel.kallsyms]' -i";
	cr_assert_gt(json_length(shell_json("%s piped", report), "/events/0/rows"), 0);
	cr_assert_eq(json_length(shell_json("%s old", report), "/events/0/rows"), 0);
	cr_assert_eq(json_length(shell_json("%s other", report), "/events/0/rows"), 0);
}

Test(perfdata_recorded, is_the_default_input_and_described_as_itself)
{
	need_perf();
	shell_ok(PERF_RECORD "-e cpu-clock" NEST);
	cr_assert_gt(named_samples(""), 100);
	assert_contains(shell_ok("$PREC script perf.data").out, " inner+0x");
	json_object *info = shell_json("$PREC info --json");
	cr_assert_eq(json_number(info, "/size"), strtod(shell_ok("wc -c <perf.data").out, NULL));
	assert_contains(json_text(info, "/version"), "perf ");
}

Test(perfdata_recorded, a_leader_samples_for_its_group)
{
	check("-e '{cpu-clock,task-clock}:S'", true);
	json_object *report = shell_json("$PREC report --json -i perf.data");
	const char *theirs =
		shell_ok(
			"perf script -F period,event | awk '/task-clock/ { sum += $1 } END { printf \"%%d\", sum }'")
			.out;
	cr_assert_gt(strtod(theirs, NULL), 1e8);
	cr_assert_eq(json_number(report, "/events/1/period"), strtod(theirs, NULL));
}

Test(perfdata_recorded, tracepoints)
{
	need_root();
	need_perf();
	if (shell("unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing; " PERF_RECORD
		  "-e sched:sched_process_exec ./nest 1 && " PERF_RECORD
		  "-e sched:sched_process_exec -o - ./nest 1 >piped'")
		    .status)
		cr_skip_test("tracefs cannot be mounted");
	json_object *report = shell_json("$PREC report --json --sort trace -i perf.data -i piped");
	cr_assert_str_eq(json_text(report, "/events/0/name"), "sched:sched_process_exec");
	cr_assert_eq(json_length(report, "/events/0/rows"), 2);
	assert_contains(json_text(report, "/events/0/rows/1/trace"), "filename=./nest pid=");
}

Test(perfdata_recorded, counts_are_not_taken_for_an_idle_program)
{
	need_perf();
	shell_ok("perf stat record -e task-clock -o perf.data true");
	struct outcome outcome = shell("$PREC report -i perf.data");
	cr_assert_eq(outcome.status, 1);
	assert_contains(outcome.err, "the counts of perf stat record");
}

Test(perfdata_recorded, perf_was_killed)
{
	need_perf();
	shell(PERF_RECORD "-e cpu-clock -m 1 -- sh -c './nest 300; kill -9 $PPID'");
	json_object *report = shell_json("$PREC report --json -i perf.data");
	cr_assert(!json_flag(report, "/complete"));
	assert_contains(json_text(report, "/events/0/name"), "cpu-clock");
	cr_assert_gt(symbol_samples(report, "inner"), 100);
}

#define REBUILD "cc -O1 -Dinner=impostor -o other $SOURCE/tests/workloads/nest.c && cat other >nest"

Test(perfdata_recorded, binaries_go_by_build_id)
{
	need_perf();
	shell_ok(PERF_RECORD "-e cpu-clock" NEST
			     " && mkdir -p root$PWD && cp nest root$PWD && rm nest");
	double samples = named_samples("-i perf.data");
	cr_assert_gt(samples, 100, "perf's cache is not searched");
	shell_ok("$PREC convert && rm -r $HOME/.debug && " REBUILD);
	assert_lacks(shell_ok("$PREC report --json -i perf.data").out, "impostor");
	cr_assert_eq(named_samples("-i perf.data"), 0);
	cr_assert_eq(named_samples("-i perf.data --symfs root"), samples);
	cr_assert_eq(named_samples("-i prec.data"), samples);
}

Test(perfdata_recorded, without_an_id_a_newer_binary_is_not_used)
{
	need_perf();
	shell_ok(PERF_RECORD "-e cpu-clock -o -" NEST " >piped && " REBUILD);
	assert_lacks(shell_ok("$PREC report --json -i piped").out, "impostor");
	assert_lacks(shell_ok("cp piped copy && $PREC report --json -i copy").out, "impostor");
	assert_lacks(shell_ok("cat piped | $PREC report --json -i -").out, "impostor");
}

Test(perfdata_recorded, a_binary_replaced_while_recording_is_not_used_for_the_old_one)
{
	need_perf();
	shell_ok(
		"cc -O1 -g -fno-omit-frame-pointer -Dinner=impostor -o other $SOURCE/tests/workloads/nest.c && " PERF_RECORD
		"-e cpu-clock -- sh -c './nest 300; rm nest; cp other nest'");
	assert_lacks(shell_ok("$PREC report --json -i perf.data").out, "impostor");
}

Test(perfdata_recorded, the_hosts_binary_is_not_used_for_a_containers)
{
	need_root();
	need_perf();
	if (shell("unshare -m true && test $(stat -c %%W nest) != 0").status)
		cr_skip_test("no mount namespaces, or no birth times");
	shell_ok(
		"cc -O1 -g -fno-omit-frame-pointer -Dinner=impostor -o host $SOURCE/tests/workloads/nest.c && sleep 2 && " PERF_RECORD
		"-e cpu-clock -- unshare -m sh -c 'mount --bind nest host && ./host 200'");
	struct outcome report = shell_ok("$PREC report --json -i perf.data");
	assert_contains(report.out, "host+0x");
	assert_lacks(report.out, "impostor");
	assert_contains(report.err, "--buildid-mmap");
}

Test(perfdata_recorded, jit_maps_are_used_only_for_their_process)
{
	need_perf();
	need_program("node");
	shell_ok(
		"echo 'console.log(process.pid); function hot(n) { let s = 0; for (let i = 0; i < n; i++) s = s * 3 + i | 0; return s }"
		"for (let i = 0; i < 300; i++) hot(1e6)' >hot.js && " PERF_RECORD
		"-e cpu-clock -- node --perf-basic-prof hot.js >pid");
	const char *fresh = shell("$PREC report --json -i perf.data").out;
	const char *later =
		shell("touch -d +1min /tmp/perf-$(cat pid).map; $PREC report --json -i perf.data")
			.out;
	const char *earlier =
		shell("touch -d -1min /tmp/perf-$(cat pid).map; $PREC report --json -i perf.data")
			.out;
	shell_ok("rm /tmp/perf-$(cat pid).map");
	assert_contains(fresh, "hot.js");
	assert_contains(later, "[JIT] tid");
	assert_lacks(later, "hot.js");
	assert_contains(earlier, "[JIT] tid");
	assert_lacks(earlier, "hot.js");
}
