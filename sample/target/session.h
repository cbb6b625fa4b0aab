// The span of one measurement: runs the target's command, watches its tasks and the clock, and
// takes the signals that end it. A process has one session at a time, opened before any thread.
#pragma once
#include "sample/target/target.h"

struct session;

// Forks the command, if any, and holds it. `target` and `notices` must outlive the session.
MUST_USE struct error *session_open(const struct target *target, bool stdout_to_stderr,
				    const struct notices *notices, struct session **ret);
// Puts back the signal mask and the limit on descriptors.
void session_free(struct session *session);
DEFINE_AUTO(session)

// Where counters go.
struct site {
	const struct target *target;
	enum target_kind kind;
	uint32_t command_pid; // 0 without a command.
	struct cpu_list cpus;
	int cgroup_fd; // Or -1.
};

const struct site *session_site(const struct session *session);

// Lets the command run and starts the clock.
MUST_USE struct error *session_start(struct session *session);

// After that has failed: 126 or 127, as from a shell. Else 0.
int session_start_status(const struct session *session);

// Becomes readable when session_check() has something new to say.
int session_fd(const struct session *session);
// How long to wait at most before the next check, in milliseconds, for poll().
int session_timeout(const struct session *session);

struct session_news {
	bool delay_over; // Said once, and only after a delay: enable the counters now.
	bool snapshot;	 // SIGUSR2.
	bool over;
};

struct session_news session_check(struct session *session);

// The CPU time of the targets while they were measured. Both are 0 if that is not known.
void session_cpu_time(const struct session *session, uint64_t *user_ns, uint64_t *system_ns);

// Whether there was a command, and it ended before any signal asked us to stop.
bool session_command_ended(const struct session *session);

// Whether a signal asked us to stop.
bool session_interrupted(const struct session *session);

// Waits for the command and gives its status. One that only set the duration is ended first, and
// then gives 0, as does none or one that was never started.
int session_finish(struct session *session);
