#include "sample/stat/setup.h"

#include "base/file.h"
#include "base/table.h"
#include "sample/counters/terms.h"

#include <errno.h>
#include <stdio.h>

struct context {
	struct stat_setup *setup;
	const struct site *site;
	const struct notices *notices;
	bool by_cpu;
};

static const char *sampling_term(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr.fields;
	const struct {
		bool given;
		const char *name;
	} terms[] = {
		{event->rate_chosen || attr->sample_period, attr->freq ? "freq" : "period"},
		{event->call_graph > CALL_GRAPH_NONE, "call-graph"},
		{event->stack_size, "stack-size"},
		{attr->sample_max_stack, "max-stack"},
		{attr->write_backward, "overwrite"},
		{event->time == CHOICE_YES, "time"},
		{attr->branch_sample_type, "branch_type"},
		{event->most_shown, "nr"},
		{event->aux_term, event->aux_term},
	};
	for (size_t i = 0; i < ARRAY_LEN(terms); i++) {
		if (terms[i].given)
			return terms[i].name;
	}
	return NULL;
}

static bool counts_tasks(const struct event *event, const struct site *site)
{
	return site->kind != TARGET_CPUS && !event->cpu_wide;
}

static struct error *check_terms(const struct event *event, const struct event *leader,
				 const struct site *site)
{
	if (sampling_term(event))
		return error_hint(
			error_new("%s: the term %s is about samples, and prec stat takes none",
				  event->requested, sampling_term(event)),
			"leave it out%s", event->aux_term ? "" : ", or use prec record");
	if (event->percore && counts_tasks(event, site))
		return error_hint(
			error_new(
				"%s: the term percore adds up whole CPUs, and the target is a task",
				event->requested),
			"use it with -a or -C");
	return check_scope_terms(event, leader, site);
}

static const struct cpu_list *candidate_cpus(const struct event *event, const struct site *site)
{
	return event->cpu_wide && event->cpus.len ? &event->cpus : &site->cpus;
}

// Trials run on ourselves, so that a refusal is about the event and not about the target.
static struct error *trial_place(const struct event *event, const struct site *site,
				 struct counter_place *ret)
{
	bool on_tasks = counts_tasks(event, site);
	*ret = (struct counter_place){on_tasks ? 0 : EVERY_TASK, ANY_CPU,
				      event->cpu_wide ? -1 : site->cgroup_fd};
	TRY(event_first_cpu(event, candidate_cpus(event, site), &ret->cpu));
	if (on_tasks)
		ret->cpu = event->cpu;
	return NULL;
}

// Adds the event's description, and its counter if it is supported.
static struct error *add_event(const struct context *context, const struct event *event)
{
	struct stat_setup *setup = context->setup;
	struct stat_counter counter = {.attr = event->attr, .event = event};
	struct perf_event_attr *attr = &counter.attr.fields;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	struct counter_place place = {};
	TRY(trial_place(event, context->site, &place));
	struct agreement agreement;
	int errnum = counter_negotiate(event, &counter.attr, place, &agreement);
	// Many PMUs cannot leave the kernel out, so privilege is what they lack.
	if (errnum == EINVAL && agreement.kernel_denied && attr->type >= PERF_TYPE_MAX)
		return counter_refusal(EACCES, event, &event->attr, place);
	if (errnum && !counter_is_missing(errnum, attr))
		return counter_refusal(errnum, event, &counter.attr, place);
	vec_push(&setup->events,
		 (struct counted_event){
			 .name = event->name,
			 .unit = event->unit,
			 .scale = event->scale,
			 .type = attr->type,
			 .config = attr->config,
			 .excluded_levels =
				 (uint8_t)(attr->exclude_user | attr->exclude_kernel << 1),
			 .supported = !errnum,
			 .is_clock = is_clock(attr),
			 // A clock runs in either mode, whatever is excluded.
			 .kernel_denied = agreement.kernel_denied && !errnum && !is_clock(attr),
			 .snapshot = event->snapshot,
		 });
	if (errnum)
		return NULL;
	vec_push(&setup->counters, counter);
	// Closing it now would take the kernel's hook down again, which is slow.
	setup->has_tracepoints |= attr->type == PERF_TYPE_TRACEPOINT;
	if (attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_SOFTWARE)
		vec_push(&setup->trial_fds, agreement.fd);
	else
		close(agreement.fd);
	return NULL;
}

static void set_scope(struct stat_counter *counter, const struct event *leader, bool leads,
		      const struct site *site)
{
	struct perf_event_attr *attr = &counter->attr.fields;
	counter->leads = leads;
	counter->on_tasks = counts_tasks(leader, site);
	attr->inherit = event_inherits(leader, site);
	attr->disabled = leads;
	attr->enable_on_exec = leads && counter->on_tasks && site->kind == TARGET_COMMAND;
	// The leader as typed may be one that is not supported.
	attr->pinned |= leads && leader->attr.fields.pinned;
	attr->exclusive |= leads && leader->attr.fields.exclusive;
}

