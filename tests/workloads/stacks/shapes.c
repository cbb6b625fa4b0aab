// shapes MS SHAPE...: spends MS milliseconds in each named shape of stack, or with 0 goes through
// it once. The tests list what calls what; every function that they look for starts with "in_".
#include "tests/workloads/work.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")
#define PAGE 4096

static long budget_ms;
static char **arguments;

// Repeats the statement that follows, looking at the clock once in `batch` times.
#define REPEAT(batch)                                                         \
	for (double until_ = thread_cpu_ms() + (double)budget_ms, first_ = 1; \
	     first_ > 0 || thread_cpu_ms() < until_; first_ = 0)              \
		for (int left_ = budget_ms ? (batch) : 2; left_; left_--)

// Needs no frame.
KEEP_FUNCTION static void in_leaf(void)
{
	for (long turn = budget_ms ? 2000 : 2; turn; turn--)
		USE(turn);
}

KEEP_FUNCTION static void in_inner(void)
{
	REPEAT(100) in_leaf();
}

KEEP_FUNCTION static void in_plain(void)
{
	in_inner();
}

// Nothing but a prologue and an epilogue.
KEEP_FUNCTION static void in_saver(void)
{
	char room[200];
	USE(room);
#ifdef __x86_64__
	__asm__ volatile("" : : : "rbx", "r12", "r13", "r14", "r15");
#else
	__asm__ volatile("" : : : "x19", "x20", "x21", "x22", "x30");
#endif
}

KEEP_FUNCTION static void in_prologues(void)
{
	REPEAT(50000) in_saver();
}

KEEP_FUNCTION static void in_plt(void)
{
	pthread_key_t key;
	pthread_key_create(&key, NULL);
	REPEAT(50000) USE(pthread_getspecific(key));
}

KEEP_FUNCTION static int in_compare(const void *a, const void *b)
{
	in_leaf();
	return *(const int *)a - *(const int *)b;
}

KEEP_FUNCTION static void in_qsort(void)
{
	REPEAT(10)
	{
		int numbers[] = {5, 3, 8, 1, 9, 2, 7, 4};
		qsort(numbers, sizeof(numbers) / sizeof(int), sizeof(int), in_compare);
	}
}

KEEP_FUNCTION static void in_vdso(void)
{
	struct timespec now;
	REPEAT(5000) clock_gettime(CLOCK_MONOTONIC, &now);
}

KEEP_FUNCTION static void in_handler(int number)
{
	USE(number);
	in_inner();
}

KEEP_FUNCTION static void in_signal(void)
{
	signal(SIGUSR1, in_handler);
	raise(SIGUSR1);
}

KEEP_FUNCTION static void in_other_stack(void)
{
	static char stack[16 * PAGE];
	sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
	sigaction(SIGUSR2, &(struct sigaction){.sa_handler = in_handler, .sa_flags = SA_ONSTACK},
		  NULL);
	raise(SIGUSR2);
}

KEEP_FUNCTION static void in_grown(size_t size)
{
	char *room = alloca(size);
	USE(room);
	in_leaf();
}

KEEP_FUNCTION static void in_alloca(void)
{
	REPEAT(100) in_grown((size_t)left_ * 8);
}

// With both, gcc finds the frame through a pointer that it keeps on the stack.
KEEP_FUNCTION static void in_aligned(size_t size)
{
	_Alignas(64) char aligned[64];
	char *room = alloca(size);
	USE(aligned);
	USE(room);
	in_saver();
}

KEEP_FUNCTION static void in_realigned(void)
{
	char *room = alloca((size_t)budget_ms % 64 + 8); // So that it needs its frame pointer back.
	USE(room);
	REPEAT(20000) in_aligned((size_t)left_ % 64);
}

KEEP_FUNCTION static void *in_thread_start(void *unused)
{
	in_inner();
	return unused;
}

KEEP_FUNCTION static void in_thread(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, in_thread_start, NULL);
	pthread_join(thread, NULL);
}

#ifdef __GLIBC__
KEEP_FUNCTION static void in_coroutine(void)
{
	in_inner();
}

KEEP_FUNCTION static void in_context(void)
{
	static char stack[16 * PAGE];
	static ucontext_t home, away;
	memset(stack, 1, sizeof(stack));
	getcontext(&away);
	away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
	away.uc_link = &home;
	makecontext(&away, in_coroutine, 0);
	swapcontext(&home, &away);
}
#endif

