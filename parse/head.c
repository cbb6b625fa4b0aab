#include "parse/head.h"

#include "parse/builtin_terms.h"
#include "parse/encode.h"
#include "parse/generic.h"
#include "parse/modifiers.h"
#include "parse/tracepoint.h"
#include "parse/vendor.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>

struct head {
	struct machine_names *machine;
	const struct event_syntax *syntax;
	const struct term_list *terms;
	struct event_list *list;
	bool names_pmu; // The head is a PMU, so the terms alone say which event is meant.
};

static struct pmu_set *pmus_of(const struct head *head)
{
	return pmu_set_load(&head->machine->pmus);
}

static bool is_hybrid(const struct head *head)
{
	return pmus_of(head)->core_count > 1;
}

static struct event new_event(uint32_t type, uint64_t config)
{
	struct event event = {.attr.words = {}, .leader = NO_LEADER, .scale = 1, .cpu = ANY_CPU};
	event.attr.fields.type = type;
	event.attr.fields.config = config;
	return event;
}

// Takes the event, also on failure. `formats` is the PMU whose terms it may use, or NULL.
static struct error *add_event(const struct head *head, struct event event, struct pmu *formats,
			       const struct term_list *terms)
{
	struct error *error = encode_terms(formats, formats && is_hybrid(head), terms, &event);
	if (!error && head->list->len >= MAX_EVENTS)
		error = error_hint(
			error_at(&head->syntax->whole, "there are more than %d events", MAX_EVENTS),
			"choose fewer, or narrow the globs");
	if (error)
		event_free(&event);
	else
		vec_push(head->list, event);
	return error;
}

static void place_on_pmu(struct event *event, const struct pmu *pmu)
{
	event->pmu = str_copy(pmu->name);
	event->cpu_wide = pmu->cpu_wide;
	vec_for(cpu, &pmu->cpus)
		vec_push(&event->cpus, *cpu);
}

static struct error *read_pmu(const struct head *head, struct pmu *pmu)
{
	struct error *error = pmu_read(pmu);
	return error ? error_locate(error, &head->syntax->whole) : NULL;
}

// A hardware, software, cache or raw event: one for each core PMU of a hybrid machine.
static struct error *add_generic(const struct head *head, uint32_t type, uint64_t config,
				 const struct term_list *terms)
{
	if (type == PERF_TYPE_SOFTWARE || !is_hybrid(head))
		return add_event(head, new_event(type, config), NULL, terms);
	vec_for(pmu, &head->machine->pmus) {
		if (!pmu->core)
			continue;
		TRY(read_pmu(head, pmu));
		struct event event = new_event(type == PERF_TYPE_RAW ? pmu->type : type, config);
		place_on_pmu(&event, pmu);
		TRY(add_event(head, event, NULL, terms));
		if (type != PERF_TYPE_RAW)
			encode_core_pmu(pmu, &vec_last(head->list));
	}
	return NULL;
}

static struct error *add_pmu_event(const struct head *head, struct pmu *pmu,
				   const struct term_list *terms)
{
	TRY(read_pmu(head, pmu));
	struct event event = new_event(pmu->type, 0);
	place_on_pmu(&event, pmu);
	return add_event(head, event, pmu, terms);
}

typedef bool pmu_filter(struct pmu *pmu, const char *word);

static bool is_core(struct pmu *pmu, const char *word)
{
	(void)word;
	return pmu->core;
}

static bool is_matched(struct pmu *pmu, const char *word)
{
	return pmu_matches(pmu, word);
}

static bool has_alias(struct pmu *pmu, const char *word)
{
	return pmu_alias_find(pmu, word);
}

static bool any_pmu(struct pmu_set *pmus, pmu_filter *wanted, const char *word)
{
	vec_for(pmu, pmus) {
		if (wanted(pmu, word))
			return true;
	}
	return false;
}

