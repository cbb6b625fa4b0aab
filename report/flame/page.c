// The page: the files of page/ around the profile, which page/data.js reads back.
//
// It holds each event's call tree with a node for each source line, and the samples by slice of
// time. The browser merges nodes into frames, and only as far as it draws them.
#include "report/flame/cells.h"
#include "report/flame/flame.h"
#include "report/intern.h"
#include "report/json.h"

#define MOST_SLICES 1000

// The Makefile makes this object depend on the files. With link-time optimization the code may end
// up in another object, so the names are global.
#define EMBED(name, file)                                                        \
	__asm__(".pushsection .rodata\n.globl " #name "\n" #name ":\n"           \
		".incbin \"report/flame/page/" file "\"\n.byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden")))

EMBED(flame_html, "page.html");
EMBED(flame_css, "page.css");
EMBED(flame_data_js, "data.js");
EMBED(flame_frames_js, "frames.js");
EMBED(flame_graph_js, "graph.js");
EMBED(flame_timeline_js, "timeline.js");
EMBED(flame_page_js, "page.js");

// It has no padding.
struct site {
	uint32_t function, path, line;
};

DEFINE_SET(site_set, struct site)

struct page {
	struct flame *flame;
	FILE *file;
	struct buffer out;
	struct string_pool strings; // The first is "".
	struct site_set sites;
	struct timeline timeline;

	// Of the tree at hand.
	enum side side;
	struct id_list thread_sites;
	struct buffer bytes;
};

static void put_printable(struct page *page, const char *key, const char *text)
{
	page->bytes.len = 0;
	text_add_printable(&page->bytes, text);
	json_put_string(&page->out, key, buffer_string(&page->bytes));
	page->bytes.len = 0;
}

// Writes the gathered bytes as base64, and empties them.
static void put_bytes(struct page *page, const char *key)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	size_t size = page->bytes.len;
	buffer_add_uint(&page->bytes, 0, 2);
	const uint8_t *from = (const uint8_t *)page->bytes.items;
	json_open(&page->out, key, '"');
	char *to = vec_extend(&page->out, (size + 2) / 3 * 4);
	for (size_t at = 0; at < size; at += 3) {
		int bits = from[at] << 16 | from[at + 1] << 8 | from[at + 2];
		to = mempcpy(to,
			     (char[]){digits[bits >> 18], digits[bits >> 12 & 63],
				      digits[bits >> 6 & 63], digits[bits & 63]},
			     4);
	}
	page->out.len -= (3 - size % 3) % 3;
	json_close(&page->out, '"');
	json_spill(&page->out, page->file);
	page->bytes.len = 0;
}

static uint32_t label_thread(void *context, const struct tally *tally)
{
	struct page *page = context;
	uint32_t *site = &page->thread_sites.items[tally->thread];
	if (*site == NO_ID)
		*site = site_set_intern(
			&page->sites,
			(struct site){flame_thread_function(page->flame, page->side, tally->thread),
				      0, 0});
	return *site;
}

static uint32_t label_place(void *context, uint32_t id)
{
	struct page *page = context;
	const struct place *place = &page->flame->profiles[page->side]->places.items[id];
	struct site site = {flame_place_function(page->flame, page->side, id),
			    string_pool_intern(&page->strings, place->path ?: ""), place->line};
	return site_set_intern(&page->sites, site);
}

static void put_cells(struct page *page, uint32_t id, const struct call_paths *tree, uint32_t root)
{
	const struct profile_event *event = &page->flame->profiles[page->side]->events.items[id];
	AUTO_FREE struct cell_key *cells = mem_resize(NULL, event->tallies.len, sizeof(*cells));
	for (size_t i = 0; i < event->tallies.len; i++)
		cells[i] = (struct cell_key){tree->leaves.items[i] - root,
					     event->tallies.items[i].thread};
	struct cell_source source = {page->flame->profiles[page->side], id, cells,
				     event->total.period / MAX(event->total.samples, 1)};
	bool timed = page->side == SIDE_NEW && !(event->about.flags & EVENT_UNTIMED);
	if (timed)
		cells_add_timed(&page->bytes, &source, &page->timeline);
	else
		cells_add_untimed(&page->bytes, &source);
	json_put_count(&page->out, "slices", timed ? page->timeline.slices : 1);
	json_put_count(&page->out, "usualPeriod", source.usual_period);
	put_bytes(page, "cells");
}

static void put_tree(struct page *page, enum side side, uint32_t event)
{
	const struct profile *profile = page->flame->profiles[side];
	page->side = side;
	page->thread_sites.len = 0;
	vec_pad_ids(&page->thread_sites, profile->threads.len);
	AUTO(call_paths) *tree =
		call_paths_new(profile, &profile->events.items[event].tallies,
			       &(struct call_labels){label_thread, label_place, page});
	uint32_t root = flame_root(page->flame, tree->nodes.len);
	json_open(&page->out, NULL, '{');
	json_put_count(&page->out, "nodeCount", tree->nodes.len - root);
	for (uint32_t id = root + 1; id < tree->nodes.len; id++) {
		buffer_add_varint(&page->bytes, id - tree->nodes.items[id].parent);
		buffer_add_varint(&page->bytes, tree->nodes.items[id].label);
	}
	put_bytes(page, "nodes");
	put_cells(page, event, tree, root);
	json_close(&page->out, '}');
}

