// Which fields `prec script` prints.
#include "base/text.h"
#include "report/views/script.h"

#include <linux/perf_event.h>

#define CODE_FIELDS (FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO)

// By bit.
static const char *const field_names[] = {
	"comm", "pid", "tid",	 "cpu", "time",	   "period",  "event",	    "trace",
	"ip",	"sym", "symoff", "dso", "srcline", "brstack", "brstacksym",
};

static struct error *find_field(const char *name, unsigned *ret)
{
	struct suggestion suggestion = {.word = name};
	AUTO_BUFFER names = {};
	for (unsigned bit = 0; bit < ARRAY_LEN(field_names); bit++) {
		if (!strcasecmp(name, field_names[bit])) {
			*ret = 1U << bit;
			return NULL;
		}
		suggestion_consider(&suggestion, field_names[bit]);
		buffer_printf(&names, "%s%s", bit ? ", " : "", field_names[bit]);
	}
	struct error *error = error_new("there is no field '%s'", name);
	if (suggestion.best)
		return error_hint(error, "did you mean '%s'?", suggestion.best);
	return error_hint(error, "the fields are: %s", buffer_string(&names));
}

struct error *script_parse_fields(struct script_options *options, const char *text)
{
	AUTO_FREE char *copy = str_copy(text);
	unsigned listed = 0, changed = 0;
	for (char *rest = copy, *word; (word = strtok_r(rest, ", \t", &rest));) {
		bool is_change = *word == '+' || *word == '-';
		unsigned field = 0;
		TRY(find_field(word + is_change, &field));
		*(is_change ? &changed : &listed) |= field;
		options->added = *word == '-' ? options->added & ~field : options->added | field;
		options->removed |= field;
	}
	if (!listed == !changed)
		return error_hint(error_new(listed ? "a list of fields cannot also have + or -"
						   : "no field is named"),
				  "write either comm,ip,sym or +pid,-dso");
	if (listed) {
		options->added = listed;
		options->removed = ~0U;
	}
	return NULL;
}

static unsigned choose(const struct script_options *options, unsigned usual)
{
	unsigned fields = (usual & ~options->removed) | options->added;
	// What describes an address brings the address, unless that was taken away by name.
	bool lists_code = options->added & (CODE_FIELDS | FIELD_SRCLINE);
	if (lists_code && (options->removed == ~0U || !(options->removed & FIELD_IP)))
		fields |= FIELD_IP;
	return fields;
}

unsigned script_needs(const struct script_options *options)
{
	unsigned fields = choose(options, FIELD_IP | FIELD_TRACE);
	return NEED_SAMPLES | (fields & FIELD_IP && !options->hide_stacks ? NEED_STACKS : 0) |
	       (fields & FIELD_SRCLINE ? NEED_LINES : 0) | (fields & FIELD_TRACE ? NEED_TEXT : 0) |
	       (fields & (FIELD_BRSTACK | FIELD_BRSTACKSYM) ? NEED_BRANCHES : 0);
}

bool script_put_off_inlines(struct profile_options *options)
{
	const struct filter_list *lists = options->filter.lists;
	if (options->no_inline || lists[FILTER_FOCUS].len || lists[FILTER_IGNORE].len ||
	    lists[FILTER_SYMBOL].len || lists[FILTER_SYMBOL_PART].len)
		return false;
	return options->no_inline = true;
}

void script_restore_inlines(struct profile *profile, const struct script_options *options)
{
	profile->inlines = true;
	if (script_needs(options) & NEED_STACKS && profile_has_flag(profile, EVENT_STACKS))
		profile_resolve_source(profile);
}

// perf stores the CPU only where it would show it, and samples without one print none.
static bool was_made_by_perf(const struct trace_info *info)
{
	AUTO_FREE char *program = str_copy_n(info->command, strcspn(info->command, " "));
	return !*program || starts_with(basename(program), "perf");
}

static bool shows_cpus(const struct profile *profile)
{
	vec_for(trace, &profile->traces) {
		const char *target = trace->info->target;
		if (starts_with(target, "all CPUs") || starts_with(target, "CPU ") ||
		    starts_with(target, "cgroup ") || was_made_by_perf(trace->info))
			return true;
	}
	return false;
}

unsigned script_fields_of(const struct script_options *options, const struct profile *profile,
			  const struct trace_event *event)
{
	unsigned usual = FIELD_COMM | FIELD_TID | FIELD_TIME | FIELD_EVENT;
	if (event->type == PERF_TYPE_TRACEPOINT || event->flags & EVENT_TEXT)
		usual |= FIELD_CPU | FIELD_TRACE;
	else
		usual |= FIELD_PERIOD | CODE_FIELDS;
	if (event->flags & EVENT_STACKS && !options->hide_stacks)
		usual |= CODE_FIELDS;
	if (shows_cpus(profile))
		usual |= FIELD_CPU;
	return choose(options, usual) & ~(event->flags & EVENT_UNTIMED ? FIELD_TIME : 0U);
}