// PMUs that reject the terms are skipped. If all do, the first says why.
static struct error *add_on_pmus(const struct head *head, pmu_filter *wanted,
				 const struct term_list *terms)
{
	size_t before = head->list->len;
	AUTO(error) *first = NULL;
	vec_for(pmu, &head->machine->pmus) {
		if (!wanted(pmu, head->syntax->first.text))
			continue;
		bool full = head->list->len >= MAX_EVENTS;
		struct error *error = add_pmu_event(head, pmu, terms);
		if (full)
			return error;
		if (first)
			error_free(error);
		else
			first = error;
	}
	return head->list->len > before ? NULL : TAKE(first);
}

static struct error *add_alias(const struct head *head)
{
	AUTO_FREE_VEC struct term_list terms = {};
	vec_push(&terms, (struct term){.name = head->syntax->first});
	vec_for(term, head->terms)
		vec_push(&terms, *term);
	return add_on_pmus(head, has_alias, &terms);
}

// Says what would work in place of cpu/.../ or bare terms.
static struct error *hint_at_core_pmus(const struct head *head, struct error *error)
{
	vec_for(pmu, &head->machine->pmus) {
		if (pmu->core)
			return error_hint(
				error,
				"name a core PMU, as in %s/.../; here cpu/.../ takes only a "
				"hardware or cache name and built-in terms",
				pmu->name);
	}
	return error_hint(error,
			  "there are no hardware counters here, as in many virtual machines; "
			  "'prec list' shows what there is");
}

// cpu/NAME,terms/ where no PMU is called cpu.
static struct error *add_portable(const struct head *head)
{
	const struct term *named = NULL;
	AUTO_FREE_VEC struct term_list others = {};
	vec_for(term, head->terms) {
		if (!term_names_core_event(term))
			vec_push(&others, *term);
		else if (!named)
			named = term;
		else
			return error_hint(error_at(&term->name,
						   "'%s' is a second event after '%s' in cpu/.../",
						   term->name.text, named->name.text),
					  "write %s,%s", named->name.text, term->name.text);
	}
	struct generic_event generic;
	if (named && generic_find(named->name.text, &generic)) {
		struct error *error = add_generic(head, generic.type, generic.config, &others);
		vec_for(term, &others) {
			if (error && !builtin_term_find(term->name.text))
				return error_prefix(error, "no PMU is called 'cpu' here");
		}
		return error;
	}
	struct error *error = error_at(&head->syntax->first, "no PMU is called 'cpu' here");
	struct suggestion suggestion = {};
	vec_for(term, &others) {
		suggestion.word = term->name.text;
		for (const struct generic_event *event = generic_events;
		     event->type == PERF_TYPE_HARDWARE; event++)
			suggestion_consider(&suggestion,
					    event->other_name ? event->other_name : event->name);
		if (suggestion.best)
			return error_hint(error, "did you mean '%s' for '%s'?", suggestion.best,
					  suggestion.word);
	}
	return hint_at_core_pmus(head, error);
}

static struct error *add_bare_terms(const struct head *head)
{
	if (pmus_of(head)->core_count)
		return add_on_pmus(head, is_core, head->terms);
	return hint_at_core_pmus(
		head,
		error_at(
			&head->syntax->whole,
			"terms without a PMU, such as '%s', need a core PMU, and there is none here",
			head->terms->items[0].name.text));
}

static struct error *add_vendor_event(const struct head *head, const char *name, bool *found)
{
	struct vendor_event vendor;
	struct error *error = vendor_find(name, found, &vendor);
	if (error || !*found)
		return error ? error_locate(error, &head->syntax->first) : NULL;
	struct event event = new_event(vendor.type, vendor.config);
	event.attr.fields.config1 = vendor.config1;
	event.attr.fields.config2 = vendor.config2;
	struct pmu *pmu = pmu_set_find_type(pmus_of(head), vendor.type);
	if (pmu)
		place_on_pmu(&event, pmu);
	return add_event(head, event, pmu, head->terms);
}

// Keeps a copy of the best vendor name, as each lasts only for its visit.
struct vendor_suggestion {
	struct suggestion *suggestion;
	char *kept;
};

