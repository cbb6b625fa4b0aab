#include "parse/view/listing.h"

#include "base/file.h"
#include "parse/encode.h"
#include "parse/generic.h"
#include "parse/tracepoint.h"
#include "parse/vendor.h"

#include <fnmatch.h>

// The name in JSON, then perf's word for it if that differs.
static const char *const kind_names[LISTED_KINDS][2] = {
	[LISTED_HARDWARE] = {"hardware", "hw"},
	[LISTED_CACHE] = {"cache", "hwcache"},
	[LISTED_SOFTWARE] = {"software", "sw"},
	[LISTED_ALIAS] = {"pmu"},
	[LISTED_VENDOR] = {"vendor", "pfm"},
	[LISTED_TRACEPOINT] = {"tracepoint"},
	[LISTED_USER] = {"user"},
	[LISTED_METRIC] = {"metric", "metrics"},
};

struct lister {
	struct listing *listing;
	const struct notices *notices;
	bool kinds[LISTED_KINDS];   // Those wanted whole.
	VEC(const char *) patterns; // The rest.
};

const char *listed_kind_name(enum listed_kind kind)
{
	return kind_names[kind][0];
}

static void add_pattern(struct lister *lister, const char *pattern)
{
	for (size_t kind = 0; kind < LISTED_KINDS; kind++) {
		const char *const *names = kind_names[kind];
		if (!strcmp(pattern, names[0]) || (names[1] && !strcmp(pattern, names[1]))) {
			lister->kinds[kind] = true;
			return;
		}
	}
	vec_push(&lister->patterns, pattern);
}

static bool may_want(const struct lister *lister, enum listed_kind kind)
{
	return lister->kinds[kind] || lister->patterns.len;
}

// Takes NULL.
static bool wants(const struct lister *lister, enum listed_kind kind, const char *name)
{
	vec_for(pattern, &lister->patterns) {
		if (name && (strcasestr(name, *pattern) || !fnmatch(*pattern, name, FNM_CASEFOLD)))
			return true;
	}
	return lister->kinds[kind];
}

static struct listed_event *add(struct lister *lister, enum listed_kind kind, const char *name)
{
	vec_push(&lister->listing->events,
		 (struct listed_event){.kind = kind, .name = str_copy(name), .errnum = NOT_PROBED});
	return &vec_last(&lister->listing->events);
}

static char *first_line(const struct error *error)
{
	return str_copy_n(error->message, strcspn(error->message, "\n"));
}

static void resolve(struct lister *lister, struct listed_event *listed)
{
	struct machine_names *machine = &lister->listing->machine;
	CLEANUP(metric_list_free) struct metric_list metrics = {};
	machine->user.expanded = 0;
	AUTO(error) *error =
		listed->kind == LISTED_METRIC
			? metric_list_parse_on(&metrics, listed->name, &listed->events, machine)
			: event_list_parse_on(&listed->events,
					      &(struct source){.text = listed->name}, machine);
	if (error)
		listed->fault = first_line(error);
}

static void add_generic(struct lister *lister, enum listed_kind kind, uint32_t type)
{
	for (const struct generic_event *event = generic_events; event->name; event++) {
		if (event->type != type ||
		    !(wants(lister, kind, event->name) || wants(lister, kind, event->other_name)))
			continue;
		struct listed_event *listed = add(lister, kind, event->name);
		listed->other_name = event->other_name;
		resolve(lister, listed);
	}
}

static void add_caches(struct lister *lister)
{
	AUTO_NAMES names = cache_event_names();
	vec_for(name, &names) {
		if (wants(lister, LISTED_CACHE, *name))
			resolve(lister, add(lister, LISTED_CACHE, *name));
	}
}

static void add_alias(struct lister *lister, const struct pmu *pmu, const char *name)
{
	AUTO_BUFFER typed = {};
	buffer_printf(&typed, "%s/%s/", pmu->name, name);
	if (!wants(lister, LISTED_ALIAS, buffer_string(&typed)) &&
	    !wants(lister, LISTED_ALIAS, name) && !wants(lister, LISTED_ALIAS, pmu->name))
		return;
	struct listed_event *listed = add(lister, LISTED_ALIAS, typed.items);
	listed->pmu = str_copy(pmu->name);
	CLEANUP(alias_free) struct alias alias = {};
	AUTO(error) *error = alias_read(pmu, name, &alias);
	if (error) {
		listed->fault = first_line(error);
		return;
	}
	listed->detail = str_copy(alias.text);
	listed->unit = file_text("%s.unit", alias.path);
	vec_for(term, &alias.terms) {
		if (!term_is_parameter(term))
			continue;
		typed.len--;
		buffer_printf(&typed, ",%s=?/", term->name.text);
		char *hint = strcmp(term->value.text, "?") ? str_copy(term->value.text) : NULL;
		vec_push(&listed->parameters,
			 (struct listed_parameter){str_copy(term->name.text), hint});
	}
	free(listed->name);
	listed->name = str_copy(buffer_string(&typed));
	if (!listed->parameters.len)
		resolve(lister, listed);
}

