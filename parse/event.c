// Lists, groups and the user's names. What a single head means is in head.c.
#include "parse/head.h"
#include "parse/modifiers.h"

struct builder {
	struct machine_names *machine;
	struct event_list *list;
};

// What an event gets from the group or the uses of names around it.
struct surroundings {
	struct term_list terms; // Borrowed.
	struct modifiers modifiers;
	bool in_group;
};

static struct error *add_source(struct builder *builder, const struct source *source,
				const struct surroundings *around);

void event_free(struct event *event)
{
	free(event->name);
	free(event->requested);
	free(event->pmu);
	cpu_list_free(&event->cpus);
	free(event->unit);
	free(event->tracepoint);
	free(event->filter);
	free(event->metric_id);
	vec_for(term, &event->terms) {
		free(term->name);
		free(term->bits);
	}
	vec_free(&event->terms);
}

void event_list_truncate(struct event_list *list, size_t len)
{
	while (list->len > len)
		event_free(&list->items[--list->len]);
}

void event_list_free(struct event_list *list)
{
	event_list_truncate(list, 0);
	vec_free(list);
}

void machine_names_free(struct machine_names *machine)
{
	pmu_set_free(&machine->pmus);
	user_names_free(&machine->user);
}

// With slashes, a PMU keeps its name.
static struct user_name *find_user_name(struct builder *builder, const struct event_syntax *syntax)
{
	if (syntax->form != HEAD_WORD)
		return NULL;
	const char *word = syntax->first.text;
	struct user_name *name = user_names_find(&builder->machine->user, word);
	if (name && syntax->has_slash &&
	    (!strcmp(word, "cpu") || pmu_set_find(&builder->machine->pmus, word)))
		return NULL;
	return name;
}

static struct error *add_user_name(struct builder *builder, struct user_name *name,
				   const struct event_syntax *syntax,
				   const struct surroundings *around)
{
	struct user_names *names = &builder->machine->user;
	if (head_is_built_in(name->name))
		return error_hint(error_at(&syntax->first,
					   "'%s' is a built-in event, yet %s defines it on line %u",
					   name->name, names->path, name->source.line),
				  "give yours another name");
	TRY(user_name_enter(names, name, &syntax->first));
	size_t first = builder->list->len;
	struct error *error = add_source(builder, &name->source, around);
	user_name_leave(names, name);
	if (error && user_name_is_metric(names, name))
		return error_hint(error, "if '%s' is a metric, ask for it with -M %s", name->name,
				  name->name);
	if (error)
		return error;
	struct event *event = &builder->list->items[first];
	if (builder->list->len == first + 1 && !event->labelled) {
		free(event->name);
		event->name = str_copy(syntax->whole.text);
	}
	return NULL;
}

static struct error *add_event(struct builder *builder, struct event_syntax syntax,
			       const struct surroundings *around)
{
	if (syntax.form == HEAD_PAIR && head_pair_is_modified(builder->machine, &syntax)) {
		syntax.form = HEAD_WORD;
		syntax.modifiers = syntax.second;
	}
	// Terms at the use of a name come after those of its definition, so they hold.
	AUTO_FREE_VEC struct term_list terms = {};
	vec_for(term, &syntax.terms)
		vec_push(&terms, *term);
	vec_for(term, &around->terms)
		vec_push(&terms, *term);
	struct surroundings own = {terms, around->modifiers, around->in_group};
	TRY(modifiers_add(&own.modifiers, &syntax.modifiers));

	struct event_list *list = builder->list;
	size_t first = list->len;
	struct user_name *name = find_user_name(builder, &syntax);
	TRY(name ? add_user_name(builder, name, &syntax, &own)
		 : head_expand(builder->machine, &syntax, &terms, list));
	for (struct event *event = list->items + first; event < list->items + list->len; event++) {
		if (!name)
			modifiers_apply(own.modifiers, event);
		free(event->requested);
		event->requested = str_copy(syntax.whole.text);
	}
	return NULL;
}

// The number of PMUs if every member stands for one event on each of the same ones, else 1.
static size_t shared_pmu_count(const struct event *events, size_t count)
{
	size_t pmus = 1;
	while (pmus < count && events[pmus].expansion)
		pmus++;
	for (size_t i = 0; i < count; i++) {
		const char *pmu = events[i].pmu, *first_members = events[i % pmus].pmu;
		if (events[i].expansion != i % pmus || !pmu || !first_members ||
		    strcmp(pmu, first_members) != 0)
			return 1;
	}
	return count % pmus ? 1 : pmus;
}

// Makes the events from `first` on into a group, or into one for each PMU.
static void form_groups(struct event_list *list, size_t first, struct modifiers for_leader)
{
	size_t count = list->len - first;
	AUTO_FREE struct event *events = mem_copy(list->items + first, count * sizeof(*events));
	size_t groups = shared_pmu_count(events, count), members = count / groups;
	for (size_t group = 0; group < groups; group++) {
		size_t leader = first + group * members;
		for (size_t member = 0; member < members; member++) {
			list->items[leader + member] = events[member * groups + group];
			list->items[leader + member].leader = (int)leader;
		}
		modifiers_apply(for_leader, &list->items[leader]);
	}
}

static struct error *add_group(struct builder *builder, const struct item_syntax *group,
			       struct surroundings around)
{
	if (around.in_group)
		return error_hint(
			error_at(&group->brace, "this '{' would start a group inside a group"),
			"groups do not nest: use the name outside braces");
	around.in_group = true;
	TRY(modifiers_add(&around.modifiers, &group->modifiers));
	struct modifiers for_leader = modifiers_take_leaders(&around.modifiers);
	size_t first = builder->list->len;
	vec_for(event, &group->events)
		TRY(add_event(builder, *event, &around));
	form_groups(builder->list, first, for_leader);
	return NULL;
}

static struct error *add_source(struct builder *builder, const struct source *source,
				const struct surroundings *around)
{
	CLEANUP(syntax_free) struct syntax syntax = {};
	TRY(syntax_parse(&syntax, source));
	vec_for(item, &syntax.items)
		TRY(item->brace.text ? add_group(builder, item, *around)
				     : add_event(builder, item->events.items[0], around));
	return NULL;
}

struct error *event_list_parse_on(struct event_list *list, const struct source *source,
				  struct machine_names *machine)
{
	size_t before = list->len;
	struct error *error =
		add_source(&(struct builder){machine, list}, source, &(struct surroundings){});
	if (error)
		event_list_truncate(list, before);
	return error;
}

struct error *event_list_parse(struct event_list *list, const char *text)
{
	CLEANUP(machine_names_free) struct machine_names machine = {};
	return event_list_parse_on(list, &(struct source){.text = text}, &machine);
}
