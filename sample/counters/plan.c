#include "sample/counters/plan.h"

#include "base/file.h"
#include "base/text.h"
#include "sample/counters/terms.h"
#include "sample/describe.h"
#include "sample/machine.h"

#include <errno.h>
#include <inttypes.h>

// The kernel's timer fires no more often, yet would report the period that was asked for.
#define SHORTEST_CLOCK_PERIOD_NS 10000
#define FEWEST_SAMPLES_IN_RING 8
#define MODEST_STACK_SIZE 32768U
#define LONGEST_READER_DELAY_NS (15 * NS_PER_MS)
// For an event whose rate cannot be known beforehand.
#define ASSUMED_FREQUENCY 20000
#define COMMON_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

// With its registers, and without its chain or stack.
#define LARGEST_BARE_SAMPLE 384

struct planner {
	struct plan *plan;
	const struct sampling *sampling;
	const struct site *site;
	const struct notices *notices;
	uint64_t highest_frequency, chain_limit;
	bool counts_losses, inherits_reads, has_one_event;
};

static void use_sample_clock(struct perf_event_attr *attr)
{
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

union event_attr ring_owner_attr(size_t watermark)
{
	union event_attr attr = dummy_attr();
	use_sample_clock(&attr.fields);
	attr.fields.watermark = 1;
	attr.fields.wakeup_watermark = (uint32_t)watermark;
	return attr;
}

// Keeps the change to the tracker if the kernel knows the feature.
static bool try_tracker(struct plan *plan, const union event_attr *changed)
{
	union event_attr trial = *changed;
	trial.fields.disabled = trial.fields.inherit = 1;
	int fd = counter_open(&trial, (struct counter_place){0, ANY_CPU, -1}, -1);
	if (fd < 0)
		return false;
	close(fd);
	plan->tracker = *changed;
	return true;
}

static void plan_tracker(struct planner *planner)
{
	struct plan *plan = planner->plan;
	plan->tracker = dummy_attr();
	struct perf_event_attr *tracker = &plan->tracker.fields;
	use_sample_clock(tracker);
	tracker->sample_type = COMMON_FIELDS;
	tracker->sample_id_all = tracker->task = tracker->comm = tracker->comm_exec =
		tracker->mmap = tracker->mmap2 = 1;
	tracker->inherit = planner->site->kind != TARGET_CPUS;
	tracker->disabled = tracker->enable_on_exec = planner->site->kind == TARGET_COMMAND;

	union event_attr changed = plan->tracker;
	changed.fields.build_id = 1; // Linux 5.12
	try_tracker(plan, &changed);
	changed = plan->tracker;
	changed.fields.read_format = PERF_FORMAT_LOST; // 6.0
	planner->counts_losses = try_tracker(plan, &changed);
	// One such counter stops the kernel from swapping a parent's counters with its child's,
	// whereby the parent's progress towards its next sample would die with the child.
	changed = plan->tracker;
	changed.fields.sample_type |= PERF_SAMPLE_READ; // 6.12
	planner->inherits_reads = try_tracker(plan, &changed);
}

static struct error *refuse_term(const struct event *event, const char *term, const char *reason,
				 const char *instead)
{
	return error_hint(
		error_new("%s: the term %s cannot be recorded: %s", event->requested, term, reason),
		"%s", instead);
}

static struct error *check_terms(const struct event *event, const struct site *site)
{
	if (event->aux_term)
		return refuse_term(event, event->aux_term, "prec does not read AUX area traces",
				   "leave it out");
	if (event->attr.fields.write_backward)
		return refuse_term(event, "overwrite",
				   "prec drains the kernel's rings as they fill",
				   "use --ring SIZE to keep only the latest samples");
	if (event->rate_chosen && !event->attr.fields.sample_period)
		return refuse_term(event, event->attr.fields.freq ? "freq=0" : "period=0",
				   "it would never sample",
				   "give at least 1, or count with `prec stat`");
	if (event->percore)
		return refuse_term(event, "percore", "it adds up counts, not samples",
				   "use it with `prec stat`, or `prec report --sort cpu`");
	if (event->cpu_wide && site->kind != TARGET_CPUS)
		return error_hint(
			error_new("%s counts for a whole package, and cannot sample a task",
				  event->name),
			"use: prec stat -a -e %s", event->requested);
	return NULL;
}

static struct error *set_rate(struct planner *planner, const struct event *event,
			      struct perf_event_attr *attr)
{
	const struct sampling *sampling = planner->sampling;
	bool asked = attr->sample_period || sampling->period || sampling->frequency;
	if (!attr->sample_period) {
		bool every_hit = !asked && (attr->type == PERF_TYPE_TRACEPOINT ||
					    attr->type == PERF_TYPE_BREAKPOINT);
		attr->freq = !sampling->period && !every_hit;
		attr->sample_period = every_hit ? 1 : sampling->period ?: sampling->frequency ?: DEFAULT_FREQUENCY;
	}
	if (!attr->freq && attr->sample_period > INT64_MAX)
		return error_hint(error_new("the period of %s is too large", event->name),
				  "the largest is %" PRId64, INT64_MAX);
	if (!attr->freq || attr->sample_freq <= planner->highest_frequency)
		return NULL;
	if (asked && attr->sample_freq != HIGHEST_FREQUENCY) {
		if (sampling->strict)
			return error_hint(
				error_new("%llu Hz is above kernel.perf_event_max_sample_rate",
					  attr->sample_freq),
				"use -F %" PRIu64 " or less", planner->highest_frequency);
		notice(planner->notices,
		       "sampling %s at %" PRIu64
		       " Hz, the most that kernel.perf_event_max_sample_rate allows",
		       event->name, planner->highest_frequency);
	}
	attr->sample_freq = planner->highest_frequency;
	return NULL;
}

// Says whether the period had to be raised.
static bool settle_clock(struct perf_event_attr *attr)
{
	uint64_t period = attr->freq ? NS_PER_S / attr->sample_freq : attr->sample_period;
	attr->freq = 0;
	attr->sample_period = MAX(period, SHORTEST_CLOCK_PERIOD_NS);
	return period < SHORTEST_CLOCK_PERIOD_NS;
}

static struct error *set_stacks(const struct planner *planner, struct planned_counter *counter)
{
	const struct sampling *sampling = planner->sampling;
	const struct event *event = counter->event;
	struct perf_event_attr *attr = &counter->attr.fields;
	enum call_graph method = event->call_graph ?: sampling->call_graph.method;
	if (!method)
		method = sampling->wall || event->stack_size || attr->sample_max_stack
				 ? CALL_GRAPH_DWARF
				 : CALL_GRAPH_NONE;
	uint64_t depth = attr->sample_max_stack ?: sampling->call_graph.depth;
	if (method != CALL_GRAPH_DWARF && event->stack_size)
		return refuse_term(event, "stack-size", "only call-graph=dwarf copies the stack",
				   "use -g or call-graph=dwarf with it");
	if (method == CALL_GRAPH_NONE && attr->sample_max_stack)
		return refuse_term(event, "max-stack", "stacks are turned off",
				   "leave out one of the two");
	if (depth > MAX_STACK_FRAMES || (method == CALL_GRAPH_FP && depth > planner->chain_limit))
		return error_hint(error_new("%s: a max-stack of %" PRIu64 " is too deep",
					    event->requested, depth),
				  "frame pointers go to %" PRIu64
				  " (kernel.perf_event_max_stack), and -g to %d",
				  planner->chain_limit, MAX_STACK_FRAMES);
	counter->stacks = (struct stack_method){method, 0, depth ?: MAX_STACK_FRAMES,
						planner->chain_limit, false};
	if (method == CALL_GRAPH_NONE)
		return NULL;

	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	// One more than is kept shows whether there were more.
	counter->stacks.chain_limit = MIN(counter->stacks.most_frames + 1, planner->chain_limit);
	attr->sample_max_stack = (uint16_t)counter->stacks.chain_limit;
	if (method != CALL_GRAPH_LBR) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = counter->stacks.register_mask = unwind_register_mask();
	}
	if (method == CALL_GRAPH_FP) {
		attr->sample_stack_user = CHAIN_STACK_BYTES;
	} else if (method == CALL_GRAPH_DWARF) {
		uint32_t chosen =
			event->stack_size ? event->stack_size : sampling->call_graph.stack_size;
		counter->stack_size_chosen = chosen;
		attr->sample_stack_user = chosen ? chosen : MAX_STACK_SIZE;
	} else {
		if (attr->branch_sample_type)
			return error_hint(error_new("%s: LBR cannot hold both stacks and branches",
						    event->requested),
					  "use -g for the stacks");
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
					   PERF_SAMPLE_BRANCH_NO_CYCLES |
					   PERF_SAMPLE_BRANCH_NO_FLAGS;
	}
	return NULL;
}

