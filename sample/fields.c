#include "sample/fields.h"

#include "mmap/trace/trace.h"

#include <inttypes.h>
#include <stdio.h>
#include <traceevent/event-parse.h>

// The kernel's half, less the top, where small negative numbers are likelier.
#define LOWEST_KERNEL_ADDRESS UINT64_C(0xff00000000000000)
#define HIGHEST_KERNEL_ADDRESS UINT64_C(0xffffffffff000000)
// Printed in place of an address and then put into words, as a zero would pass for a null pointer.
#define STAND_IN UINT64_C(0xffa5c3e1d2b49687)
#define HIDDEN "[hidden]"

struct field_printer {
	struct tep_handle *formats;
	struct trace_seq text;
	char stand_ins[3][24]; // As a format may print it.
};

struct field_printer *field_printer_new(void)
{
	struct field_printer *printer = NEW(struct field_printer);
	tep_set_loglevel(TEP_LOG_NONE);
	printer->formats = mem_check(tep_alloc());
	tep_set_long_size(printer->formats, sizeof(long));
	trace_seq_init(&printer->text);
	snprintf(printer->stand_ins[0], sizeof(*printer->stand_ins), "%" PRIx64, STAND_IN);
	snprintf(printer->stand_ins[1], sizeof(*printer->stand_ins), "%" PRIu64, STAND_IN);
	snprintf(printer->stand_ins[2], sizeof(*printer->stand_ins), "%" PRId64, (int64_t)STAND_IN);
	return printer;
}

void field_printer_free(struct field_printer *printer)
{
	if (!printer)
		return;
	trace_seq_destroy(&printer->text);
	tep_free(printer->formats);
	free(printer);
}

struct error *field_printer_add(struct field_printer *printer, const char *system,
				const char *format, size_t size)
{
	// Without a usable print format the event is still added, and its fields are listed.
	int before = tep_get_events_count(printer->formats);
	tep_parse_event(printer->formats, format, size, system);
	if (tep_get_events_count(printer->formats) == before)
		return error_new("the format of a tracepoint in %s cannot be understood", system);
	return NULL;
}

// False if a field lies beyond the data.
static bool hide_kernel_addresses(const struct tep_event *event, uint8_t *raw, size_t size,
				  bool *any)
{
	for (const struct tep_format_field *field = event->format.fields; field;
	     field = field->next) {
		size_t start = (size_t)field->offset, length = (size_t)field->size;
		if (start > size || length > size - start)
			return false;
		bool may_be_address =
			(field->flags & (TEP_FIELD_IS_POINTER | TEP_FIELD_IS_SIGNED)) !=
			TEP_FIELD_IS_SIGNED;
		if (!may_be_address || field->elementsize != sizeof(uint64_t))
			continue;
		for (size_t at = start; at + sizeof(uint64_t) <= start + length;
		     at += sizeof(uint64_t)) {
			uint64_t value;
			memcpy(&value, raw + at, sizeof(value));
			if (value < LOWEST_KERNEL_ADDRESS || value >= HIGHEST_KERNEL_ADDRESS)
				continue;
			memcpy(raw + at, &(uint64_t){STAND_IN}, sizeof(value));
			*any = true;
		}
	}
	return true;
}

static void replace_stand_in(char *text, const char *stand_in)
{
	for (char *at = text; (at = strstr(at, stand_in));) {
		const char *rest = at + strlen(stand_in);
		if (at - text >= 2 && !strncmp(at - 2, "0x", 2))
			at -= 2;
		at = mempcpy(at, HIDDEN, strlen(HIDDEN));
		memmove(at, rest, strlen(rest) + 1);
	}
}

const char *field_printer_print(struct field_printer *printer, uint64_t tracepoint_id, void *raw,
				size_t size)
{
	struct tep_event *event = tep_find_event(printer->formats, (int)tracepoint_id);
	bool hid = false;
	if (!event || size < sizeof(uint64_t) || !hide_kernel_addresses(event, raw, size, &hid))
		return NULL;
	struct trace_seq *text = &printer->text;
	trace_seq_reset(text);
	struct tep_record record = {.data = raw, .size = (int)size};
	if ((unsigned)event->flags & TEP_EVENT_FL_FAILED)
		tep_print_fields(text, raw, (int)size, event);
	else
		tep_print_event(printer->formats, text, &record, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(text);
	for (size_t i = 0; hid && i < ARRAY_LEN(printer->stand_ins); i++)
		replace_stand_in(text->buffer, printer->stand_ins[i]);
	text->buffer[MIN(text->len, MAX_SAMPLE_TEXT - 1)] = '\0';
	return text->buffer + strspn(text->buffer, " ");
}
