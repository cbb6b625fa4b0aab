#include "parse/encode.h"

#include "base/file.h"
#include "parse/attr.h"
#include "parse/builtin_terms.h"
#include "parse/generic.h"

#include <errno.h>

// The user's terms, by what they turn out to be.
struct encoder {
	struct pmu *pmu;
	bool hybrid;
	struct event *event;
	struct term_list settings;  // All but the word that names an event.
	const struct token *chosen; // That word, or NULL.
	const char *alias;	    // Its alias; NULL for a generic event.
	struct generic_event generic;
};

struct error *alias_read(const struct pmu *pmu, const char *name, struct alias *alias)
{
	alias->path = str_printf("%s/events/%s", pmu->path, name);
	alias->text = file_text("%s", alias->path);
	if (!alias->text)
		return error_os(errno, "cannot read %s", alias->path);
	alias->source = (struct source){.text = alias->text, .file = alias->path};
	return syntax_parse_alias(&alias->syntax, &alias->source, &alias->terms);
}

void alias_free(struct alias *alias)
{
	syntax_free(&alias->syntax);
	free(alias->path);
	free(alias->text);
}

bool term_is_parameter(const struct term *term)
{
	const struct builtin_term *builtin = builtin_term_find(term->name.text);
	return term->value.text && !is_numeral(term->value.text) && (!builtin || builtin->most);
}

static bool is_switched_on(const struct term *term)
{
	uint64_t value;
	return !failed(term_number(term, 1, &value)) && value;
}

static bool find_core_event(const char *word, struct generic_event *ret)
{
	return generic_find(word, ret) && ret->type != PERF_TYPE_SOFTWARE;
}

bool term_names_core_event(const struct term *term)
{
	struct generic_event generic;
	return find_core_event(term->name.text, &generic) && is_switched_on(term);
}

static bool is_raw_term(const struct term *term, uint64_t *config)
{
	const char *word = term->name.text;
	return !term->value.text && (raw_code(word, "r", config) || raw_code(word, "r0x", config));
}

// Gives the term's format, or NULL.
static struct pmu_format *format_of(struct pmu *pmu, const struct term *term)
{
	return pmu ? pmu_format_find(pmu, term->name.text) : NULL;
}

static struct error *unknown_term(struct pmu *pmu, const struct term *term)
{
	const char *word = term->name.text;
	if (pmu &&
	    (pmu_alias_find(pmu, word) ||
	     (pmu->core && term->value.text && find_core_event(word, &(struct generic_event){}))))
		return error_hint(error_at(&term->name,
					   "'%s' is an event and cannot be set to '%s' here", word,
					   term->value.text ? term->value.text : "1"),
				  "write %s alone", word);

	struct suggestion suggestion = {.word = word};
	AUTO_BUFFER valid = {};
	if (pmu) {
		vec_for(format, &pmu->formats) {
			suggestion_consider(&suggestion, format->name);
			buffer_printf(&valid, "%s, ", format->name);
		}
		vec_for(alias, &pmu->aliases)
			suggestion_consider(&suggestion, *alias);
	}
	for (const struct generic_event *event = generic_events;
	     pmu && pmu->core && event->type == PERF_TYPE_HARDWARE; event++)
		suggestion_consider(&suggestion,
				    event->other_name ? event->other_name : event->name);
	for (const struct builtin_term *builtin = builtin_terms; builtin->name; builtin++) {
		suggestion_consider(&suggestion, builtin->name);
		buffer_printf(&valid, "%s%s", builtin->name, builtin[1].name ? ", " : "");
	}
	struct error *error =
		pmu ? error_at(&term->name, "the PMU %s has no term or event '%s'", pmu->name, word)
		    : error_at(&term->name,
			       "'%s' is not a built-in term, and only PMU/.../ takes others", word);
	if (suggestion.best)
		return error_hint(error, "did you mean '%s'?\nthe terms are %s", suggestion.best,
				  buffer_string(&valid));
	return error_hint(error, "the terms are %s", buffer_string(&valid));
}

// Whether the term names an alias or a generic event; if so, notes which.
static const struct token *find_event(struct encoder *encoder, const struct term *term)
{
	struct pmu *pmu = encoder->pmu;
	const char *word = term->name.text, *value = term->value.text, *alias;
	if (!pmu || builtin_term_find(word))
		return NULL;
	if (!strcmp(word, "event") && value && !is_numeral(value) &&
	    (alias = pmu_alias_find(pmu, value))) {
		encoder->alias = alias;
		return &term->value;
	}
	if (format_of(pmu, term) || !is_switched_on(term))
		return NULL;
	alias = pmu_alias_find(pmu, word);
	if (!alias && !(pmu->core && find_core_event(word, &encoder->generic)))
		return NULL;
	const char *spellings[] = {encoder->generic.name, encoder->generic.other_name};
	for (size_t i = 0; i < ARRAY_LEN(spellings) && !alias && !encoder->hybrid; i++)
		alias = spellings[i] ? pmu_alias_find(pmu, spellings[i]) : NULL;
	encoder->alias = alias;
	return &term->name;
}

static struct error *sort_terms(struct encoder *encoder, const struct term_list *terms)
{
	vec_for(term, terms) {
		const struct token *named = find_event(encoder, term);
		if (!named)
			vec_push(&encoder->settings, *term);
		else if (!encoder->chosen)
			encoder->chosen = named;
		else
			return error_hint(error_at(named, "'%s' is a second event after '%s'",
						   named->text, encoder->chosen->text),
					  "give each its own slashes: %s/%s/,%s/%s/",
					  encoder->pmu->name, encoder->chosen->text,
					  encoder->pmu->name, named->text);
	}
	return NULL;
}

