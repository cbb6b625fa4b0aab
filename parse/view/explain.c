#include "parse/view/explain.h"

#include "base/text.h"
#include "parse/attr.h"
#include "parse/builtin_terms.h"
#include "parse/spell.h"
#include "parse/view/output.h"
#include "parse/view/raw_code.h"

#include <inttypes.h>

#define ROW "  %-18s "

// Of the members of a union, only one has meaning for an event.
static bool field_applies(const struct attr_field *field, const struct perf_event_attr *attr)
{
	if (starts_with(field->name, "bp_"))
		return attr->type == PERF_TYPE_BREAKPOINT;
	if (!strcmp(field->name, "config1") || !strcmp(field->name, "config2"))
		return attr->type != PERF_TYPE_BREAKPOINT;
	if (!strcmp(field->name, "sample_period"))
		return !attr->freq;
	if (!strcmp(field->name, "sample_freq"))
		return attr->freq;
	return field == attr_fields || field[-1].offset != field->offset;
}

static bool is_one_of(const char *name, const char *const *names)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

#define IS_ONE_OF(name, ...) is_one_of(name, (const char *const[]){__VA_ARGS__, NULL})

// Fields that JSON has even when they are 0.
static bool is_always_given(const char *name)
{
	return starts_with(name, "config") || starts_with(name, "bp_") ||
	       IS_ONE_OF(name, "type", "sample_period", "sample_freq", "freq", "inherit", "pinned",
			 "exclusive", "exclude_user", "exclude_kernel", "exclude_hv",
			 "exclude_idle", "exclude_host", "exclude_guest", "precise_ip",
			 "write_backward", "sample_stack_user", "sample_max_stack");
}

static const char *type_name(const struct event *event)
{
	static const char *const names[] = {"hardware", "software", "tracepoint",
					    "cache",	"raw",	    "breakpoint"};
	uint32_t type = event->attr.fields.type;
	return type < ARRAY_LEN(names) ? names[type] : "a PMU's own";
}

static char *cpus_text(const struct cpu_list *cpus)
{
	struct buffer text = {};
	for (size_t first = 0, last = 0; first < cpus->len; first = ++last) {
		while (last + 1 < cpus->len && cpus->items[last + 1] == cpus->items[last] + 1)
			last++;
		buffer_printf(&text, "%s%d", first ? "," : "", cpus->items[first]);
		if (last > first)
			buffer_printf(&text, "-%d", cpus->items[last]);
	}
	return buffer_string(&text);
}

// What the event asks for that is no attribute field. Each setting has text or a number.
struct setting {
	const char *name;
	bool given;
	const char *text;
	uint64_t number;
};

struct settings {
	struct setting items[13];
};

static struct settings settings_of(const struct event *event)
{
	return (struct settings){{
		{"call_graph", event->call_graph, call_graph_name(event->call_graph), 0},
		{"stack_size", event->stack_size, NULL, event->stack_size},
		{"time", event->time, NULL, event->time == CHOICE_YES},
		{"percore", event->percore, NULL, 1},
		{"cpu", event->cpu != ANY_CPU, NULL, (uint64_t)event->cpu},
		{"nr", event->most_shown, NULL, event->most_shown},
		{"metric_id", event->metric_id, event->metric_id, 0},
		{"most_precise", event->most_precise, NULL, 1},
		{"sample_read", event->sample_read, NULL, 1},
		{"weak_group", event->weak_group, NULL, 1},
		{"unit", event->unit, event->unit, 0},
		{"per_package", event->per_package, NULL, 1},
		{"snapshot", event->snapshot, NULL, 1},
	}};
}

static void print_fields(FILE *out, const struct event *event)
{
	output_line(out, ROW "%u (%s)", "type", event->attr.fields.type, type_name(event));
	for (const struct attr_field *field = attr_fields + 1; field->name; field++) {
		uint64_t value = attr_field_get(&event->attr, field);
		bool chosen = !strcmp(field->name, "config") ||
			      (event->inherit && !strcmp(field->name, "inherit"));
		if (!field_applies(field, &event->attr.fields) || !(value || chosen))
			continue;
		bool hex = field->width == 64 &&
			   !IS_ONE_OF(field->name, "sample_period", "sample_freq", "bp_len");
		output_line(out, hex ? ROW "0x%" PRIx64 : ROW "%" PRIu64, field->name, value);
	}
	struct settings settings = settings_of(event);
	for (size_t i = 0; i < ARRAY_LEN(settings.items); i++) {
		const struct setting *setting = &settings.items[i];
		if (setting->given && setting->text)
			output_line(out, ROW "%s", setting->name, setting->text);
		else if (setting->given)
			output_line(out, ROW "%" PRIu64, setting->name, setting->number);
	}
	if (event->scale != 1)
		output_line(out, ROW "%g", "scale", event->scale);
}