static void consider_vendor_name(void *context, const char *pmu, const char *name,
				 const char *description)
{
	(void)pmu, (void)description;
	struct vendor_suggestion *vendor = context;
	suggestion_consider(vendor->suggestion, name);
	if (vendor->suggestion->best == name) {
		free(vendor->kept);
		vendor->suggestion->best = vendor->kept = str_copy(name);
	}
}

// The known name that is closest to the word, for the caller to free, or NULL.
static char *closest_name(const struct head *head, const char *word)
{
	struct suggestion suggestion = {.word = word};
	// Of names that are equally close the first wins, and before a slash a PMU is likeliest.
	vec_for(pmu, &head->machine->pmus) {
		if (head->syntax->has_slash)
			suggestion_consider(&suggestion, pmu->name);
	}
	for (const struct generic_event *event = generic_events; event->name; event++) {
		suggestion_consider(&suggestion, event->name);
		if (event->other_name)
			suggestion_consider(&suggestion, event->other_name);
	}
	AUTO_NAMES caches = cache_event_names();
	vec_for(name, &caches)
		suggestion_consider(&suggestion, *name);
	vec_for(name, &head->machine->user)
		suggestion_consider(&suggestion, name->name);
	vec_for(pmu, &head->machine->pmus) {
		const struct name_list *aliases = pmu_aliases(pmu);
		vec_for(alias, aliases)
			suggestion_consider(&suggestion, *alias);
	}
	struct vendor_suggestion vendor = {&suggestion, NULL};
	vendor_for_each(consider_vendor_name, &vendor);
	if (vendor.kept)
		return vendor.kept;
	return suggestion.best ? str_copy(suggestion.best) : NULL;
}

// "system:name" for a tracepoint that was typed without its system, for the caller to free, or
// NULL.
static char *tracepoint_called(const char *word)
{
	AUTO_FREE char *folder = NULL;
	if (failed(tracefs_events_folder(&folder)))
		return NULL;
	AUTO_NAMES found = tracepoints_matching(folder, "*", word);
	if (!found.len)
		return NULL;
	return str_printf("%.*s:%s", (int)strcspn(found.items[0], "/"), found.items[0], word);
}

static bool is_tool_event(const char *word)
{
	return !strcmp(word, "duration_time") || !strcmp(word, "user_time") ||
	       !strcmp(word, "system_time");
}

static struct error *unknown_word(const struct head *head)
{
	const struct token *token = &head->syntax->first;
	const char *word = token->text;
	TRY(user_names_fault(&head->machine->user));
	struct error *error = cache_refusal(word);
	if (error)
		return error_locate(error, token);
	error = error_at(token, "unknown %s '%s'",
			 head->syntax->has_slash ? "PMU or event" : "event", word);
	if (pmu_set_find(pmus_of(head), word))
		return error_hint(error,
				  "%s is a PMU: write %s/TERMS/; 'prec list %s' shows its events",
				  word, word, word);
	AUTO_FREE char *as_hex = str_printf("0x%s", word + (word[0] == 'r'));
	if (is_numeral(word) || (word[0] == 'r' && is_numeral(as_hex)))
		return error_hint(error, "a raw event is r and 1 to 16 hex digits, as in r1c2");
	if (is_tool_event(word))
		return error_hint(
			error,
			"that is perf's own timer; prec stat gives the elapsed, user and system time unasked");
	AUTO_FREE char *closest = tracepoint_called(word) ?: closest_name(head, word);
	if (closest)
		return error_hint(error, "did you mean '%s'?", closest);
	return error_hint(error, "'prec list' shows this machine's events%s",
			  vendor_names_available()
				  ? ""
				  : "; vendor names need libpfm4, which is not installed");
}

static bool find_built_in(const char *word, struct generic_event *ret)
{
	*ret = (struct generic_event){.type = PERF_TYPE_RAW};
	return generic_find(word, ret) || raw_code(word, "r", &ret->config) ||
	       raw_code(word, "0x", &ret->config);
}

bool head_is_built_in(const char *word)
{
	return find_built_in(word, &(struct generic_event){});
}

