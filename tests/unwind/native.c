// `prec -g` on C code, in each shape of stack and from each toolchain.
#include "base/buffer.h"
#include "tests/support/json.h"
#include "tests/unwind/paths.h"
#include "tests/unwind/shapes.h"

SCRATCH_SUITE(unwind_native);

#define MAIN "*;main;"
#define INNER "in_inner;in_leaf"
#define PLAIN MAIN "in_plain;" INNER
// A few instructions, such as a new thread's first, have no caller to find.
#define FEW 0.5

static void record(const char *compiler, const char *shapes)
{
	build_shapes(compiler);
	shell_ok(RECORD "-g -- ./shapes 25 %s", shapes);
}

static void check_common_shapes(const char *compiler)
{
	record(compiler, "plain prologues plt qsort vdso signal alloca realigned thread fork");
	assert_paths(FEW, PLAIN, MAIN "in_prologues;in_saver", MAIN "in_plt;*",
		     MAIN "in_qsort;*;in_compare;in_leaf", MAIN "in_vdso;*",
		     MAIN "in_signal;*;in_handler;" INNER, MAIN "in_alloca;in_grown;in_leaf",
		     MAIN "in_realigned;in_aligned;in_saver", "?" MAIN "in_thread",
		     "*;in_thread_start;" INNER, MAIN "in_fork;" INNER);
}

#define TOOLCHAIN(name, needed, compiler)      \
	Test(unwind_native, name)              \
	{                                      \
		need_program(needed);          \
		check_common_shapes(compiler); \
	}

TOOLCHAIN(gcc_and_bfd, "gcc", "gcc -O2 -fomit-frame-pointer -fuse-ld=bfd -fPIE -pie")
TOOLCHAIN(unoptimized, "gcc", "gcc -O0")
TOOLCHAIN(gold, "ld.gold", "gcc -O2 -fuse-ld=gold")
TOOLCHAIN(mold, "mold", "gcc -O2 -fuse-ld=mold")
TOOLCHAIN(clang_and_lld, "ld.lld", "clang -O2 -fuse-ld=lld")
TOOLCHAIN(not_position_independent, "clang", "clang -O2 -fno-PIE -no-pie")
TOOLCHAIN(static_program, "gcc", "gcc -O2 -static")
TOOLCHAIN(no_eh_frame_hdr, "gcc", "gcc -O2 -Wl,--no-eh-frame-hdr")
TOOLCHAIN(debug_frame_only, "gcc", "gcc -O2 -g -fno-asynchronous-unwind-tables -fno-unwind-tables")
TOOLCHAIN(compressed_debug_frame, "gcc",
	  "gcc -O2 -g -gz -fno-asynchronous-unwind-tables -fno-unwind-tables")
TOOLCHAIN(musl, "musl-gcc", "musl-gcc -O2")
#ifdef __x86_64__
TOOLCHAIN(static_musl, "musl-gcc", "musl-gcc -O2 -static")
#endif

Test(unwind_native, ordinary_user)
{
	build_shapes("gcc -O2");
	become_ordinary_user();
	shell_ok("$PREC -q -g -- ./shapes 60 plain signal large");
	assert_paths(FEW, PLAIN, MAIN "in_signal;*;in_handler;" INNER, MAIN "in_large;" INNER);
}

Test(unwind_native, the_vdso_has_its_callers)
{
	record("gcc -O2", "vdso");
	assert_paths(FEW, MAIN "in_vdso;*");
	json_object *report = shell_json("$PREC report --json --sort dso");
	cr_assert_gt(report_sum(report, 0, "dso", "[vdso]", "samples"), 0);
}

// A timer hardly ever fires in a stub on some processors, so this takes a breakpoint.
Test(unwind_native, a_plt_stub_without_cfi_has_its_caller)
{
	need_program("ld.lld");
	build_shapes("gcc -O2 -no-pie -fuse-ld=lld");
	struct outcome outcome =
		shell("$PREC -q -g -c 1 -e mem:0x$(objdump -d shapes | "
		      "awk '/<pthread_getspecific@plt>:/ {print $1}'):x -- ./shapes 0 plt");
	if (outcome.status == 125)
		cr_skip_test("no breakpoints here: %s", outcome.err);
	assert_paths(0, MAIN "in_plt;*");
	assert_contains(folded_stacks(), ";main;in_plt;pthread_getspecific@plt 2\n");
}