// Slices are 1, 2 or 5 times a power of ten long, and count from the start of the recording.
static void put_timeline(struct page *page)
{
	const struct profile *profile = page->flame->profiles[SIDE_NEW];
	uint64_t first = profile->samples.len ? profile->samples.items[0].time_ns : 0;
	uint64_t last = profile->samples.len ? vec_last(&profile->samples).time_ns : 0;
	uint64_t origin = first;
	vec_for(trace, &profile->traces)
		origin = MIN(origin, trace->state->first_ns);
	struct timeline *timeline = &page->timeline;
	timeline->slice_ns = NS_PER_US;
	for (unsigned step = 0; (last - first) / timeline->slice_ns >= MOST_SLICES; step++)
		timeline->slice_ns =
			step % 3 == 1 ? timeline->slice_ns / 2 * 5 : timeline->slice_ns * 2;
	timeline->start_ns = first - (first - origin) % timeline->slice_ns;
	timeline->slices = (last - timeline->start_ns) / timeline->slice_ns + 1;
	json_put_count(&page->out, "startNs", timeline->start_ns - origin);
	json_put_count(&page->out, "sliceNs", timeline->slice_ns);
}

static void put_events(struct page *page)
{
	const struct flame *flame = page->flame;
	json_open(&page->out, "events", '[');
	vec_for(pair, &flame->events) {
		const struct trace_event *about =
			&flame->profiles[SIDE_NEW]->events.items[pair->ids[SIDE_NEW]].about;
		json_open(&page->out, NULL, '{');
		put_printable(page, "name", about->name);
		json_put_bool(&page->out, "isTime", about->flags & EVENT_NANOSECONDS);
		json_open(&page->out, "trees", '[');
		put_tree(page, SIDE_NEW, pair->ids[SIDE_NEW]);
		if (flame->matching)
			put_tree(page, SIDE_OLD, pair->ids[SIDE_OLD]);
		buffer_add_text(&page->out, "]}");
	}
	json_close(&page->out, ']');
}

static void put_profile(struct page *page, const struct profile *profile)
{
	json_open(&page->out, NULL, '{');
	put_printable(page, "name", basename(profile->traces.items[0].name));
	vec_for(thread, &profile->threads) {
		buffer_add_varint(&page->bytes, string_pool_intern(&page->strings, thread->comm));
		buffer_add_varint(&page->bytes, thread->tid);
	}
	put_bytes(page, "threads");
	json_close(&page->out, '}');
}

static void put_strings(struct page *page, const char *key, const struct string_pool *pool)
{
	json_open(&page->out, key, '[');
	vec_for(text, &pool->strings) {
		put_printable(page, NULL, *text);
		json_spill(&page->out, page->file);
	}
	json_close(&page->out, ']');
}

static void put_tables(struct page *page)
{
	vec_for(site, &page->sites) {
		buffer_add_varint(&page->bytes, site->key.function);
		buffer_add_varint(&page->bytes, site->key.path);
		buffer_add_varint(&page->bytes, site->key.line);
	}
	put_bytes(page, "sites");
	vec_for(function, &page->flame->functions) {
		buffer_add_varint(&page->bytes,
				  string_pool_intern(&page->strings, function->key.name));
		buffer_add_varint(&page->bytes,
				  string_pool_intern(&page->strings, function->key.file));
		buffer_add_varint(&page->bytes, function->key.kind);
	}
	put_bytes(page, "functions");
	put_strings(page, "strings", &page->strings);
}

static void put_colors(struct buffer *out)
{
	json_put_count(out, "hueMore", FLAME_HUE_MORE);
	json_put_count(out, "hueLess", FLAME_HUE_LESS);
	json_put_count(out, "faintSamples", FLAME_FAINT_SAMPLES);
	json_open(out, "kinds", '[');
	for (size_t kind = 0; kind < FLAME_KINDS; kind++) {
		json_open(out, NULL, '{');
		json_put_string(out, "name", flame_colors[kind].name);
		json_put_count(out, "hue", flame_colors[kind].hue);
		json_put_count(out, "hues", flame_colors[kind].hues);
		json_put_count(out, "saturation", flame_colors[kind].saturation);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_data(struct page *page)
{
	const struct flame *flame = page->flame;
	string_pool_intern(&page->strings, "");
	buffer_add_char(&page->out, '{');
	put_printable(page, "title", flame->title);
	put_strings(page, "notes", &flame->notes);
	put_colors(&page->out);
	json_open(&page->out, "profiles", '[');
	put_profile(page, flame->profiles[SIDE_NEW]);
	if (flame->matching)
		put_profile(page, flame->profiles[SIDE_OLD]);
	json_close(&page->out, ']');
	put_timeline(page);
	put_events(page);
	put_tables(page);
	json_close(&page->out, '}');
}

// Copies the page up to a mark, and gives what follows that.
static const char *copy_until(struct page *page, const char *html, const char *mark)
{
	const char *end = strstr(html, mark);
	buffer_add(&page->out, html, (size_t)(end - html));
	return end + strlen(mark);
}

void flame_write_page(struct flame *flame, FILE *file)
{
	struct page page = {.flame = flame, .file = file};
	const char *html = copy_until(&page, flame_html, "{{style}}");
	buffer_add_text(&page.out, flame_css);
	html = copy_until(&page, html, "{{data}}");
	put_data(&page);
	html = copy_until(&page, html, "{{script}}");
	buffer_printf(&page.out, "%s%s%s%s%s%s", flame_data_js, flame_frames_js, flame_graph_js,
		      flame_timeline_js, flame_page_js, html);
	output_flush(&page.out, file);

	buffer_free(&page.out);
	buffer_free(&page.bytes);
	string_pool_free(&page.strings);
	site_set_free(&page.sites);
	vec_free(&page.thread_sites);
}