static void add_pmus(struct lister *lister)
{
	struct listing *listing = lister->listing;
	struct pmu_set *pmus = pmu_set_load(&listing->machine.pmus);
	vec_for(pmu, pmus) {
		size_t before = listing->events.len;
		const struct name_list *aliases = pmu_aliases(pmu);
		vec_for(alias, aliases)
			add_alias(lister, pmu, *alias);
		if (listing->events.len == before &&
		    !(wants(lister, LISTED_ALIAS, pmu->name) && pmu_formats(pmu)->len))
			continue;
		vec_push(&listing->pmus, pmu);
		struct pmu_formats *formats = pmu_formats(pmu);
		// One that fails is shown without its bits.
		vec_for(format, formats)
			error_free(pmu_format_read(pmu, format));
	}
}

static void add_vendor_event(void *context, const char *pmu, const char *name,
			     const char *description)
{
	struct lister *lister = context;
	if (!wants(lister, LISTED_VENDOR, name))
		return;
	bool first = !lister->listing->events.len ||
		     vec_last(&lister->listing->events).kind != LISTED_VENDOR ||
		     vec_last(&lister->listing->events).fault;
	struct listed_event *listed = add(lister, LISTED_VENDOR, name);
	listed->pmu = str_copy(pmu);
	listed->detail = description ? str_copy(description) : NULL;
	if (first)
		resolve(lister, listed);
}

static void add_vendor_events(struct lister *lister)
{
	// Without a core PMU they are hundreds of lines of which none can work.
	bool by_name = lister->kinds[LISTED_VENDOR] && !lister->listing->whole;
	if (!by_name && !pmu_set_load(&lister->listing->machine.pmus)->core_count)
		return;
	if (lister->kinds[LISTED_VENDOR] && !vendor_names_available())
		notice(lister->notices, "vendor names are left out: libpfm4 is not installed");
	vendor_for_each(add_vendor_event, lister);
}

static void add_tracepoints(struct lister *lister)
{
	AUTO_FREE char *folder = NULL;
	AUTO(error) *error = tracefs_events_folder(&folder);
	if (error) {
		bool meant = lister->kinds[LISTED_TRACEPOINT];
		vec_for(pattern, &lister->patterns)
			meant |= strchr(*pattern, ':') != NULL;
		if (meant || !lister->listing->events.len)
			notice(lister->notices, "tracepoints are left out: %s (%s)", error->message,
			       error->hint);
		return;
	}
	AUTO_NAMES tracepoints = tracepoints_matching(folder, "*", "*");
	vec_reserve(&lister->listing->events, tracepoints.len);
	vec_for(tracepoint, &tracepoints) {
		// Only some of ftrace's own events lack an id, and reading them all is slow.
		uint64_t id;
		if (starts_with(*tracepoint, "ftrace/") && !tracepoint_id(folder, *tracepoint, &id))
			continue;
		*strchr(*tracepoint, '/') = ':';
		if (wants(lister, LISTED_TRACEPOINT, *tracepoint))
			add(lister, LISTED_TRACEPOINT, *tracepoint);
	}
}

static void add_user_names(struct lister *lister, enum listed_kind kind)
{
	struct user_names *names = &lister->listing->machine.user;
	vec_for(name, names) {
		if (user_name_is_metric(names, name) != (kind == LISTED_METRIC) ||
		    !wants(lister, kind, name->name))
			continue;
		struct listed_event *listed = add(lister, kind, name->name);
		listed->detail = str_copy(name->source.text);
		resolve(lister, listed);
	}
}

void listing_build(struct listing *listing, char *const *patterns, size_t count,
		   const struct notices *notices)
{
	struct lister lister = {.listing = listing, .notices = notices};
	listing->whole = !count;
	for (size_t kind = 0; kind < LISTED_KINDS; kind++)
		lister.kinds[kind] = listing->whole;
	for (size_t i = 0; i < count; i++)
		add_pattern(&lister, patterns[i]);

	add_generic(&lister, LISTED_HARDWARE, PERF_TYPE_HARDWARE);
	add_caches(&lister);
	add_generic(&lister, LISTED_SOFTWARE, PERF_TYPE_SOFTWARE);
	if (may_want(&lister, LISTED_ALIAS))
		add_pmus(&lister);
	if (may_want(&lister, LISTED_VENDOR))
		add_vendor_events(&lister);
	if (may_want(&lister, LISTED_TRACEPOINT))
		add_tracepoints(&lister);
	user_names_load(&listing->machine.user);
	if (listing->machine.user.fault) {
		AUTO_FREE char *fault = first_line(listing->machine.user.fault);
		notice(notices, "your own names are left out: %s", fault);
	} else {
		add_user_names(&lister, LISTED_USER);
		add_user_names(&lister, LISTED_METRIC);
	}
	if (!listing->events.len && !listing->pmus.len)
		notice(notices, "no event matches");
	vec_free(&lister.patterns);
}

void listing_free(struct listing *listing)
{
	vec_for(listed, &listing->events) {
		free(listed->name);
		free(listed->pmu);
		free(listed->detail);
		free(listed->unit);
		vec_for(parameter, &listed->parameters) {
			free(parameter->term);
			free(parameter->hint);
		}
		vec_free(&listed->parameters);
		free(listed->fault);
		event_list_free(&listed->events);
	}
	vec_free(&listing->events);
	vec_free(&listing->pmus);
	machine_names_free(&listing->machine);
}
