// What `explain` and `list` share in writing. Text from sysfs or the user is made printable.
#pragma once
#include "base/buffer.h"

#include <json-c/json.h>
#include <stdio.h>

// One line: blanks are cut off its end, and the line break is added.
void output_text(FILE *out, char *text);
PRINTF_LIKE(2) void output_line(FILE *out, const char *format, ...);

json_object *output_string(const char *text);
// Adds nothing if the text is NULL.
void output_set_text(json_object *object, const char *key, const char *text);
// Numbers that a double would round become hex strings.
void output_set_number(json_object *object, const char *key, uint64_t value);
// Each adds an empty container and returns it.
json_object *output_set_array(json_object *object, const char *key);
json_object *output_add_object(json_object *array);
// Also frees the value.
void output_json(FILE *out, json_object *value);
