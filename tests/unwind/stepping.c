// Runs a program one instruction at a time, keeping its true stack by watching calls and returns,
// and unwinds at every step. Sampling would take hours to land on each of these instructions.
#ifdef __x86_64__
#include "base/buffer.h"
#include "tests/unwind/mappings.h"
#include "tests/unwind/shapes.h"

#include <linux/perf_event.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

SCRATCH_SUITE(unwind_stepping);

#define MOST_FRAMES 64
#define LONGEST_CALL 8

struct pending_return {
	uint64_t address, slot;
	bool exact; // No call lies before it.
};

struct tracee {
	pid_t pid;
	struct user_regs_struct registers;
	uint64_t stack[2048];
	size_t stack_size;
	VEC(struct pending_return) returns;
	struct mappings mappings;
	struct unwinder *unwinder;
};

static void start(struct tracee *tracee)
{
	tracee->pid = tracee->mappings.pid = fork();
	if (!tracee->pid) {
		char *environment[] = {NULL};
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execle("./shapes", "shapes", "0", "plain", "prologues", "plt", "qsort", "signal",
		       "alloca", "realigned", "register", "no_cfi", "jit", NULL, environment);
		_exit(127);
	}
	int status;
	waitpid(tracee->pid, &status, 0);
	cr_assert(WIFSTOPPED(status));
	ptrace(PTRACE_SETOPTIONS, tracee->pid, 0, PTRACE_O_EXITKILL);
	tracee->unwinder = unwinder_new(NULL);
}

static void read_state(struct tracee *tracee)
{
	ptrace(PTRACE_GETREGS, tracee->pid, 0, &tracee->registers);
	struct iovec ours = {tracee->stack, sizeof(tracee->stack)};
	struct iovec theirs = {(void *)tracee->registers.rsp, sizeof(tracee->stack)};
	tracee->stack_size = (size_t)MAX(process_vm_readv(tracee->pid, &ours, 1, &theirs, 1, 0), 0);
}

// False once the program has ended.
static bool step(struct tracee *tracee)
{
	int status, signal = 0;
	struct user_regs_struct before;
	do {
		ptrace(PTRACE_GETREGS, tracee->pid, 0, &before);
		ptrace(PTRACE_SINGLESTEP, tracee->pid, 0, signal);
		waitpid(tracee->pid, &status, 0);
		if (!WIFSTOPPED(status))
			return false;
	} while (WSTOPSIG(status) != SIGTRAP && (signal = WSTOPSIG(status)));

	read_state(tracee);
	uint64_t pc = tracee->registers.rip, sp = tracee->registers.rsp, top = tracee->stack[0];
	if (signal) {
		vec_push(&tracee->returns, (struct pending_return){before.rip, sp, true});
		vec_push(&tracee->returns, (struct pending_return){top, sp, true});
	} else if (sp == before.rsp - 8 && top - before.rip - 1 < LONGEST_CALL && pc != top) {
		vec_push(&tracee->returns, (struct pending_return){top, sp, false});
	} else if (tracee->returns.len && pc == vec_last(&tracee->returns).address &&
		   sp > vec_last(&tracee->returns).slot) {
		tracee->returns.len--;
	}
	return true;
}

static struct raw_frame frame_at(struct tracee *tracee, uint64_t address)
{
	const struct code_range *range = mappings_locate(&tracee->mappings, address);
	cr_assert(range);
	return (struct raw_frame){range->file, address - range->start + range->offset};
}

static const char *describe(const struct raw_frame *frames, size_t count)
{
	struct buffer text = {};
	for (size_t i = 0; i < count; i++)
		buffer_printf(&text, " %s+%#lx", basename(frames[i].file->path), frames[i].offset);
	return until_test_end(buffer_string(&text));
}

static void check_stack(struct tracee *tracee)
{
	struct raw_frame truth[MOST_FRAMES], found[MOST_FRAMES];
	size_t depth = 0, count;
	const struct user_regs_struct *r = &tracee->registers;
	truth[depth++] = frame_at(tracee, r->rip);
	for (size_t i = tracee->returns.len; i-- && depth < MOST_FRAMES;) {
		const struct pending_return *pending = &tracee->returns.items[i];
		truth[depth++] = frame_at(tracee, pending->address - !pending->exact);
	}

	uint64_t registers[] = {r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi,
				r->rbp, r->rsp, r->rip, r->r8,	r->r9,	r->r10,
				r->r11, r->r12, r->r13, r->r14, r->r15};
	struct user_stack stack = {
		.machine = EM_X86_64,
		.abi = PERF_SAMPLE_REGS_ABI_64,
		.register_mask = unwind_register_mask(),
		.registers = registers,
		.bytes = (const uint8_t *)tracee->stack,
		.size = tracee->stack_size,
		.size_asked = sizeof(tracee->stack),
		.pid = tracee->pid,
		.locate = mappings_locate,
		.context = &tracee->mappings,
	};
	enum stack_end end = unwind_stack(tracee->unwinder, &stack, found, MOST_FRAMES, &count);
	if (end != STACK_WHOLE || count != depth ||
	    memcmp(found, truth, depth * sizeof(*truth)) != 0)
		cr_assert_fail("ended for reason %d with%s\ninstead of%s", end,
			       describe(found, count), describe(truth, depth));
}

static void step_through(const char *compiler)
{
	build_shapes(compiler);
	struct tracee tracee = {};
	start(&tracee);
	size_t steps = 0;
	for (; step(&tracee); steps++)
		check_stack(&tracee);
	cr_assert_gt(steps, 5000);
	unwinder_free(tracee.unwinder);
	mappings_free(&tracee.mappings);
	vec_free(&tracee.returns);
}

Test(unwind_stepping, gcc_from_the_loaders_first_instruction)
{
	step_through("gcc -O2");
}

Test(unwind_stepping, clang_and_lld)
{
	need_program("ld.lld");
	step_through("clang -O2 -fuse-ld=lld");
}

Test(unwind_stepping, mold)
{
	need_program("mold");
	step_through("gcc -O2 -fcf-protection -fuse-ld=mold");
}

Test(unwind_stepping, static_program)
{
	step_through("gcc -O2 -static");
}

Test(unwind_stepping, compiled_code_without_cfi)
{
	step_through("clang -O2 -fno-asynchronous-unwind-tables -fno-unwind-tables");
}
#endif