struct format_value {
	const struct pmu_format *format;
	uint64_t value;
};

struct format_values {
	struct format_value *items;
	size_t len, capacity;
};

// The last of a repeated term holds.
static void set_value(struct format_values *values, const struct pmu_format *format, uint64_t value)
{
	vec_for(known, values) {
		if (known->format == format) {
			known->value = value;
			return;
		}
	}
	vec_push(values, (struct format_value){format, value});
}

static void note_term(struct event *event, const struct format_value *set, bool from_alias)
{
	vec_for(term, &event->terms) {
		if (!strcmp(term->name, set->format->name)) {
			term->value = set->value;
			term->from_alias = from_alias;
			return;
		}
	}
	vec_push(&event->terms,
		 (struct event_term){str_copy(set->format->name), str_copy(set->format->bits),
				     set->value, from_alias});
}

// Whole words first and formats on top, so that the order of different terms does not matter.
static struct error *apply_layer(struct encoder *encoder, const struct term_list *terms,
				 bool from_alias)
{
	struct event *event = encoder->event;
	AUTO_FREE_VEC struct format_values values = {};
	vec_for(term, terms) {
		if (from_alias && term_is_parameter(term))
			continue;
		const struct builtin_term *builtin = builtin_term_find(term->name.text);
		struct pmu_format *format = builtin ? NULL : format_of(encoder->pmu, term);
		uint64_t value;
		if (builtin) {
			TRY(builtin_term_apply(builtin, term, event));
		} else if (format) {
			struct error *error = pmu_format_read(encoder->pmu, format);
			if (error)
				return error_locate(error, &term->name);
			TRY(term_number(term, format_largest(&format->mask), &value));
			set_value(&values, format, value);
		} else if (encoder->pmu && is_raw_term(term, &value)) {
			event->attr.fields.config = value;
		} else {
			return unknown_term(encoder->pmu, term);
		}
	}
	vec_for(set, &values)
		format_clear(&event->attr, &set->format->mask);
	vec_for(set, &values) {
		format_deposit(&event->attr, &set->format->mask, set->value);
		note_term(event, set, from_alias);
	}
	return NULL;
}

static bool is_placeholder(const struct term *parameter, const char *word)
{
	return strcmp(word, "?") != 0 && !strcmp(word, parameter->value.text);
}

static struct error *missing_parameter(const struct encoder *encoder, const struct term *parameter)
{
	const char *name = parameter->name.text, *placeholder = parameter->value.text;
	struct error *error = error_at(encoder->chosen, "'%s' needs a number for its parameter %s",
				       encoder->alias, name);
	if (!strcmp(placeholder, "?"))
		return error_hint(error, "add the term %s=N", name);
	return error_hint(error, "add the term %s=N, or %s=N", name, placeholder);
}

// Checks that every parameter has a value, and files those given under a placeholder under the
// term's own name.
static struct error *bind_parameters(struct encoder *encoder, const struct term_list *alias)
{
	AUTO_FREE_VEC struct term_list parameters = {}, bound = {};
	vec_for(term, alias) {
		if (term_is_parameter(term))
			vec_push(&parameters, *term);
	}
	vec_for(parameter, &parameters) {
		const struct term *given = NULL;
		vec_for(term, &encoder->settings) {
			if (!strcmp(term->name.text, parameter->name.text) ||
			    is_placeholder(parameter, term->name.text))
				given = term;
		}
		if (!given)
			return missing_parameter(encoder, parameter);
		vec_push(&bound, *given);
		vec_last(&bound).name.text = parameter->name.text;
	}
	size_t kept = 0;
	vec_for(term, &encoder->settings) {
		bool placeholder = false;
		vec_for(parameter, &parameters)
			placeholder |= is_placeholder(parameter, term->name.text);
		if (!placeholder)
			encoder->settings.items[kept++] = *term;
	}
	encoder->settings.len = kept;
	vec_for(term, &bound)
		vec_push(&encoder->settings, *term);
	return NULL;
}

void encode_core_pmu(const struct pmu *pmu, struct event *event)
{
	if (!(event->attr.fields.config >> 32))
		event->attr.fields.config |= (uint64_t)pmu->type << 32;
}

static struct error *encode(struct encoder *encoder, const struct term_list *terms)
{
	struct event *event = encoder->event;
	CLEANUP(alias_free) struct alias alias = {};
	TRY(sort_terms(encoder, terms));
	if (encoder->alias) {
		TRY(alias_read(encoder->pmu, encoder->alias, &alias));
		TRY(pmu_alias_describe(encoder->pmu, encoder->alias, event));
		TRY(bind_parameters(encoder, &alias.terms));
		TRY(apply_layer(encoder, &alias.terms, true));
	} else if (encoder->chosen) {
		event->attr.fields.type = encoder->generic.type;
		event->attr.fields.config = encoder->generic.config;
	}
	TRY(apply_layer(encoder, &encoder->settings, false));
	if (encoder->chosen && !encoder->alias && encoder->hybrid)
		encode_core_pmu(encoder->pmu, event);
	if (event->call_graph == CALL_GRAPH_DWARF)
		event->attr.fields.sample_stack_user =
			event->stack_size ? event->stack_size : DEFAULT_STACK_SIZE;
	return NULL;
}

struct error *encode_terms(struct pmu *pmu, bool hybrid, const struct term_list *terms,
			   struct event *event)
{
	struct encoder encoder = {.pmu = pmu, .hybrid = hybrid, .event = event};
	struct error *error = encode(&encoder, terms);
	vec_free(&encoder.settings);
	return error;
}