static void print_term(FILE *out, const struct event_term *term)
{
	AUTO_FREE char *setting = str_printf("%s=0x%" PRIx64, term->name, term->value);
	output_line(out, ROW "%-22s %s%s", "term", setting, term->bits,
		    term->from_alias ? "  (from the alias)" : "");
}

static void print_event(FILE *out, const struct event_list *events, const struct event *event,
			struct pmu_set *pmus)
{
	output_line(out, "%s", event->name);
	if (strcmp(event->name, event->requested) != 0)
		output_line(out, ROW "%s", "from", event->requested);
	if (event->leader != NO_LEADER && event == &events->items[event->leader])
		output_line(out, ROW "leader", "group");
	else if (event->leader != NO_LEADER)
		output_line(out, ROW "led by %s", "group", events->items[event->leader].name);
	AUTO_FREE char *cpus = cpus_text(&event->cpus);
	if (event->pmu)
		output_line(out, ROW "%s%s%s", "pmu", event->pmu, *cpus ? ", on CPU " : "", cpus);
	print_fields(out, event);

	CLEANUP(raw_reading_free) struct raw_reading reading = raw_reading_of(pmus, event);
	vec_for(term, &event->terms)
		print_term(out, term);
	vec_for(term, &reading.terms)
		print_term(out, term);
	if (reading.decoding)
		output_line(out, ROW "%s", "decodes as", reading.decoding);
	AUTO_FREE char *spelling = event_spell(event);
	output_line(out, ROW "%s", "same as", spelling);
	vec_for(note, &reading.notes)
		output_line(out, ROW "%s", "note", *note);
}

void explain_print(FILE *out, const struct event_list *events)
{
	CLEANUP(pmu_set_free) struct pmu_set pmus = {};
	vec_for(event, events) {
		if (event != events->items)
			fputc('\n', out);
		print_event(out, events, event, &pmus);
	}
}

static void add_fields(json_object *object, const struct event *event)
{
	for (const struct attr_field *field = attr_fields; field->name; field++) {
		uint64_t value = attr_field_get(&event->attr, field);
		if (field_applies(field, &event->attr.fields) &&
		    (value || is_always_given(field->name)))
			output_set_number(object, field->name, value);
	}
	struct settings settings = settings_of(event);
	for (size_t i = 0; i < ARRAY_LEN(settings.items); i++) {
		const struct setting *setting = &settings.items[i];
		if (setting->given && setting->text)
			output_set_text(object, setting->name, setting->text);
		else if (setting->given)
			output_set_number(object, setting->name, setting->number);
	}
	if (event->scale != 1)
		json_object_object_add(object, "scale", json_object_new_double(event->scale));
}

static void add_term(json_object *terms, const struct event_term *term)
{
	json_object *object = output_add_object(terms);
	output_set_text(object, "name", term->name);
	output_set_number(object, "value", term->value);
	output_set_text(object, "bits", term->bits);
	json_object_object_add(object, "from_alias", json_object_new_boolean(term->from_alias));
}

static void add_event(json_object *object, const struct event *event, struct pmu_set *pmus)
{
	output_set_text(object, "event", event->name);
	output_set_text(object, "requested", event->requested);
	output_set_text(object, "name", event->labelled ? event->name : NULL);
	if (event->leader != NO_LEADER)
		output_set_number(object, "leader", (uint64_t)event->leader);
	output_set_text(object, "pmu", event->pmu);
	AUTO_FREE char *cpus = cpus_text(&event->cpus), *spelling = event_spell(event);
	output_set_text(object, "cpus", *cpus ? cpus : NULL);
	add_fields(object, event);

	CLEANUP(raw_reading_free) struct raw_reading reading = raw_reading_of(pmus, event);
	json_object *terms = output_set_array(object, "terms");
	vec_for(term, &event->terms)
		add_term(terms, term);
	vec_for(term, &reading.terms)
		add_term(terms, term);
	output_set_text(object, "decodes_as", reading.decoding);
	output_set_text(object, "same_as", spelling);
	json_object *notes = output_set_array(object, "notes");
	vec_for(note, &reading.notes)
		json_object_array_add(notes, output_string(*note));
}

void explain_print_json(FILE *out, const struct event_list *events)
{
	CLEANUP(pmu_set_free) struct pmu_set pmus = {};
	json_object *array = json_object_new_array();
	vec_for(event, events)
		add_event(output_add_object(array), event, &pmus);
	output_json(out, array);
}