Test(unwind_native, makecontext_starts_a_whole_stack)
{
	record("gcc -O2", "context");
	assert_paths(FEW, "?" MAIN "in_context", "*;in_coroutine;" INNER);
}

Test(unwind_native, a_program_that_executes_itself)
{
	record("gcc -O2", "exec");
	assert_paths(FEW, MAIN "in_exec;" INNER, PLAIN);
}

// The interrupted stack is elsewhere, and so not in the copy.
Test(unwind_native, a_handler_on_another_stack_is_marked)
{
	record("gcc -O2", "other_stack");
	assert_paths(FEW, "?" MAIN "in_other_stack", "[truncated];*;in_handler;" INNER);
}

Test(unwind_native, deep_recursion_and_a_large_frame_are_whole)
{
	record("gcc -O2", "recursion large");
	AUTO_BUFFER path = {};
	buffer_add_text(&path, MAIN "in_recursion;");
	for (int level = 0; level < 300; level++)
		buffer_add_text(&path, "in_level;");
	buffer_add_text(&path, INNER);
	assert_paths(FEW, buffer_string(&path), MAIN "in_large;" INNER);
}

// The samples that come before the reader's first look are marked.
Test(unwind_native, a_frame_with_unused_pages_becomes_whole)
{
	build_shapes("gcc -O2 -fomit-frame-pointer");
	become_ordinary_user();
	shell_ok("$PREC -q -e cpu-clock:u -g -- ./shapes 1000 sparse");
	assert_paths(50, MAIN "in_sparse;" INNER);
}

Test(unwind_native, pages_that_the_process_serves_itself_are_left_alone)
{
	struct outcome run = shell(RECORD "-g -- $WORKLOADS/lazy_stack");
	if (run.status == 77)
		cr_skip_test("no userfaultfd here");
	cr_assert_eq(run.status, 0, "%s", run.err);
	assert_contains(folded_stacks(), ";[truncated];below_buffer");
}

Test(unwind_native, past_the_copy_the_stack_is_marked_and_a_flag_named)
{
	record("gcc -O2 -fomit-frame-pointer", "huge");
	assert_paths(FEW, "[truncated];in_huge;" INNER, "?" MAIN "in_huge");
	cr_assert_gt(json_number(shell_json("$PREC report --json"), "/truncated"), 20);
	shell_ok(RECORD "--call-graph dwarf,8192 -- ./shapes 25 large");
	assert_contains(shell_ok("$PREC report --stdio 2>&1").out, "--call-graph dwarf,");
}

Test(unwind_native, past_the_copy_frame_pointers_carry_on)
{
	record("gcc -O2 -fno-omit-frame-pointer", "huge untouched");
	assert_paths(FEW, MAIN "in_huge;" INNER, MAIN "in_untouched;" INNER);
}

#ifdef __x86_64__
Test(unwind_native, return_address_or_frame_in_another_register)
{
	record("gcc -O2", "register");
	assert_paths(FEW, MAIN "in_register;in_popped_return",
		     MAIN "in_register;in_rbx_frame;in_rbx_spoiler;in_saver");
}

// As Free Pascal's does.
Test(unwind_native, an_entry_without_cfi_that_pops_its_arguments)
{
	shell_ok(
		"gcc -nostdlib -static -o bare \"$SOURCE\"/tests/workloads/stacks/bare_entry.S && " RECORD
		"-g -- ./bare");
	assert_paths(FEW, "_start;in_loop");
}

Test(unwind_native, an_executable_stack_is_no_caller)
{
	shell_ok(
		"gcc -nostdlib -static -o liar \"$SOURCE\"/tests/workloads/stacks/lying_table.S && " RECORD
		"-g -- ./liar");
	assert_paths(FEW, "[truncated];in_liar", "?_start;in_liar");
}

