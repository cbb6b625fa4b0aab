// The second half of sort.h: which row a tally or a place belongs to, and what that row shows.
#include "report/intern.h"
#include "report/output.h"
#include "report/sort.h"

// In these three, a member that no key asks for is zero. They have no padding.
struct code_name {
	const char *dso, *sym;
	uint64_t mode;
};

struct context {
	const char *comm, *pid_name, *tid_name;
	uint32_t pid, tid, cpu, text;
	struct code_name target;
};

struct site {
	struct code_name code;
	const char *innermost, *path;
	const char *lineless; // What stands in for a missing line or path.
	uint64_t line;
};

DEFINE_SET(context_set, struct context)
DEFINE_TABLE(site_table, struct site, const char *) // To its text under SORT_SRCLINE.

struct grouping {
	const struct profile *profile;
	struct sort_order order;
	bool has[SORT_KEYS];
	bool full_paths, by_source, by_thread_alone;
	struct context_set contexts;
	struct site_table sites;
	struct id_list thread_contexts, function_sites, place_sites; // Caches.
	struct string_pool line_texts;
	struct buffer text;
};

struct grouping *grouping_new(const struct profile *profile, const struct sort_order *order,
			      bool full_paths)
{
	struct grouping *grouping = NEW(struct grouping);
	unsigned needs = sort_order_needs(order);
	*grouping = (struct grouping){
		.profile = profile,
		.order = *order,
		.full_paths = full_paths,
		.by_source = needs & NEED_LINES,
		.by_thread_alone = !(needs & (NEED_CPUS | NEED_TEXT | NEED_BRANCHES)),
	};
	for (size_t i = 0; i < order->count; i++)
		grouping->has[order->keys[i]] = true;
	vec_pad_ids(&grouping->thread_contexts, profile->threads.len);
	vec_pad_ids(&grouping->function_sites, profile->functions.len);
	return grouping;
}

void grouping_free(struct grouping *grouping)
{
	context_set_free(&grouping->contexts);
	site_table_free(&grouping->sites);
	vec_free(&grouping->thread_contexts);
	vec_free(&grouping->function_sites);
	vec_free(&grouping->place_sites);
	string_pool_free(&grouping->line_texts);
	buffer_free(&grouping->text);
	free(grouping);
}

const struct profile *grouping_profile(const struct grouping *grouping)
{
	return grouping->profile;
}

const struct sort_order *grouping_order(const struct grouping *grouping)
{
	return &grouping->order;
}

static struct code_name name_code(const struct profile_file *file, const char *name, bool dso,
				  bool sym)
{
	return (struct code_name){
		.dso = dso ? file->name : NULL,
		.sym = sym ? name : NULL,
		.mode = sym ? (file_is_kernel(file) ? 'k' : '.') : 0,
	};
}

uint32_t grouping_context(struct grouping *grouping, const struct tally *tally)
{
	uint32_t *cached = &grouping->thread_contexts.items[tally->thread];
	if (grouping->by_thread_alone && *cached != NO_ID)
		return *cached;
	const struct profile *profile = grouping->profile;
	const struct profile_thread *thread = &profile->threads.items[tally->thread];
	const bool *has = grouping->has;
	struct context context = {
		.comm = has[SORT_COMM] ? thread->comm : NULL,
		.pid_name = has[SORT_PID] ? thread->pid_name : NULL,
		.tid_name = has[SORT_TID] ? thread->tid_name : NULL,
		.pid = has[SORT_PID] ? thread->pid : 0,
		.tid = has[SORT_TID] ? thread->tid : 0,
		.cpu = has[SORT_CPU] ? tally->cpu : 0,
		.text = has[SORT_TRACE] ? tally->detail : 0,
	};
	if (has[SORT_DSO_TO] || has[SORT_SYM_TO])
		context.target = name_code(frame_file(profile, tally->detail),
					   frame_name(profile, tally->detail), has[SORT_DSO_TO],
					   has[SORT_SYM_TO]);
	return *cached = context_set_intern(&grouping->contexts, context);
}

