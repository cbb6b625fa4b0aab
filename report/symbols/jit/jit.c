#include "report/symbols/jit/jit.h"

#include "base/clock.h"
#include "report/symbols/jit/jitdump.h"
#include "report/symbols/jit/perf_map.h"

#define MAX_WAITING 65536
// Threads log their code in an order slightly different from that of its times.
#define READ_AHEAD_NS NS_PER_S

struct time_span {
	uint64_t first_ns, last_ns;
};

DEFINE_TABLE(waiting_samples, uint64_t, struct time_span)

struct jit_names {
	const struct jit_source *source;
	struct perf_map map;
	struct jitdump dump;
	int dump_fd;
	uint64_t looked_ns, looked_before_ns;
	struct waiting_samples waiting; // By address: samples that the jitdump may yet name.
	uint32_t changes;		// Other than to the two maps.
};

struct jit_names *jit_names_new(const struct jit_source *source)
{
	struct jit_names *names = NEW(struct jit_names);
	names->source = source;
	names->map.fd = names->dump_fd = -1;
	return names;
}

void jit_names_free(struct jit_names *names)
{
	if (!names)
		return;
	perf_map_free(&names->map);
	code_map_free(&names->dump.code);
	waiting_samples_free(&names->waiting);
	free(names);
}

static void catch_up(struct jit_names *names, uint64_t time_ns)
{
	bool last_call = time_ns == UINT64_MAX;
	if (!last_call)
		names->map.code.present_ns = names->dump.code.present_ns = time_ns;
	int dump_fd = names->source->dump_fd;
	if (time_ns > names->looked_ns || dump_fd != names->dump_fd) {
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
		names->looked_before_ns = names->looked_ns;
		// Samples from the future were recorded before this boot; their files are finished.
		names->looked_ns = !last_call && time_ns > now_ns ? time_ns + NS_PER_S : now_ns;
		perf_map_update(&names->map, names->source, names->looked_before_ns, last_call);
		if (dump_fd != names->dump_fd) {
			names->dump = (struct jitdump){.code = names->dump.code};
			names->changes++;
		}
		names->dump_fd = dump_fd;
		if (dump_fd >= 0)
			jitdump_update(&names->dump, dump_fd);
	}
	if (dump_fd >= 0)
		jitdump_read(&names->dump, dump_fd, names->looked_before_ns,
			     MAX(time_ns, time_ns + READ_AHEAD_NS));
}

static void wait_for_name(struct jit_names *names, uint64_t address, uint64_t time_ns)
{
	// The next sample there must be seen too, to widen the span.
	names->changes += names->dump_fd >= 0;
	struct waiting_samples_entry *entry = waiting_samples_find(&names->waiting, address);
	if (entry)
		entry->value = (struct time_span){MIN(entry->value.first_ns, time_ns),
						  MAX(entry->value.last_ns, time_ns)};
	else if (names->dump_fd >= 0 && names->waiting.len < MAX_WAITING)
		waiting_samples_add(&names->waiting, address, NULL)->value =
			(struct time_span){time_ns, time_ns};
}

static const struct jit_function *name_sample(struct jit_names *names, uint64_t address,
					      uint64_t time_ns)
{
	const struct jit_function *function = code_map_at(&names->dump.code, address, time_ns);
	if (function && !jitdump_may_be_behind(&names->dump, time_ns))
		return function;
	// A line may be written some time after its code first ran.
	function = code_map_at(&names->map.code, address, time_ns)
			   ?: code_map_only(&names->map.code, address);
	if (!function)
		wait_for_name(names, address, time_ns);
	return function;
}

static const struct jit_function *name_waiting(struct jit_names *names, uint64_t address)
{
	const struct code_map *dump = &names->dump.code;
	struct waiting_samples_entry *entry = waiting_samples_find(&names->waiting, address);
	const struct jit_function *function;
	if (entry) {
		struct time_span span = entry->value;
		function = code_map_at(dump, address, span.last_ns);
		if (function != code_map_at(dump, address, span.first_ns))
			return NULL;
		if (!function && !names->dump.has_times)
			function = code_map_only(dump, address);
	} else {
		function = code_map_only(dump, address);
	}
	function = function ?: code_map_only(&names->map.code, address);
	// Samples that stay unnamed will be asked about again, along with later ones.
	if (function && entry)
		waiting_samples_remove(&names->waiting, entry);
	return function;
}

bool jit_names_find(struct jit_names *names, uint64_t address, uint64_t time_ns,
		    struct function_name *ret)
{
	catch_up(names, time_ns);
	const struct jit_function *function = time_ns == UINT64_MAX
						      ? name_waiting(names, address)
						      : name_sample(names, address, time_ns);
	if (function)
		*ret = (struct function_name){function->name, function->start};
	return function;
}

uint32_t jit_names_edition(struct jit_names *names, uint64_t time_ns)
{
	catch_up(names, time_ns);
	const struct code_map *map = &names->map.code, *dump = &names->dump.code;
	if (time_ns < MAX(map->steady_ns, dump->steady_ns) ||
	    jitdump_may_be_behind(&names->dump, time_ns))
		return 0;
	return 1 + names->changes + map->changes + dump->changes;
}
