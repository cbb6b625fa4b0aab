#include "sample/replay/description.h"

#include "mmap/perfdata/format.h"
#include "parse/generic.h"
#include "sample/describe.h"
#include "sample/machine.h"

#include <inttypes.h>

// Before an event could choose its own.
#define DEFAULT_CHAIN_LIMIT 127

static bool add_generic_name(struct buffer *name, const struct perf_event_attr *attr)
{
	// The upper half picks the PMU of a hybrid CPU.
	uint64_t config = attr->config & UINT32_MAX;
	for (const struct generic_event *event = generic_events; event->name; event++) {
		bool shorter = event->other_name && event->type == PERF_TYPE_HARDWARE &&
			       config <= PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
		if (event->type == attr->type && event->config == config)
			buffer_add_text(name, shorter ? event->other_name : event->name);
	}
	AUTO_NAMES caches = cache_event_names();
	vec_for(cache, &caches) {
		struct generic_event event;
		if (!name->len && generic_find(*cache, &event) && event.type == attr->type &&
		    event.config == config)
			buffer_add_text(name, *cache);
	}
	return name->len;
}

// Old files, and those that perf did not finish, hold only the attributes.
static const char *make_up_name(struct recording *recording, const struct perf_event_attr *attr)
{
	const struct tracepoint_format *format = recording_tracepoint(recording, attr->config);
	if (attr->type == PERF_TYPE_TRACEPOINT && format && *format->name)
		return format->name;
	AUTO_BUFFER name = {};
	if (attr->type == PERF_TYPE_RAW)
		buffer_printf(&name, "raw 0x%" PRIx64, (uint64_t)attr->config);
	else if (!add_generic_name(&name, attr))
		buffer_printf(&name, "type %u config 0x%" PRIx64, attr->type,
			      (uint64_t)attr->config);
	bool one_level = attr->exclude_kernel || attr->exclude_user;
	if (one_level || attr->precise_ip)
		buffer_printf(&name, ":%s%s%.*s", one_level && !attr->exclude_kernel ? "k" : "",
			      one_level && !attr->exclude_user ? "u" : "", (int)attr->precise_ip,
			      "ppp");
	return string_pool_keep(&recording->strings, buffer_string(&name));
}

static enum call_graph call_graph_of(const struct perf_event_attr *attr)
{
	uint64_t type = attr->sample_type;
	if (type & PERF_SAMPLE_BRANCH_STACK &&
	    attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		return CALL_GRAPH_LBR;
	if (type & PERF_SAMPLE_REGS_USER && type & PERF_SAMPLE_STACK_USER)
		return CALL_GRAPH_DWARF;
	return type & PERF_SAMPLE_CALLCHAIN ? CALL_GRAPH_FP : CALL_GRAPH_NONE;
}

static void describe_event(struct description *description, struct recording *recording,
			   size_t position)
{
	const struct recorded_event *event = &recording->events.items[position];
	const struct perf_event_attr *attr = &event->attr;
	struct stack_method *method = &description->methods[position];
	*method = (struct stack_method){
		.call_graph = call_graph_of(attr),
		.register_mask = attr->sample_regs_user,
		.most_frames = MAX_STACK_FRAMES,
		.chain_limit = attr->sample_max_stack ?: DEFAULT_CHAIN_LIMIT,
		.finished = starts_with(recording->version ?: "", EXPORTED_BY_PREC),
	};
	const char *name = event->name ?: make_up_name(recording, attr);
	struct trace_event *described = &description->events[position];
	*described = (struct trace_event){.name = name, .requested = name, .leader = event->leader};
	bool follows = event->leader >= 0 && (size_t)event->leader != position &&
		       attr->sample_type & PERF_SAMPLE_READ && !attr->sample_period;
	if (follows)
		*method = description->methods[event->leader];
	describe_attr(attr, method->call_graph, described);
	if (attr->type != PERF_TYPE_TRACEPOINT)
		described->flags &= ~(uint32_t)EVENT_TEXT;
	described->flags |= (follows ? EVENT_FOLLOWER : 0) |
			    (attr->sample_type & PERF_SAMPLE_TIME ? 0 : EVENT_UNTIMED);
}

// A file that perf did not finish does not say, and is most likely at home here.
static uint16_t machine_of(const char *arch)
{
	if (!arch)
		return NATIVE_MACHINE;
	if (!strcmp(arch, "x86_64"))
		return EM_X86_64;
	return !strcmp(arch, "aarch64") || !strcmp(arch, "arm64") ? EM_AARCH64 : EM_NONE;
}

static const char *version_of(struct recording *recording)
{
	const char *version = recording->version ?: "";
	if (!*version || starts_with(version, EXPORTED_BY_PREC))
		return version;
	AUTO_FREE char *text = str_printf("perf %s", version);
	return string_pool_keep(&recording->strings, text);
}

void description_make(struct description *description, struct recording *recording)
{
	size_t count = recording->events.len;
	description->machine = machine_of(recording->arch);
	description->events = mem_alloc(count, sizeof(*description->events));
	description->methods = mem_alloc(count, sizeof(*description->methods));
	for (size_t i = 0; i < count; i++)
		describe_event(description, recording, i);
	const char *command = recording->command ?: "", *target = strstr(command, " -- ");
	description->info = (struct trace_info){
		.command = command,
		.target = target ? target + strlen(" -- ") : "a recording by perf",
		.version = version_of(recording),
		.host = recording->host ?: "",
		.kernel = recording->kernel ?: "",
		.arch = recording->arch ?: "",
		.cpu_model = recording->cpu_model ?: "",
		.cpu_count = recording->cpu_count,
		.start_ns = recording->first_ns,
		.start_real_ns = recording->clock_real_ns
					 ? recording->clock_real_ns + recording->first_ns -
						   recording->clock_ns
					 : 0,
		.events = description->events,
		.event_count = count,
	};
}

void description_free(struct description *description)
{
	free(description->events);
	free(description->methods);
}