static struct site describe_site(const struct grouping *grouping, const struct place *place)
{
	const bool *has = grouping->has;
	const struct profile_file *file = frame_file(grouping->profile, place->frame);
	const char *function = frame_name(grouping->profile, place->frame);
	struct site site = {
		.code = name_code(file, grouping->by_source ? function : place->name,
				  has[SORT_DSO] || has[SORT_DSO_FROM],
				  has[SORT_SYM] || has[SORT_SYM_FROM]),
		.innermost = has[SORT_INLINE] ? place->name : NULL,
	};
	if (has[SORT_SRCLINE] || has[SORT_SRCFILE])
		site.path = place->path;
	if (has[SORT_SRCLINE] && place->path)
		site.line = place->line;
	else if (has[SORT_SRCLINE])
		site.lineless = function;
	return site;
}

static const char *shown_path(const struct grouping *grouping, const char *path)
{
	return grouping->full_paths ? path : basename(path);
}

static const char *line_text(struct grouping *grouping, const struct site *site)
{
	if (!site->path)
		return site->lineless;
	grouping->text.len = 0;
	buffer_add_text(&grouping->text, shown_path(grouping, site->path));
	buffer_add_char(&grouping->text, ':');
	output_number(&grouping->text, site->line);
	return string_pool_keep(&grouping->line_texts, buffer_string(&grouping->text));
}

static uint32_t add_site(struct grouping *grouping, const struct place *place)
{
	bool added;
	struct site_table_entry *site =
		site_table_add(&grouping->sites, describe_site(grouping, place), &added);
	if (added && grouping->has[SORT_SRCLINE])
		site->value = line_text(grouping, &site->key);
	return (uint32_t)(site - grouping->sites.items);
}

uint32_t grouping_site(struct grouping *grouping, uint32_t place)
{
	if (place >= grouping->place_sites.len)
		vec_pad_ids(&grouping->place_sites, grouping->profile->places.len);
	uint32_t *id = &grouping->place_sites.items[place];
	if (*id != NO_ID)
		return *id;
	const struct place *found = &grouping->profile->places.items[place];
	uint32_t function = place_own_function(grouping->profile, found);
	if (function == NO_ID || grouping->by_source)
		return *id = add_site(grouping, found);
	uint32_t *shared = &grouping->function_sites.items[function];
	return *id = *shared = *shared == NO_ID ? add_site(grouping, found) : *shared;
}

uint32_t grouping_self_place(const struct grouping *grouping, uint32_t frame)
{
	return grouping->by_source ? frame_inner_place(grouping->profile, frame)
				   : frame_outer_place(grouping->profile, frame);
}

struct cell grouping_cell(const struct grouping *grouping, struct row_key row, enum sort_key key)
{
	const struct context *context = &grouping->contexts.items[row.context].key;
	const struct site *site = &grouping->sites.items[row.site].key;
	switch (key) {
	case SORT_COMM:
		return (struct cell){.text = context->comm};
	case SORT_PID:
		return (struct cell){true, (int32_t)context->pid, context->pid_name, 0};
	case SORT_TID:
		return (struct cell){true, (int32_t)context->tid, context->tid_name, 0};
	case SORT_CPU:
		return (struct cell){true, context->cpu == UNKNOWN_CPU ? -1 : (int64_t)context->cpu,
				     NULL, 0};
	case SORT_DSO:
	case SORT_DSO_FROM:
		return (struct cell){.text = site->code.dso};
	case SORT_SYM:
	case SORT_SYM_FROM:
		return (struct cell){.text = site->code.sym, .mode = (char)site->code.mode};
	case SORT_SRCLINE:
		return (struct cell){.text = grouping->sites.items[row.site].value};
	case SORT_SRCFILE:
		return (struct cell){.text = site->path ? shown_path(grouping, site->path)
							: "[unknown]"};
	case SORT_INLINE:
		return (struct cell){.text = site->innermost};
	case SORT_DSO_TO:
		return (struct cell){.text = context->target.dso};
	case SORT_SYM_TO:
		return (struct cell){.text = context->target.sym,
				     .mode = (char)context->target.mode};
	default:
		return (struct cell){.text = context->text == NO_ID
						     ? ""
						     : string_pool_get(&grouping->profile->strings,
								       context->text)};
	}
}

size_t cell_print(struct buffer *out, struct cell cell, size_t width)
{
	size_t start = out->len;
	if (cell.mode)
		buffer_add(out, (char[]){'[', cell.mode, ']', ' '}, 4);
	if (cell.is_number)
		buffer_printf(out, cell.text ? "%d:" : "%03d", (int)cell.number);
	size_t lead = out->len - start;
	return lead + (cell.text ? output_name(out, cell.text, width - MIN(width, lead)) : 0);
}
