#include "tests/support/json.h"

#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

json_object *json_at(json_object *root, const char *pointer_format, ...)
{
	char pointer[256];
	va_list arguments;
	va_start(arguments, pointer_format);
	vsnprintf(pointer, sizeof(pointer), pointer_format, arguments);
	va_end(arguments);
	json_object *found = NULL;
	if (json_pointer_get(root, pointer, &found))
		cr_assert_fail("no %s in %.2000s", pointer, json_object_to_json_string(root));
	return found;
}

double report_sum(json_object *report, int event, const char *key, const char *value,
		  const char *field)
{
	double sum = 0;
	json_object *rows = json_at(report, "/events/%d/rows", event);
	for (size_t i = 0; i < json_object_array_length(rows); i++) {
		if (!strcmp(json_text(rows, "/%zu/%s", i, key), value))
			sum += json_number(rows, "/%zu/%s", i, field);
	}
	return sum;
}
