// Event strings and metrics. The first line is the argument; any others are the user's names.
#include "parse/metric.h"
#include "parse/spell.h"
#include "tests/fuzz/machine_folder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The spelling must give the same attributes.
static void check_spelling(const struct event *event)
{
	AUTO_FREE char *spelling = event_spell(event);
	CLEANUP(event_list_free) struct event_list again = {};
	if (failed(event_list_parse(&again, spelling)) || again.len != 1 ||
	    memcmp(&again.items->attr, &event->attr, sizeof(event->attr)) != 0)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *line_end = memchr(data, '\n', size);
	size_t length = line_end ? (size_t)(line_end - data) : size;
	put_bytes(machine_folder(make_server), "prec/events", data + length, size - length);
	AUTO_FREE char *text = str_copy_n((const char *)data, length);

	CLEANUP(event_list_free) struct event_list events = {};
	if (failed(event_list_parse(&events, text)) == (events.len > 0))
		abort();
	// The user's names could stand in for a part of the spelling.
	if (events.len && !line_end)
		check_spelling(&vec_last(&events));
	CLEANUP(metric_list_free) struct metric_list metrics = {};
	error_free(metric_list_parse(&metrics, text, &events));
	AUTO_FREE double *counts = mem_alloc(events.len + 1, sizeof(*counts));
	metric_evaluate(metrics.len ? metrics.items->program : text, counts, events.len);
	return 0;
}
