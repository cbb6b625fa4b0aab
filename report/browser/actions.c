// What keys do to the profile and the scene.
#include "report/browser/state.h"
#include "report/notes.h"

#include <stdarg.h>

void browser_say(struct browser *browser, const char *format, ...)
{
	char line[512];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	browser->message.len = 0;
	text_add_printable(&browser->message, line);
}

static bool succeeded(struct browser *browser, struct error *outcome)
{
	AUTO(error) *error = outcome;
	if (error)
		browser_say(browser, "%s%s%s", error->message, error->hint ? "; " : "",
			    error->hint ?: "");
	return !error;
}

static void show_wait(const char *text)
{
	screen_put(screen_height() - 1, 0, ANY_WIDTH, STYLE_BOLD, text);
	screen_show();
}

void browser_say_notes(const struct browser *browser, const struct notices *to)
{
	profile_say_notes(browser->profile, to);
	bulletin_repeat(browser->source->bulletin, to);
}

void browser_rebuild_views(struct browser *browser)
{
	icicle_forget(&browser->icicle);
	rows_build(browser);
}

// Takes `loaded`, which is NULL if the profile stays.
static struct error *set_scene(struct browser *browser, const struct report_options *options,
			       struct profile *loaded)
{
	AUTO(profile) *spare_profile = loaded;
	AUTO(scene) *scene = NULL;
	if (loaded && loaded->events.len <= browser->event)
		return error_new("the trace has changed since it was opened");
	TRY(scene_new(loaded ?: browser->profile, &browser->zoom, options, &scene));
	scene = TAKE_AS(browser->scene, scene);
	if (loaded)
		spare_profile = TAKE_AS(browser->profile, loaded);
	browser->options = *options;
	browser_rebuild_views(browser);
	return NULL;
}

static struct error *load_scene(struct browser *browser, const struct report_options *options,
				unsigned needs, bool advance)
{
	struct profile *loaded = NULL;
	TRY(browser->source->load(browser->source->context, needs, advance, &loaded));
	TRY(set_scene(browser, options, loaded));
	browser->needs = needs;
	return NULL;
}

bool browser_change(struct browser *browser, struct report_options options, unsigned more_needs)
{
	if (!succeeded(browser, report_options_finish(&options)))
		return false;
	// That one changes what the filters keep, so it must not linger.
	unsigned needs = (browser->needs & ~(unsigned)NEED_MATCHING_CALLERS) |
			 report_needs(&options) | more_needs;
	if (needs == browser->needs)
		return succeeded(browser, set_scene(browser, &options, NULL));
	show_wait("Reading the trace...");
	return succeeded(browser, load_scene(browser, &options, needs, false));
}

bool browser_need_stacks(struct browser *browser, struct report_options options)
{
	if (browser->profile->events.items[browser->event].about.flags & EVENT_STACKS)
		return browser_change(browser, options, NEED_STACKS);
	browser_say(browser, "these samples have no stacks; take them with -g");
	return false;
}

void browser_advance(struct browser *browser)
{
	unsigned needs = report_needs(&browser->options) | (browser->flames ? NEED_STACKS : 0);
	succeeded(browser, load_scene(browser, &browser->options, needs, true));
}

void browser_sort(struct browser *browser, const char *keys)
{
	struct report_options options = browser->options;
	options.order = (struct sort_order){.show_samples = options.order.show_samples,
					    .show_period = options.order.show_period};
	options.branches = false;
	if (!succeeded(browser, sort_order_parse(&options.order, keys)))
		return;
	if (sort_order_needs(&options.order) & NEED_BRANCHES) {
		options.children = false;
		options.graph.style = GRAPH_NONE;
	}
	browser->listing.selected = 0;
	browser->flames &= !browser_change(browser, options, 0);
}

void browser_show_event(struct browser *browser, uint32_t event)
{
	browser->event = event;
	browser_rebuild_views(browser);
}

void browser_annotate(struct browser *browser, uint32_t place)
{
	const struct profile *profile = &browser->scene->profile;
	struct annotation_subject subject = subject_of_place(profile, place);
	show_wait("Reading the code...");
	AUTO(annotation) *annotation =
		annotation_new(profile, browser->event, &subject, &(struct annotation_options){});
	if (!annotation->bodies.len) {
		browser_say(browser, "no sample fell in %s itself",
			    profile->places.items[place].name);
		return;
	}
	page_open_code(browser, sheet_make(annotation, &(struct sheet_options){
							       browser->options.order.show_samples,
							       false, false}));
}

static void add_name(struct browser *browser, const char *title, struct cell cell)
{
	buffer_printf(&browser->names, "%s: ", title);
	cell_print(&browser->names, cell, ANY_WIDTH);
	buffer_add_char(&browser->names, '\n');
}

void browser_show_names(struct browser *browser, const struct row *row, uint32_t place)
{
	const struct sort_order *order = &browser->options.order;
	const struct place *function = &browser->profile->places.items[place];
	browser->names.len = 0;
	for (size_t i = 0; row && i < order->count; i++)
		add_name(browser, sort_key_title(order->keys[i]),
			 grouping_cell(browser->scene->report->grouping, row->key, order->keys[i]));
	if (!row)
		add_name(browser, sort_key_title(SORT_SYM), (struct cell){.text = function->name});
	if (!row && place != TRUNCATED_PLACE)
		add_name(
			browser, sort_key_title(SORT_DSO),
			(struct cell){.text = frame_file(browser->profile, function->frame)->path});
	page_open(browser, PAGE_NAMES);
}

static void set_zoom(struct browser *browser, char **name, const char *value)
{
	free(*name);
	*name = value ? str_copy(value) : NULL;
	browser_change(browser, browser->options, 0);
}

void browser_zoom_file(struct browser *browser, uint32_t place)
{
	set_zoom(browser, &browser->zoom.file,
		 place == NO_ID ? NULL : place_identity(browser->profile, place).file);
}

// Into what the row shows: a thread, a process, or all threads of one name.
void browser_zoom_thread(struct browser *browser, const struct row *row)
{
	struct zoom *zoom = &browser->zoom;
	if (!row) {
		set_zoom(browser, &zoom->comm, NULL);
		return;
	}
	const struct profile_thread *thread = scene_row_thread(browser->scene, browser->event, row);
	const struct sort_order *order = &browser->options.order;
	zoom->task_key = SORT_TID;
	if (!sort_order_has(order, SORT_TID) && sort_order_has(order, SORT_PID))
		zoom->task_key = SORT_PID;
	else if (!sort_order_has(order, SORT_TID) && sort_order_has(order, SORT_COMM))
		zoom->task_key = SORT_COMM;
	zoom->task = zoom->task_key == SORT_PID ? thread->pid : thread->tid;
	set_zoom(browser, &zoom->comm, thread->comm);
}

bool browser_zoom_out(struct browser *browser)
{
	struct zoom *zoom = &browser->zoom;
	if (!zoom->file && !zoom->comm)
		return false;
	set_zoom(browser, zoom->file ? &zoom->file : &zoom->comm, NULL);
	return true;
}
