#include "sample/recorder/urgency.h"

#include "base/clock.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORT_SLICE_NS (100 * NS_PER_US)
#define URGENT_NICENESS (-10)

// struct sched_attr, which older C libraries lack and whose kernel header clashes with them.
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

void ask_for_prompt_wakeups(void)
{
	struct scheduling now = {};
	if (syscall(SYS_sched_getattr, 0, &now, sizeof(now), 0) || now.policy != SCHED_OTHER)
		return;
	// Since Linux 6.12 anyone may ask for a shorter slice, and preempts longer ones on waking.
	now.runtime = SHORT_SLICE_NS;
	syscall(SYS_sched_setattr, 0, &now, 0);
	// This takes privileges. A user who ran prec with nice meant it.
	if (!now.nice)
		setpriority(PRIO_PROCESS, 0, URGENT_NICENESS);
}

bool make_real_time(pthread_t thread)
{
	// Threads that it starts, such as a browser's, must not have the same right.
	return !pthread_setschedparam(thread, SCHED_FIFO | SCHED_RESET_ON_FORK,
				      &(struct sched_param){.sched_priority = 1});
}

bool real_time_is_welcome(void)
{
	// Past this limit on running without a pause, the kernel would kill us.
	struct rlimit unpaused = {};
	getrlimit(RLIMIT_RTTIME, &unpaused);
	return sched_getscheduler(0) == SCHED_OTHER && getpriority(PRIO_PROCESS, 0) <= 0 &&
	       unpaused.rlim_cur == RLIM_INFINITY;
}
