// Looks into JSON that prec printed. A missing member fails the test.
#pragma once
#include "base/memory.h"

#include <json-c/json.h>

// Each takes a JSON pointer, such as "/events/0/rows".
PRINTF_LIKE(2) json_object *json_at(json_object *root, const char *pointer_format, ...);
#define json_number(...) json_object_get_double(json_at(__VA_ARGS__))
#define json_text(...) json_object_get_string(json_at(__VA_ARGS__))
#define json_flag(...) json_object_get_boolean(json_at(__VA_ARGS__))
#define json_length(...) json_object_array_length(json_at(__VA_ARGS__))

// In `prec report --json`: the sum of `field` over an event's rows whose `key` is `value`.
double report_sum(json_object *report, int event, const char *key, const char *value,
		  const char *field);
#define symbol_percent(report, symbol) report_sum(report, 0, "sym", symbol, "percent")
#define symbol_samples(report, symbol) report_sum(report, 0, "sym", symbol, "samples")
