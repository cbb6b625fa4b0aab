// `prec -g` on other languages and on JIT code.
#include "tests/unwind/paths.h"

SCRATCH_SUITE(unwind_languages);

#define SOURCES "\"$SOURCE\"/tests/workloads/stacks/"

Test(unwind_languages, cxx)
{
	shell_ok("g++ -O2 -I\"$SOURCE\" -o calls " SOURCES "calls.cc && " RECORD "-g -- ./calls");
	assert_paths(0.5, "*;main;*;in_caller;in_burner", "*;main;*;in_cleanup;in_burner");
}

#ifdef __x86_64__
static void record_switches(const char *flags, const char *arguments)
{
	shell_ok("g++ -O2 %s -I\"$SOURCE\" -o switches " SOURCES "switches.cc && " RECORD
		 "-g -- ./switches %s",
		 flags, arguments);
}

static void check_throws(const char *flags)
{
	record_switches(flags, "");
	// How long libgcc takes to load the registers depends on the processor.
	assert_paths(30, "*;main;in_catcher;in_cleaner;in_thrower;*",
		     "*;main;in_catcher;in_cleaner;*");
}

Test(unwind_languages, an_exception_that_is_landing_gets_no_false_caller)
{
	check_throws("");
	check_throws("-static");
}

Test(unwind_languages, a_context_that_is_being_loaded_gets_no_false_caller)
{
	record_switches("", "swap");
	assert_paths(20, "*;main;in_swapper;*", "*;in_coroutine;in_swapper;*", "?*;main;in_decoy");
}
#endif

Test(unwind_languages, rust)
{
	need_program("rustc");
	shell_ok("rustc -O " SOURCES "calls.rs && " RECORD "-g -- ./calls");
	assert_paths(0.5, "*;in_outer;in_caller;*;in_leaf", "*;in_thread_start;in_leaf");
}

static void check_go(const char *flags)
{
	need_program("go");
	shell_ok("go build %s -o calls " SOURCES "calls.go && " RECORD "-g -- ./calls", flags);
	// What runs on the scheduler's stack or a signal's cannot be joined to its goroutine.
	assert_paths(2, "*;in_outer;in_short;in_leaf", "*;in_goroutine;in_leaf");
	assert_contains(folded_stacks(), "calls;runtime.goexit");
}

Test(unwind_languages, go)
{
	check_go("");
}

Test(unwind_languages, stripped_go)
{
	check_go("-ldflags='-s -w'");
}

Test(unwind_languages, node)
{
	need_program("node");
	shell_ok(RECORD "-g -- node --perf-prof --no-turbo-inlining "
			"--interpreted-frames-native-stack " SOURCES "calls.js");
	// While it starts, node reads its snapshot by a recursion deeper than the copy.
	assert_paths(8, "*;in_outer;*;in_callback;in_short;in_leaf",
		     "?*;in_outer;*;in_callback;in_leaf");
	// Code that V8 replaces before prec has read it can cost a sample its caller, rarely.
	const char *skips =
		shell_ok(
			"$PREC export --format folded | awk '/in_callback.*in_leaf/ && !/in_short/ {all += $NF} END {print all / 1e5}'")
			.out;
	cr_assert_leq(strtod(skips, NULL), 2);
	const char *share =
		shell_ok("$PREC export --format folded | awk '/in_leaf/ {all += $NF} "
			 "/truncated.*in_leaf/ {cut += $NF} END {print 100 * cut / all}'")
			.out;
	const char *notes = shell_ok("$PREC export --format folded").err;
	if (strtod(share, NULL) >= 0.5 + 3 * percent_shed(notes))
		fail_unless_stalled(share, notes);
}

static void record_java(const char *flags, const char *prelude)
{
	need_program("javac");
	// Interpreted methods have no names, so these are compiled before their first call.
	shell_ok("javac -d . " SOURCES "Calls.java && " RECORD
		 "%s -- sh -c 'echo $$ >pid; %s exec java "
		 "-XX:+PreserveFramePointer -Xcomp -XX:-TieredCompilation -XX:-Inline "
		 "-XX:CompileCommand=compileonly,Calls::* -XX:+UnlockDiagnosticVMOptions "
		 "-XX:+DumpPerfMapAtExit Calls' && rm /tmp/perf-$(cat pid).map",
		 flags, prelude);
}

Test(unwind_languages, java)
{
	record_java("-g", "");
	assert_paths(2, "*;in_outer;in_short;in_leaf");
}

Test(unwind_languages, java_that_has_gone_before_its_samples_are_read)
{
	// Rings of hundreds of megabytes would stall a small machine, and the tests beside this
	// one.
	record_java(
		"-F 2000 -m 16M --call-graph dwarf,4096",
		"(kill -STOP $PPID; until grep -q zombie /proc/$$/status; do sleep 0.1; done; kill -CONT $PPID) &");
	assert_paths(100, "?*;in_outer;in_short;in_leaf");
}