static struct error *add_word(struct head *head)
{
	const char *word = head->syntax->first.text;
	struct generic_event generic;
	if (find_built_in(word, &generic))
		return add_generic(head, generic.type, generic.config, head->terms);
	struct pmu_set *pmus = pmus_of(head);
	if (head->syntax->has_slash) {
		head->names_pmu = true;
		struct pmu *pmu = pmu_set_find(pmus, word);
		if (pmu)
			return add_pmu_event(head, pmu, head->terms);
		if (!strcmp(word, "cpu"))
			return add_portable(head);
		if (any_pmu(pmus, is_matched, word))
			return add_on_pmus(head, is_matched, head->terms);
		head->names_pmu = false;
	}
	if (any_pmu(pmus, has_alias, word))
		return add_alias(head);
	bool found;
	TRY(add_vendor_event(head, word, &found));
	return found ? NULL : unknown_word(head);
}

static struct error *add_tracepoints(const struct head *head, const char *folder,
				     struct name_list *tracepoints)
{
	size_t before = head->list->len;
	vec_for(tracepoint, tracepoints) {
		uint64_t id;
		if (tracepoint_id(folder, *tracepoint, &id)) {
			struct event event = new_event(PERF_TYPE_TRACEPOINT, id);
			event.tracepoint = TAKE(*tracepoint);
			TRY(add_event(head, event, NULL, head->terms));
		} else if (errno != ENOENT) {
			struct error *error =
				error_os(errno, "cannot read %s/%s/id", folder, *tracepoint);
			return error_hint(error_locate(error, &head->syntax->whole),
					  TRACEFS_ACCESS_HINT);
		}
	}
	if (head->list->len > before)
		return NULL;
	return tracepoint_not_found(folder, &head->syntax->first, &head->syntax->second);
}

static bool is_numeric_pair(const struct event_syntax *syntax)
{
	return is_numeral(syntax->first.text) && is_numeral(syntax->second.text);
}

static bool is_known_word(struct machine_names *machine, const char *word)
{
	return head_is_built_in(word) || user_names_find(&machine->user, word) ||
	       any_pmu(pmu_set_load(&machine->pmus), has_alias, word);
}

static bool is_tracepoint(const struct event_syntax *syntax)
{
	AUTO_FREE char *folder = NULL;
	if (failed(tracefs_events_folder(&folder)))
		return false;
	AUTO_NAMES found = tracepoints_matching(folder, syntax->first.text, syntax->second.text);
	return found.len;
}

bool head_pair_is_modified(struct machine_names *machine, const struct event_syntax *syntax)
{
	if (syntax->has_slash || syntax->modifiers.text || is_numeric_pair(syntax))
		return false;
	bool letters = looks_like_modifiers(syntax->second.text);
	if (letters && is_known_word(machine, syntax->first.text))
		return true;
	return !is_tracepoint(syntax) && (letters || is_known_word(machine, syntax->first.text));
}

static struct error *add_pair(const struct head *head)
{
	const struct token *first = &head->syntax->first, *second = &head->syntax->second;
	if (is_numeral(first->text) &&
	    (is_numeral(second->text) || !head_is_built_in(first->text))) {
		uint64_t type, config;
		TRY(token_number(first, "the type", UINT32_MAX, &type));
		TRY(token_number(second, "the config", UINT64_MAX, &config));
		return add_event(head, new_event((uint32_t)type, config), NULL, head->terms);
	}
	AUTO_FREE char *folder = NULL;
	AUTO(error) *no_tracefs = tracefs_events_folder(&folder);
	AUTO_NAMES tracepoints = {};
	if (!no_tracefs)
		tracepoints = tracepoints_matching(folder, first->text, second->text);
	if (tracepoints.len)
		return add_tracepoints(head, folder, &tracepoints);
	if (is_known_word(head->machine, first->text))
		return error_hint(error_at(second,
					   "'%s' is out of place: modifiers come once, at the end",
					   second->text),
				  "write them as in %s/period=1000/uk", first->text);
	AUTO_FREE char *name = str_printf("%s:%s", first->text, second->text);
	bool found;
	TRY(add_vendor_event(head, name, &found));
	if (found)
		return NULL;
	if (!no_tracefs)
		return tracepoint_not_found(folder, first, second);
	return error_locate(
		error_prefix(TAKE(no_tracefs), "cannot look up the tracepoint '%s'", name),
		&head->syntax->whole);
}