static void set_scope(const struct planner *planner, struct planned_counter *counter, bool leads)
{
	const struct target *target = planner->site->target;
	const struct event *event = counter->event;
	struct perf_event_attr *attr = &counter->attr.fields;
	// A member runs whenever its leader does.
	attr->disabled = leads;
	attr->enable_on_exec = leads && planner->site->kind == TARGET_COMMAND && !target->delay_ns;
	attr->inherit = event_inherits(event, planner->site);
	if (!leads)
		attr->inherit = planner->plan->counters.items[counter->leader].attr.fields.inherit;
	if (attr->inherit && event->sample_read && leads && !planner->inherits_reads) {
		notice(planner->notices,
		       "%s leaves out new threads and children: with :S they need Linux 6.12",
		       event->name);
		attr->inherit = 0;
	}
	if (planner->sampling->only_level && !event->levels_chosen) {
		attr->exclude_user = planner->sampling->only_level == LEVEL_KERNEL;
		attr->exclude_kernel = attr->exclude_hv =
			planner->sampling->only_level == LEVEL_USER;
	}
	use_sample_clock(attr);
	attr->sample_id_all = 1;
	attr->sample_type = COMMON_FIELDS | PERF_SAMPLE_IP;
	attr->read_format = planner->counts_losses ? PERF_FORMAT_LOST : 0;
}

