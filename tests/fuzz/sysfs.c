// The files of a PMU, one from each line, as the parser, `explain` and `list` read them. It is
// the only PMU, as each input has them all read again.
#include "parse/view/explain.h"
#include "parse/view/listing.h"
#include "tests/fuzz/machine_folder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// An empty line leaves the file out. Most inputs change one line of an earlier one.
static void set_file(const char *path, char **written, const char *text)
{
	const char *root = machine_folder(use_machine);
	if (*written && !strcmp(*written, text))
		return;
	free(TAKE_AS(*written, str_copy(text)));
	AUTO_FREE char *full = str_printf("%s/%s", root, path);
	if (*text)
		put_file(root, path, text);
	else
		unlink(full);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const files[] = {
		DEVICES "f/type",
		DEVICES "f/format/event",
		DEVICES "f/format/mask",
		DEVICES "f/events/e",
		DEVICES "f/events/e.scale",
		DEVICES "f/events/e.unit",
		DEVICES "f/cpumask",
		DEVICES "f/cpus",
		DEVICES "f/events/e.per-pkg",
		DEVICES "f/events/e.snapshot",
	};
	static char *written[ARRAY_LEN(files)];
	AUTO_FREE char *copy = str_copy_n((const char *)data, size);
	char *left = copy;
	for (size_t i = 0; i < ARRAY_LEN(files); i++)
		set_file(files[i], &written[i], strsep(&left, "\n") ?: "");

	static const char *const strings[] = {"e", "f/e,mask=1,p=2/", "f/event=0x28f/", "f/r28f03/",
					      "r28f"};
	CLEANUP(event_list_free) struct event_list events = {};
	for (size_t i = 0; i < ARRAY_LEN(strings); i++)
		error_free(event_list_parse(&events, strings[i]));

	AUTO_FREE char *output = NULL;
	size_t length;
	FILE *out = open_memstream(&output, &length);
	// The size picks one of the four outputs.
	if (size & 1) {
		(size & 2 ? explain_print_json : explain_print)(out, &events);
	} else {
		CLEANUP(listing_free) struct listing listing = {};
		listing_build(&listing, (char *[]){"pmu"}, 1, NULL);
		(size & 2 ? listing_print_json : listing_print)(out, &listing);
	}
	fclose(out);
	if (memchr(output, '\033', length))
		abort();
	return 0;
}