KEEP_FUNCTION static void in_fork(void)
{
	if (!fork()) {
		// Some Arm kernels cannot copy a page that the child has yet to use, and the outer
		// frames may lie in the next one.
		(void)*(char *volatile *)arguments;
		in_inner();
		_exit(0);
	}
	wait(NULL);
}

KEEP_FUNCTION static void in_exec(void)
{
	in_inner();
	execl(arguments[0], arguments[0], arguments[1], "plain", NULL);
}

KEEP_FUNCTION static void in_level(int depth)
{
	char room[48];
	USE(room);
	if (depth > 1)
		in_level(depth - 1);
	else
		in_inner();
	USE(room);
}

KEEP_FUNCTION static void in_recursion(void)
{
	in_level(300);
}

#define FRAME_OF(size, fill)   \
	char room[size];       \
	memset(room, 1, fill); \
	USE(room);             \
	in_inner();            \
	USE(room)

KEEP_FUNCTION static void in_large(void)
{
	FRAME_OF(16 << 10, sizeof(room));
}

// A buffer that is mostly never used, on a stack that nothing has used before.
KEEP_FUNCTION static void in_sparse(void)
{
	FRAME_OF(40 << 10, 1);
}

// More than any copy of the stack holds.
KEEP_FUNCTION static void in_huge(void)
{
	FRAME_OF(80 << 10, sizeof(room));
}

// The kernel's copy stops at the first page that was never touched.
KEEP_FUNCTION static void in_untouched(void)
{
	FRAME_OF(1 << 20, 1);
}

KEEP_FUNCTION static void in_syscalls(void)
{
	REPEAT(1000) getppid();
}

#ifdef __x86_64__
// In by_hand.S. Each takes a count or a function to call.
void in_popped_return(long turns);
void in_rbx_frame(void (*function)(void));
void in_bare_leaf(long turns);
void in_bare_pusher(void (*function)(void));
void in_bare_framed(void (*function)(void));
extern const char jit_template[], jit_template_end[];

KEEP_FUNCTION static void in_register(void)
{
	REPEAT(100) in_popped_return(budget_ms ? 2000 : 2);
	REPEAT(20000) in_rbx_frame(in_saver);
}

KEEP_FUNCTION static void in_no_cfi(void)
{
	REPEAT(100) in_bare_leaf(budget_ms ? 2000 : 2);
	REPEAT(20000) in_bare_pusher(in_saver);
	REPEAT(20000) in_bare_framed(in_saver);
}

KEEP_FUNCTION static void in_jit(void)
{
	char *room = alloca((size_t)budget_ms % 64 + 8); // A frame pointer that could be followed.
	USE(room);
	void *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, jit_template, (uintptr_t)jit_template_end - (uintptr_t)jit_template);
	mprotect(code, PAGE, PROT_READ | PROT_EXEC);
	REPEAT(20000)((void (*)(void (*)(void)))code)(in_saver);
}

KEEP_FUNCTION static void *in_survivor(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	in_sparse();
	in_jit();
	return main_thread;
}

// The main thread exits, and another carries on.
KEEP_FUNCTION static void in_orphan(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, in_survivor, (void *)pthread_self());
	pthread_exit(NULL);
}
#endif

#define SHAPE(name) {#name, in_##name},

// clang-format off
static const struct {
	const char *name;
	void (*run)(void);
} shapes[] = {
	SHAPE(plain) SHAPE(prologues) SHAPE(plt) SHAPE(qsort) SHAPE(vdso) SHAPE(signal)
	SHAPE(other_stack) SHAPE(alloca) SHAPE(realigned) SHAPE(thread) SHAPE(fork) SHAPE(exec)
	SHAPE(recursion) SHAPE(large) SHAPE(sparse) SHAPE(huge) SHAPE(untouched) SHAPE(syscalls)
#ifdef __GLIBC__
	SHAPE(context)
#endif
#ifdef __x86_64__
	SHAPE(register) SHAPE(no_cfi) SHAPE(jit) SHAPE(orphan)
#endif
};
// clang-format on

KEEP_FUNCTION int main(int argc, char **argv)
{
	arguments = argv;
	budget_ms = argument_or(argc, argv, 1, 0);
	for (int i = 2; i < argc; i++) {
		for (size_t j = 0; j < sizeof(shapes) / sizeof(shapes[0]); j++) {
			if (!strcmp(argv[i], shapes[j].name))
				shapes[j].run();
		}
	}
	return 0;
}