// Makes one group of the counters from `first` on, or with :W as many as there are counters.
static struct error *form_group(const struct context *context, size_t first,
				const struct event *leader, bool *broken)
{
	struct stat_counter *group = context->setup->counters.items + first;
	size_t count = context->setup->counters.len - first, alike = count;
	AUTO_FREE_VEC VEC(union event_attr) attrs = {};
	bool weak = leader->weak_group;
	for (size_t i = 0; i < count; i++) {
		set_scope(&group[i], leader, !i, context->site);
		vec_push(&attrs, group[i].attr);
		weak |= group[i].event->weak_group;
		if (group[i].event->cpu_wide != leader->cpu_wide)
			alike = MIN(alike, i);
	}
	struct counter_place place = {};
	TRY(trial_place(leader, context->site, &place));
	int errnum = EINVAL;
	size_t fitting = alike < count || count == 1
				 ? alike
				 : counter_try_group(attrs.items, count, place, &errnum);
	*broken = fitting < count;
	if (!*broken)
		return NULL;
	if (!weak)
		return counter_refusal(errnum, group[fitting].event, &group[fitting].attr, place);
	notice(context->notices,
	       "the group of %s does not open whole, so its events are counted apart",
	       leader->name);
	for (size_t i = 0; i < count; i++)
		set_scope(&group[i], group[i].event, true, context->site);
	return NULL;
}

// From the real /sys whatever SYSFS_PATH says: counters are opened on the real CPUs.
static int topology(int cpu, const char *level)
{
	return (int)file_number(0, "/sys/devices/system/cpu/cpu%d/topology/%s_id", cpu, level);
}

// The row that a CPU's count goes to, among the event's, which start at `first`.
static size_t find_row(const struct context *context, size_t first, uint32_t event, bool by_core,
		       int cpu)
{
	struct counts *blank = &context->setup->blank;
	struct count row = {.event = event};
	if (by_core)
		snprintf(row.part, sizeof(row.part), "S%d-D%d-C%d",
			 topology(cpu, "physical_package"), topology(cpu, "die"),
			 topology(cpu, "core"));
	else if (context->by_cpu)
		snprintf(row.part, sizeof(row.part), "CPU%d", cpu);
	for (size_t i = first; i < blank->rows.len; i++) {
		if (!strcmp(blank->rows.items[i].part, row.part))
			return i;
	}
	vec_push(&blank->rows, row);
	return blank->rows.len - 1;
}

DEFINE_SET(package_set, int)

// `counter` is NULL for an event that is not supported. `guide` decides where it is opened.
static void add_rows(const struct context *context, uint32_t id, const struct event *event,
		     const struct event *guide, struct stat_counter *counter)
{
	size_t first = context->setup->blank.rows.len;
	if (counts_tasks(guide, context->site)) {
		context->setup->events.items[id].some_cpus =
			guide->cpu != ANY_CPU ||
			(guide->cpus.len && guide->cpus.len < context->site->cpus.len);
		size_t row = find_row(context, first, id, false, ANY_CPU);
		if (counter)
			vec_push(&counter->slots, (struct counter_slot){guide->cpu, row});
		return;
	}
	CLEANUP(package_set_free) struct package_set packages = {};
	vec_for(cpu, candidate_cpus(guide, context->site)) {
		if (!event_runs_on(guide, *cpu))
			continue;
		// Every CPU of a package would give the same count.
		bool is_new = true;
		if (event->per_package)
			package_set_add(&packages,
					topology(*cpu, "physical_package") * MAX_CPUS +
						topology(*cpu, "die"),
					&is_new);
		size_t row = is_new ? find_row(context, first, id, event->percore, *cpu) : NO_ROW;
		if (counter)
			vec_push(&counter->slots, (struct counter_slot){*cpu, row});
	}
}

// `members` are a group, or one event.
static struct error *add_group(const struct context *context, const struct event *members,
			       size_t count)
{
	struct stat_setup *setup = context->setup;
	size_t next = setup->counters.len, first_id = setup->events.len;
	for (size_t i = 0; i < count; i++) {
		TRY(check_terms(&members[i], members, context->site));
		TRY(add_event(context, &members[i]));
	}
	bool broken = false;
	if (next < setup->counters.len)
		TRY(form_group(context, next, members, &broken));
	for (size_t i = 0; i < count; i++) {
		bool supported = setup->events.items[first_id + i].supported;
		add_rows(context, (uint32_t)(first_id + i), &members[i],
			 broken ? &members[i] : members,
			 supported ? &setup->counters.items[next++] : NULL);
	}
	return NULL;
}

static void say_what_ignores_the_target(const struct context *context)
{
	const struct target *target = context->site->target;
	if (context->site->kind == TARGET_CPUS && !target->cpus.len && !target->cgroup)
		return;
	const struct event *first = NULL;
	size_t count = 0;
	vec_for(counter, &context->setup->counters) {
		if (counter->event->cpu_wide && !count++)
			first = counter->event;
	}
	if (first)
		notice(context->notices, "%s%s for the whole machine, not for the target alone",
		       first->name, count > 1 ? " and the events like it count" : " counts");
}

struct error *stat_setup_make(struct stat_setup *setup, const struct event_list *events,
			      bool by_cpu, const struct site *site, const struct notices *notices)
{
	struct context context = {setup, site, notices, by_cpu};
	for (size_t first = 0, end; first < events->len; first = end) {
		for (end = first + 1; end < events->len && events->items[end].leader == (int)first;)
			end++;
		TRY(add_group(&context, &events->items[first], end - first));
	}
	setup->blank.events = setup->events.items;
	setup->blank.event_count = setup->events.len;
	say_what_ignores_the_target(&context);
	return NULL;
}

void stat_setup_free(struct stat_setup *setup)
{
	counters_close(setup->trial_fds.items, setup->trial_fds.len, setup->has_tracepoints);
	vec_free(&setup->trial_fds);
	vec_for(counter, &setup->counters)
		vec_free(&counter->slots);
	vec_free(&setup->counters);
	vec_free(&setup->events);
	vec_free(&setup->blank.rows);
}
