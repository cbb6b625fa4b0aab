// Names from start to end, through prec record and prec report.
#include "tests/support/json.h"
#include "tests/symbols/lookup.h"

LOOKUP_SUITE(recorded_names);

#define RECORD "$PREC -q -e cpu-clock:u "

// The share of the rows whose `key` contains `part`.
static double share_with(json_object *report, const char *key, const char *part)
{
	double sum = 0;
	for (size_t i = 0; i < json_length(report, "/events/0/rows"); i++) {
		if (strstr(json_text(report, "/events/0/rows/%zu/%s", i, key), part))
			sum += json_number(report, "/events/0/rows/%zu/percent", i);
	}
	return sum;
}

static double symbol_share(const char *part)
{
	return share_with(shell_json("$PREC report --json"), "sym", part);
}

// The command prints its pid. Its logs are gone before any report.
static void record_jit(const char *command)
{
	shell_ok("pid=$(" RECORD
		 "-- %s); status=$?; rm -f /tmp/perf-$pid.map jit-*.dump; exit $status",
		 command);
}

Test(recorded_names, come_from_a_debug_file_and_outlive_it)
{
	lookup_build_split("");
	shell_ok("objcopy --add-gnu-debuglink=app.debug app && " RECORD
		 "./app && rm app app.debug");
	cr_assert_gt(symbol_share("hidden"), 80);
}

Test(recorded_names, are_offsets_until_a_debug_file_is_installed)
{
	lookup_build_split("");
	shell_ok(RECORD "./app");
	cr_assert_gt(symbol_share("app+0x"), 80);
	shell_ok("install -D app.debug ~/.debug/%s/debug", lookup_build_id_stem("app"));
	cr_assert_gt(symbol_share("hidden"), 80);
}

// A clock may never catch so short a stub, but one on a page of its own must fault that in.
Test(recorded_names, include_plt_stubs)
{
	shell_ok("gcc -O2 -no-pie -Wl,--section-start=.plt=0x800000,-Ttext=0x900000 " SYMBOL_SOURCES
		 "/calls.c -o app && $PREC -q -e page-faults/period=1/u ./app");
	cr_assert_eq(symbol_samples(shell_json("$PREC report --json"), "clock_gettime@plt"), 1);
}

Test(recorded_names, include_the_vdso)
{
	shell_ok("gcc -O2 -fno-builtin " SYMBOL_SOURCES "/calls.c -o app && " RECORD "./app");
	json_object *report = shell_json("$PREC report --json");
	cr_assert_gt(share_with(report, "dso", "[vdso]"), 0);
	cr_assert_eq(share_with(report, "sym", "app+0x"), 0);
	cr_assert_lt(share_with(report, "sym", "[vdso]+0x"), share_with(report, "dso", "[vdso]"));
}

Test(recorded_names, include_stripped_go)
{
	need_program("go");
	shell_ok("go build -ldflags='-s -w' -o app " SYMBOL_SOURCES "/spin.go && " RECORD "./app");
	cr_assert_gt(symbol_share("main.(*wheel).spin"), 70);
}

Test(recorded_names, have_lines_and_inlined_frames_until_the_binary_changes)
{
	shell_ok("gcc -O2 -g " SYMBOL_SOURCES "/inlined.c -o app && " RECORD "-g ./app 100000");
	const char *by_line = "$PREC report --json --sort srcline";
	cr_assert_gt(share_with(shell_json("%s", by_line), "srcline", "inlined.h:"), 80);
	const char *folded = shell_ok("$PREC export --format folded").out;
	assert_contains(folded, ";main;outermost;middle;innermost ");

	shell_ok("gcc -O1 -g " SYMBOL_SOURCES "/inlined.c -o app");
	cr_assert_eq(share_with(shell_json("%s", by_line), "srcline", "inlined."), 0);
	folded = shell_ok("$PREC export --format folded").out;
	assert_contains(folded, ";main;outermost ");
	assert_lacks(folded, "innermost");
}

static json_object *record_own_jit(const char *mode)
{
	shell_ok("gcc -O2 " SYMBOL_SOURCES "/jit.c -o jit");
	record_jit(until_test_end(str_printf("./jit %s", mode)));
	return shell_json("$PREC report --json");
}

Test(recorded_names, tell_apart_jit_functions_at_one_address)
{
	static const char *const modes[] = {"dump", "map"};
	for (size_t i = 0; i < ARRAY_LEN(modes); i++) {
		json_object *report = record_own_jit(modes[i]);
		assert_near(symbol_percent(report, "first"), 75, 10);
		assert_near(symbol_percent(report, "second"), 25, 10);
	}
}

Test(recorded_names, come_from_a_map_written_at_exit)
{
	cr_assert_gt(symbol_percent(record_own_jit("late-map"), "first"), 90);
}

Test(recorded_names, are_addresses_for_a_silent_jit)
{
	cr_assert_gt(share_with(record_own_jit("none"), "sym", "[JIT]"), 90);
}

Test(recorded_names, of_jit_code_end_with_an_exec)
{
	json_object *report = record_own_jit("exec");
	assert_near(symbol_percent(report, "second"), 12.5, 6);
	assert_near(share_with(report, "sym", "[JIT]"), 50, 10);
}

Test(recorded_names, include_node)
{
	need_program("node");
	record_jit("node --perf-basic-prof " SYMBOL_SOURCES "/hot.js");
	cr_assert_gt(symbol_share("hotLoop"), 50);
	record_jit("node --perf-prof " SYMBOL_SOURCES "/hot.js");
	cr_assert_gt(symbol_share("hotLoop"), 50);
}

Test(recorded_names, include_java)
{
	need_program("javac");
	shell_ok("javac -d . " SYMBOL_SOURCES "/Hot.java");
	record_jit("java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:-Inline Hot");
	cr_assert_gt(symbol_share("Hot.hotLoop"), 40);
}