// The system call is the trampoline's last instruction, and in musl memcpy comes straight after.
Test(unwind_native, the_return_from_a_handler_lies_in_its_trampoline)
{
	need_root();
	need_program("musl-gcc");
	shell_ok(
		"musl-gcc -O2 -static -I\"$SOURCE\" \"$SOURCE\"/tests/workloads/stacks/signals.c && "
		"$PREC -q -g -e cpu-clock -- ./a.out");
	shell_ok(
		"$PREC export --format folded | grep ';main;raise;.*;__restore_rt;.*rt_sigreturn'");
}

// As in musl's printf.
Test(unwind_native, a_frame_with_unused_pages_and_no_cfi_becomes_whole)
{
	build_shapes("gcc -O2 -fomit-frame-pointer -fno-asynchronous-unwind-tables");
	shell_ok("$PREC -q -e cpu-clock:u -g -- ./shapes 1000 sparse");
	assert_paths(50, MAIN "in_sparse;" INNER);
}

// Both unused pages and JIT code need the process's memory.
Test(unwind_native, a_thread_that_outlives_the_main_one)
{
	build_shapes("gcc -O2");
	shell_ok("$PREC -q -e cpu-clock:u -g -- ./shapes 1000 orphan");
	assert_paths(25, "?" MAIN "in_orphan;*", "*;in_survivor;in_sparse;" INNER,
		     "*;in_survivor;in_jit;*;in_saver");
}

Test(unwind_native, code_without_cfi)
{
	// The JIT's code goes first, so that its process is still there to be read.
	record("gcc -O2 -fno-omit-frame-pointer", "jit no_cfi");
	assert_paths(FEW, MAIN "in_no_cfi;in_bare_leaf", MAIN "in_no_cfi;in_bare_pusher;in_saver",
		     MAIN "in_no_cfi;in_bare_framed;in_saver", MAIN "in_jit;*;in_saver");
}
#endif

Test(unwind_native, frame_pointer_chains)
{
	build_shapes("gcc -O2 -fno-omit-frame-pointer");
	become_ordinary_user();
	shell_ok(RECORD "--call-graph fp -- ./shapes 60 plain prologues thread large");
	assert_paths(3, PLAIN, MAIN "in_prologues;in_saver", "?" MAIN "in_thread",
		     "*;in_thread_start;" INNER, MAIN "in_large;" INNER);
}

#ifdef __x86_64__
Test(unwind_native, chains_show_no_garbage_without_frame_pointers)
{
	build_shapes("gcc -O2 -fomit-frame-pointer");
	shell_ok(RECORD "--call-graph fp -- ./shapes 60 large");
	assert_paths(3, "[truncated];in_large;" INNER, "?" MAIN "in_large");
	assert_contains(shell_ok("$PREC report --stdio 2>&1").out, "-g");
}
#endif

static void record_event(const char *terms, const char *shapes)
{
	shell_ok("$PREC -q -e cpu-clock/period=100000,%s/u -- ./shapes 50 %s", terms, shapes);
}

Test(unwind_native, terms_of_an_event)
{
	build_shapes("gcc -O2 -fomit-frame-pointer");
	record_event("call-graph=dwarf", "large");
	assert_paths(FEW, MAIN "in_large;" INNER);
	record_event("call-graph=dwarf,stack-size=8192", "large");
	assert_paths(3, "[truncated];in_large;" INNER, "?" MAIN "in_large");
	record_event("call-graph=dwarf,max-stack=3", "plain");
	assert_paths(5, "[truncated];in_plain;" INNER, "?[truncated];main;in_plain;in_inner",
		     "?[truncated];*;main;in_plain");
	shell_ok("$PREC -q -g -e cpu-clock/call-graph=no/u -- ./shapes 50 plain");
	assert_contains(folded_stacks(), "shapes;in_leaf ");

	build_shapes("gcc -O2 -fno-omit-frame-pointer");
	record_event("call-graph=fp", "huge");
	assert_paths(3, MAIN "in_huge;" INNER);
}

Test(unwind_native, kernel_frames_lie_on_top_of_user_frames)
{
	need_root();
	build_shapes("gcc -O2");
	shell_ok("$PREC -q -g -e cpu-clock -- ./shapes 200 syscalls");
	assert_paths(2, MAIN "in_syscalls;*");
	shell_ok("$PREC export --format folded --no-inline | "
		 "grep -E ';main;in_syscalls;_*getppid;.*(do_syscall_64|el0_svc)'");
}
