// Every case of the shared corpus, through `prec explain --json`.
#include "tests/parse/check.h"
#include "tests/support/json.h"

SCRATCH_SUITE(corpus);

static void check_events(const char *text, json_object *expected)
{
	json_object *events = shell_json("$PREC explain --json -- \"$EVENT\"");
	cr_assert_eq(json_object_array_length(events), json_object_array_length(expected),
		     "%s gives %s", text, json_object_to_json_string(events));
	for (size_t i = 0; i < json_object_array_length(expected); i++) {
		json_object *wanted = json_object_array_get_idx(expected, i);
		json_object *found = json_object_array_get_idx(events, i);
		json_object_object_foreach(wanted, key, value)
		{
			cr_assert(json_object_equal(value, json_object_object_get(found, key)),
				  "%s: %s of event %zu is not %s in %s", text, key, i,
				  json_object_to_json_string(value),
				  json_object_to_json_string(found));
		}
		cr_assert_eq(json_object_object_get_ex(found, "leader", NULL),
			     json_object_object_get_ex(wanted, "leader", NULL),
			     "%s: wrongly grouped", text);
	}
}

static void check_refusal(const char *text, const char *cause)
{
	struct outcome outcome = shell("$PREC explain --json -- \"$EVENT\"");
	cr_assert_eq(outcome.status, 2, "%s is not refused", text);
	cr_assert_str_empty(outcome.out);
	AUTO_FREE char *first_line = str_copy_n(outcome.err, strcspn(outcome.err, "\n"));
	assert_contains(first_line, cause);
	assert_contains(outcome.err, "^");
	assert_contains(outcome.err, "hint: ");
}

static void check_machine(const char *machine)
{
	AUTO_FREE char *sysfs = str_printf("%s/%s", need_shared("events/sysfs"), machine);
	setenv("SYSFS_PATH", sysfs, 1);
	AUTO_FREE char *lines = file_text("%s", need_shared("events/cases.jsonl"));
	size_t checked = 0;
	for (char *left = lines, *line; (line = strsep(&left, "\n"));) {
		json_object *row = json_tokener_parse(line), *expected;
		if (!strcmp(json_text(row, "/sysfs"), machine)) {
			const char *text = json_text(row, "/event");
			setenv("EVENT", text, 1);
			if (json_object_object_get_ex(row, "expect", &expected))
				check_events(text, expected);
			else
				check_refusal(text, json_text(row, "/error"));
			checked++;
		}
		json_object_put(row);
	}
	cr_assert_gt(checked, 0);
}

#define MACHINE(name)                 \
	Test(corpus, name)            \
	{                             \
		check_machine(#name); \
	}

MACHINE(intel)
MACHINE(amd)
MACHINE(arm64)
MACHINE(power)
MACHINE(hybrid)
