// prec's own counters and rings on a command, with no reader behind them.
#pragma once
#include "sample/counters/counters.h"
#include "sample/recorder/urgency.h"

#include <poll.h>
#include <stdio.h>

struct capture {
	struct target target;
	struct session *session;
	struct event_list events;
	struct plan plan;
	struct rings rings;
};

static inline void capture_check(struct error *error)
{
	if (error) {
		fprintf(stderr, "%s\n", error->message);
		exit(1);
	}
}

static inline void ignore_counter(void *context, size_t ring, uint64_t id, size_t planned)
{
	(void)context, (void)ring, (void)id, (void)planned;
}

static inline void capture_open(struct capture *capture, char **command, uint64_t frequency,
				bool stacks)
{
	capture->target.command = command;
	capture_check(session_open(&capture->target, false, NULL, &capture->session));
	const struct site *site = session_site(capture->session);
	struct sampling sampling = {.frequency = frequency,
				    .call_graph.method =
					    stacks ? CALL_GRAPH_DWARF : CALL_GRAPH_NONE};
	capture_check(event_list_parse(&capture->events, "cpu-clock"));
	capture_check(plan_make(&capture->plan, &capture->events, &sampling, site, NULL));
	capture_check(
		rings_open(&capture->rings, &site->cpus, 0, plan_stack_size(&capture->plan), NULL));
	struct counters *counters = counters_new(&capture->plan, &capture->rings, site,
						 (struct counter_listener){ignore_counter, NULL});
	capture_check(counters_add(counters, (pid_t)site->command_pid, true));
}

typedef void record_taker(const struct perf_event_header *record);

static inline void capture_drain(struct ring *ring, record_taker *take)
{
	ring_begin(ring);
	for (const struct perf_event_header *record; (record = ring_peek(ring));
	     ring_advance(ring, record))
		take(record);
	ring_release(ring);
}

// Until the command ends, or the target's duration.
static inline void capture_run(struct capture *capture, record_taker *take)
{
	AUTO_FREE_VEC VEC(struct pollfd) polled = {};
	vec_push(&polled, (struct pollfd){session_fd(capture->session), POLLIN, 0});
	vec_for(cpu, &capture->rings)
		vec_push(&polled, (struct pollfd){cpu->samples.fd, POLLIN, 0});
	ask_for_prompt_wakeups();
	capture_check(session_start(capture->session));
	for (bool over = false; !over;) {
		poll(polled.items, polled.len, session_timeout(capture->session));
		over = session_check(capture->session).over;
		vec_for(cpu, &capture->rings) {
			capture_drain(cpu->processes.ring, take);
			capture_drain(cpu->samples.ring, take);
		}
	}
}
