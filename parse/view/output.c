#include "parse/view/output.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>

void output_text(FILE *out, char *text)
{
	size_t length = strlen(text);
	while (length && text[length - 1] == ' ')
		length--;
	text[length] = '\0';
	AUTO_BUFFER line = {};
	vec_reserve(&line, length + 1);
	text_add_printable(&line, text);
	buffer_add_char(&line, '\n');
	fwrite(line.items, 1, line.len, out);
}

void output_line(FILE *out, const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	output_text(out, mem_check(length < 0 ? NULL : text));
	free(text);
}

json_object *output_string(const char *text)
{
	AUTO_BUFFER printable = {};
	text_add_printable(&printable, text);
	return json_object_new_string(buffer_string(&printable));
}

void output_set_text(json_object *object, const char *key, const char *text)
{
	if (text)
		json_object_object_add(object, key, output_string(text));
}

void output_set_number(json_object *object, const char *key, uint64_t value)
{
	if (value <= UINT64_C(1) << 53) {
		json_object_object_add(object, key, json_object_new_int64((int64_t)value));
		return;
	}
	AUTO_FREE char *hex = str_printf("0x%" PRIx64, value);
	output_set_text(object, key, hex);
}

json_object *output_set_array(json_object *object, const char *key)
{
	json_object *array = json_object_new_array();
	json_object_object_add(object, key, array);
	return array;
}

json_object *output_add_object(json_object *array)
{
	json_object *object = json_object_new_object();
	json_object_array_add(array, object);
	return object;
}

void output_json(FILE *out, json_object *value)
{
	int style =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
	fprintf(out, "%s\n", json_object_to_json_string_ext(value, style));
	json_object_put(value);
}