static struct error *parse_access(const struct token *access, uint32_t *ret)
{
	static const char letters[] = "rwx";
	*ret = 0;
	for (const char *at = access->text ? access->text : "rw"; *at; at++) {
		const char *letter = strchr(letters, *at);
		uint32_t bit = letter ? 1U << (letter - letters) : 0;
		if (!bit || *ret & bit)
			return error_hint(
				error_at(access, "'%s' is not a breakpoint's access", access->text),
				"give r, w and x at most once each; modifiers follow another colon, as in :rw:u");
		*ret |= bit;
	}
	return NULL;
}

static struct error *add_breakpoint(const struct head *head)
{
	const struct event_syntax *syntax = head->syntax;
	struct event event = new_event(PERF_TYPE_BREAKPOINT, 0);
	uint64_t address;
	TRY(token_number(&syntax->second, "the address of mem:", UINT64_MAX, &address));
	TRY(parse_access(&syntax->access, &event.attr.fields.bp_type));
	uint64_t length = event.attr.fields.bp_type == HW_BREAKPOINT_X ? sizeof(long) : 4;
	if (syntax->length.text)
		TRY(token_number(&syntax->length, "the length of mem:", UINT64_MAX, &length));
	event.attr.fields.bp_addr = address;
	event.attr.fields.bp_len = length;
	return add_event(head, event, NULL, head->terms);
}

static void add_terms_text(struct buffer *out, const struct term_list *terms)
{
	vec_for(term, terms) {
		const char *quote = term->quoted ? "'" : "";
		buffer_printf(out, "%s%s", term == terms->items ? "" : ",", term->name.text);
		if (term->value.text)
			buffer_printf(out, "=%s%s%s", quote, term->value.text, quote);
	}
}

// The text as typed, unless that cannot tell the events of one head apart.
static char *spell_name(const struct head *head, const struct event *event, bool several)
{
	const struct event_syntax *syntax = head->syntax;
	if (!several && !event->tracepoint)
		return str_copy(syntax->whole.text);
	const char *modifiers = syntax->modifiers.text ? syntax->modifiers.text : "";
	struct buffer name = {};
	if (event->tracepoint) {
		buffer_add_text(&name, event->tracepoint);
		*strchr(buffer_string(&name), '/') = ':';
		if (!syntax->terms.len) {
			buffer_printf(&name, "%s%s", *modifiers ? ":" : "", modifiers);
			return buffer_string(&name);
		}
		buffer_add_char(&name, '/');
	} else {
		buffer_printf(&name, "%s/", event->pmu);
		if (!head->names_pmu)
			buffer_printf(&name, "%s%s", syntax->first.text,
				      syntax->terms.len ? "," : "");
	}
	add_terms_text(&name, &syntax->terms);
	buffer_printf(&name, "/%s", modifiers);
	return buffer_string(&name);
}

static struct error *add_events(struct head *head)
{
	switch (head->syntax->form) {
	case HEAD_NONE:
		head->names_pmu = true;
		return add_bare_terms(head);
	case HEAD_WORD:
		return add_word(head);
	case HEAD_PAIR:
		return add_pair(head);
	default:
		return add_breakpoint(head);
	}
}

struct error *head_expand(struct machine_names *machine, const struct event_syntax *syntax,
			  const struct term_list *terms, struct event_list *list)
{
	struct head head = {.machine = machine, .syntax = syntax, .terms = terms, .list = list};
	size_t first = list->len;
	TRY(add_events(&head));
	for (size_t i = first; i < list->len; i++) {
		struct event *event = &list->items[i];
		event->expansion = (uint32_t)(i - first);
		if (!event->labelled)
			event->name = spell_name(&head, event, list->len - first > 1);
	}
	return NULL;
}
