// A line for each distinct stack: "comm;outermost;...;innermost WEIGHT".
#include "report/call_tree.h"
#include "report/export/export.h"
#include "report/intern.h"
#include "report/output.h"

// Nodes are labelled by their text as it is written, so that no two lines can be the same.
struct folder {
	const struct profile *profile;
	struct string_pool labels;
	struct id_list thread_labels;
	struct buffer scratch;
};

static uint32_t label_text(struct folder *folder, const char *text)
{
	folder->scratch.len = 0;
	text_add_printable(&folder->scratch, text);
	output_replace(&folder->scratch, 0, ";", ':');
	return string_pool_intern(&folder->labels, buffer_string(&folder->scratch));
}

static uint32_t label_thread(void *context, const struct tally *tally)
{
	struct folder *folder = context;
	uint32_t *label = &folder->thread_labels.items[tally->thread];
	if (*label == NO_ID)
		*label = label_text(folder, folder->profile->threads.items[tally->thread].comm);
	return *label;
}

static uint32_t label_place(void *context, uint32_t place)
{
	struct folder *folder = context;
	return label_text(folder, folder->profile->places.items[place].name);
}

struct open_call {
	uint32_t end;
	size_t text_start;
};

static void write_lines(const struct call_tree *tree, const struct string_pool *labels, FILE *file)
{
	AUTO_BUFFER out = {}, stack = {};
	AUTO_FREE_VEC VEC(struct open_call) open = {};
	for (uint32_t id = 1; id < tree->runs.len; id++) {
		while (open.len && vec_last(&open).end == id)
			stack.len = open.items[--open.len].text_start;
		const struct call_run *run = &tree->runs.items[id];
		vec_push(&open, (struct open_call){run->end, stack.len});
		for (uint32_t node = run->first; node <= run->last; node++) {
			if (node != run->first || open.len > 1)
				buffer_add_char(&stack, ';');
			buffer_add_text(&stack,
					string_pool_get(labels, tree->nodes.items[node].label));
		}
		uint64_t period = call_self(tree, run->last).period;
		if (period) {
			buffer_add(&out, stack.items, stack.len);
			buffer_add_char(&out, ' ');
			output_number(&out, period);
			buffer_add_char(&out, '\n');
			output_spill(&out, file);
		}
	}
	output_flush(&out, file);
}

static struct error *write_folded(const struct profile *profile, FILE *file,
				  const struct notices *notices)
{
	uint32_t event = export_choose_event(profile, notices);
	if (event == NO_ID)
		return NULL;
	struct folder folder = {.profile = profile};
	vec_pad_ids(&folder.thread_labels, profile->threads.len);
	AUTO(call_tree) *tree =
		call_tree_new(profile, &profile->events.items[event].tallies,
			      &(struct call_labels){label_thread, label_place, &folder});
	write_lines(tree, &folder.labels, file);
	string_pool_free(&folder.labels);
	vec_free(&folder.thread_labels);
	buffer_free(&folder.scratch);
	return NULL;
}

const struct export_format export_folded = {
	.name = "folded",
	.summary = "a line for each stack, for flamegraph.pl and inferno",
	.needs = NEED_STACKS,
	.write = write_folded,
};