static struct error *set_sampling(struct planner *planner, struct planned_counter *counter)
{
	const struct event *event = counter->event;
	struct perf_event_attr *attr = &counter->attr.fields;
	TRY(set_rate(planner, event, attr));
	if (is_clock(attr) && settle_clock(attr))
		notice(planner->notices, "sampling %s every 10 us, the kernel's shortest period",
		       event->name);
	// With a fixed period, asking for this field makes software events sample every hit.
	// At a period of 1 that is wanted: one hit of a tracepoint may count thousands, and would
	// otherwise be sampled as often.
	if (attr->freq || (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (event->sample_read) {
		attr->sample_type |= PERF_SAMPLE_READ;
		attr->read_format |= PERF_FORMAT_GROUP;
	}
	if (event->tracepoint)
		attr->sample_type |= PERF_SAMPLE_RAW;
	if (!attr->branch_sample_type && !event->branches_chosen)
		attr->branch_sample_type = planner->sampling->branch_filter;
	TRY(set_stacks(planner, counter));
	if (attr->branch_sample_type)
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
	return NULL;
}

// Trials run on ourselves, so that a refusal is about the event and not about the target.
static struct error *trial_place(const struct site *site, const struct event *event,
				 struct counter_place *ret)
{
	*ret = (struct counter_place){site->kind == TARGET_CPUS ? EVERY_TASK : 0, ANY_CPU,
				      site->cgroup_fd};
	return event_first_cpu(event, &site->cpus, &ret->cpu);
}

static bool counts_cycles(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr.fields;
	return (attr->type == PERF_TYPE_HARDWARE &&
		(uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES) ||
	       starts_with(event->requested, "cpu/cycles,") ||
	       starts_with(event->requested, "cpu/cycles/");
}

static void stand_in_clock(const struct planner *planner, struct planned_counter *counter,
			   struct trace_event *described)
{
	struct perf_event_attr *attr = &counter->attr.fields;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->config1 = attr->config2 = attr->precise_ip = 0;
	attr->exclude_guest = counter->event->attr.fields.exclude_guest;
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	bool one_level =
		counter->event->levels_chosen && attr->exclude_user != attr->exclude_kernel;
	described->flags |= EVENT_STAND_IN;
	described->name = !one_level	       ? "cpu-clock"
			  : attr->exclude_user ? "cpu-clock:k"
					       : "cpu-clock:u";

	AUTO_BUFFER detail = {};
	if (counter->role == ROLE_SAMPLER && !attr->freq) {
		double gigahertz = machine_gigahertz();
		buffer_printf(&detail, " (%llu cycles at %.2f GHz", attr->sample_period, gigahertz);
		attr->sample_period =
			(uint64_t)MIN((double)attr->sample_period / gigahertz + 0.5, 0x1p62);
		buffer_add_text(&detail,
				settle_clock(attr) ? ", held to the kernel's floor)" : ")");
	}
	if (counter->role == ROLE_SAMPLER)
		settle_clock(attr);
	AUTO_FREE char *rate =
		attr->sample_period
			? str_printf(" every %s", format_duration(attr->sample_period).text)
			: str_copy("");
	notice(planner->notices, "no hardware counter for cycles here: using cpu-clock%s%s", rate,
	       buffer_string(&detail));
}

static bool happens_only_in_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

static struct error *negotiate(struct planner *planner, struct planned_counter *counter,
			       struct trace_event *described)
{
	const struct event *event = counter->event;
	struct counter_place place = {};
	TRY(trial_place(planner->site, event, &place));
	struct agreement agreement;
	int errnum = counter_negotiate(event, &counter->attr, place, &agreement);
	bool kernel_denied = agreement.kernel_denied;
	bool no_counter = counter_is_missing(errnum, &counter->attr.fields);
	if (no_counter && counts_cycles(event) && !planner->sampling->strict &&
	    !counter->attr.fields.branch_sample_type) {
		stand_in_clock(planner, counter, described);
		errnum = counter_negotiate(event, &counter->attr, place, &agreement);
	}
	// In user mode it opens, and then never samples.
	bool mute = !errnum && kernel_denied && happens_only_in_kernel(&counter->attr.fields);
	if (mute && (planner->has_one_event || planner->sampling->strict)) {
		close(agreement.fd);
		counter->attr.fields.exclude_kernel = 0;
		errnum = EACCES;
	} else if (mute) {
		notice(planner->notices,
		       "'%s' needs kernel mode, so it will stay at zero; see `prec doctor`",
		       event->name);
	}
	if (errnum)
		return counter_refusal(errnum, event, &counter->attr, place);
	if (kernel_denied || agreement.kernel_denied)
		described->flags |= EVENT_KERNEL_DENIED;
	if (!event->tracepoint) {
		close(agreement.fd);
		return NULL;
	}
	// Closing it now would take the tracepoint down again, which is slow.
	vec_push(&planner->plan->trial_fds, agreement.fd);
	return NULL;
}

static void describe(const struct planned_counter *counter, struct trace_event *described)
{
	describe_attr(&counter->attr.fields, counter->stacks.call_graph, described);
	described->most_shown = counter->event->most_shown;
	described->leader = counter->leader;
	described->flags |= (counter->role == ROLE_FOLLOWER ? EVENT_FOLLOWER : 0) |
			    (counter->event->time == CHOICE_NO ? EVENT_UNTIMED : 0);
}

static struct error *make_follower(struct planned_counter *counter,
				   const struct planned_counter *leader)
{
	const struct event *event = counter->event;
	if (event->attr.fields.sample_period || event->call_graph || event->stack_size ||
	    event->attr.fields.sample_max_stack || event->branches_chosen || event->time)
		return error_hint(
			error_new(
				"%s: period, freq, call-graph, stack-size, max-stack, branch_type and time have no effect, as with :S only the group's leader samples",
				event->requested),
			"put them on %s", leader->event->name);
	counter->role = ROLE_FOLLOWER;
	counter->stacks = leader->stacks;
	return NULL;
}

static struct error *add_counter(struct planner *planner, const struct event *event, int leader,
				 enum counter_role role)
{
	struct plan *plan = planner->plan;
	struct planned_counter counter = {.attr = event->attr,
					  .event = event,
					  .role = role,
					  .leader = leader,
					  .described_as = (uint16_t)plan->events.len};
	struct trace_event described = {.name = event->name, .requested = event->requested};
	bool leads = leader == NO_LEADER || (size_t)leader == plan->counters.len;
	TRY(check_terms(event, planner->site));
	TRY(check_scope_terms(event, leads ? event : plan->counters.items[leader].event,
			      planner->site));
	set_scope(planner, &counter, leads);
	bool follows = !leads && plan->counters.items[leader].event->sample_read;
	if (!leads && !follows && event->sample_read)
		return error_hint(error_new("%s: the modifier S is for a whole group or its leader",
					    event->requested),
				  "write {...}:S, with the event that is to sample first");
	if (follows)
		TRY(make_follower(&counter, &plan->counters.items[leader]));
	else
		TRY(set_sampling(planner, &counter));
	TRY(negotiate(planner, &counter, &described));
	describe(&counter, &described);
	plan->has_kernel |= !counter.attr.fields.exclude_kernel;
	vec_push(&plan->counters, counter);
	vec_push(&plan->events, described);
	return NULL;
}

// The first counter of the group that does not open beside those before it, or NULL.
static const struct planned_counter *misfit(const struct plan *plan, size_t first,
					    struct counter_place place, int *errnum)
{
	const struct planned_counter *group = &plan->counters.items[first];
	AUTO_FREE_VEC VEC(union event_attr) attrs = {};
	while (first + attrs.len < plan->counters.len && group[attrs.len].leader == (int)first)
		vec_push(&attrs, group[attrs.len].attr);
	size_t fitting = counter_try_group(attrs.items, attrs.len, place, errnum);
	return fitting < attrs.len ? &group[fitting] : NULL;
}

static struct error *check_group(struct planner *planner, size_t first)
{
	struct plan *plan = planner->plan;
	const struct planned_counter leader = plan->counters.items[first];
	struct counter_place place = {};
	int errnum;
	TRY(trial_place(planner->site, leader.event, &place));
	const struct planned_counter *member = misfit(plan, first, place, &errnum);
	if (!member)
		return NULL;
	if (!(leader.event->weak_group || member->event->weak_group) || leader.event->sample_read)
		return counter_refusal(errnum, member->event, &member->attr, place);
	notice(planner->notices,
	       "the group of %s does not open whole, so its events are sampled apart",
	       leader.event->name);
	for (size_t i = first;
	     i < plan->counters.len && plan->counters.items[i].leader == (int)first; i++) {
		struct planned_counter *counter = &plan->counters.items[i];
		counter->leader = plan->events.items[i].leader = NO_LEADER;
		counter->attr.fields.disabled = 1;
		counter->attr.fields.enable_on_exec = leader.attr.fields.enable_on_exec;
	}
	return NULL;
}

// Running time comes from a clock, and blocked time from the records of its context switches.
static struct error *add_wall(struct planner *planner)
{
	struct plan *plan = planner->plan;
	if (planner->site->target->cpus.len)
		return error_hint(
			error_new(
				"--wall cannot be combined with -C: a thread may wake on any CPU"),
			"use -a, -G or -p");
	TRY(event_list_parse(&plan->own_events, "cpu-clock/name=wall/,context-switches/period=1/"));
	plan->wall_event = (int)plan->events.len;
	TRY(add_counter(planner, &plan->own_events.items[0], NO_LEADER, ROLE_SAMPLER));
	vec_last(&plan->events).requested = "wall";
	struct planned_counter *clock = &vec_last(&plan->counters);
	clock->attr.fields.context_switch = 1;
	// A switch happens in the kernel, so without kernel mode it is never sampled.
	if (clock->attr.fields.exclude_kernel || clock->stacks.call_graph == CALL_GRAPH_NONE)
		return NULL;
	TRY(add_counter(planner, &plan->own_events.items[1], NO_LEADER, ROLE_SWITCH_STACK));
	plan->events.len--;
	vec_last(&plan->counters).described_as = (uint16_t)plan->wall_event;
	return NULL;
}

struct error *plan_make(struct plan *plan, const struct event_list *events,
			const struct sampling *sampling, const struct site *site,
			const struct notices *notices)
{
	*plan = (struct plan){.wall_event = -1};
	if (events->len >= MAX_TRACE_EVENTS)
		return error_hint(error_new("%zu events are too many", events->len),
				  "a recording takes fewer than %d", MAX_TRACE_EVENTS);
	struct planner planner = {
		.plan = plan,
		.sampling = sampling,
		.site = site,
		.notices = notices,
		.has_one_event = events->len + sampling->wall == 1,
		.highest_frequency = (uint64_t)file_number(
			100000, "/proc/sys/kernel/perf_event_max_sample_rate"),
		.chain_limit = (uint64_t)file_number(PERF_MAX_STACK_DEPTH,
						     "/proc/sys/kernel/perf_event_max_stack"),
	};
	plan_tracker(&planner);
	vec_for(event, events)
		TRY(add_counter(&planner, event, event->leader, ROLE_SAMPLER));
	for (size_t i = 0; i < plan->counters.len; i++) {
		if (plan->counters.items[i].leader == (int)i)
			TRY(check_group(&planner, i));
	}
	return sampling->wall ? add_wall(&planner) : NULL;
}

void plan_free(struct plan *plan)
{
	counters_close(plan->trial_fds.items, plan->trial_fds.len, plan->trial_fds.len);
	vec_free(&plan->trial_fds);
	vec_free(&plan->counters);
	vec_free(&plan->events);
	event_list_free(&plan->own_events);
}

uint32_t plan_stack_size(const struct plan *plan)
{
	uint32_t largest = 0;
	vec_for(counter, &plan->counters)
		largest = MAX(largest, counter->attr.fields.sample_stack_user);
	return largest;
}

static uint64_t samples_a_second(const struct perf_event_attr *attr)
{
	if (attr->freq)
		return attr->sample_freq;
	return is_clock(attr) ? howmany(NS_PER_S, attr->sample_period) : ASSUMED_FREQUENCY;
}

static uint64_t stacks_a_second(const struct plan *plan)
{
	uint64_t rate = 0;
	vec_for(counter, &plan->counters) {
		if (counter->attr.fields.sample_stack_user)
			rate += samples_a_second(&counter->attr.fields);
	}
	return rate;
}

uint64_t plan_time_to_fill(const struct plan *plan, size_t bytes)
{
	uint64_t bytes_a_second = 1;
	vec_for(counter, &plan->counters) {
		const struct perf_event_attr *attr = &counter->attr.fields;
		if (!is_clock(attr) || attr->context_switch || !attr->sample_period)
			return 0;
		uint64_t chain =
			attr->sample_type & PERF_SAMPLE_CALLCHAIN ? counter->stacks.chain_limit : 0;
		bytes_a_second +=
			samples_a_second(attr) *
			(LARGEST_BARE_SAMPLE + chain * sizeof(uint64_t) + attr->sample_stack_user);
	}
	return (uint64_t)((double)bytes * NS_PER_S / (double)bytes_a_second);
}

void plan_fit_ring(struct plan *plan, size_t ring_size, const struct notices *notices)
{
	// A sample takes its full room in the ring, however shallow the stack.
	bool roomy = ring_size / MAX_STACK_SIZE * NS_PER_S >=
		     stacks_a_second(plan) * LONGEST_READER_DELAY_NS;
	vec_for(counter, &plan->counters) {
		uint32_t *size = &counter->attr.fields.sample_stack_user;
		if (!roomy && !counter->stack_size_chosen)
			*size = MIN(*size, MODEST_STACK_SIZE);
	}
	uint32_t most = (uint32_t)MIN(ring_size / FEWEST_SAMPLES_IN_RING, UINT16_MAX + 1);
	if (plan_stack_size(plan) <= most)
		return;
	notice(notices,
	       "copying only %s of each stack, as the rings are just %s; see -m and ulimit -l",
	       format_size(most).text, format_size(ring_size).text);
	vec_for(counter, &plan->counters)
		counter->attr.fields.sample_stack_user =
			MIN(counter->attr.fields.sample_stack_user, most);
}
