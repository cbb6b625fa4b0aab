// Puts a tracepoint's raw fields into words, with libtraceevent. One thread uses a printer.
#pragma once
#include "base/error.h"

struct field_printer;

struct field_printer *field_printer_new(void);
void field_printer_free(struct field_printer *printer);
DEFINE_AUTO(field_printer)

// `format` is the content of a tracepoint's format file.
MUST_USE struct error *field_printer_add(struct field_printer *printer, const char *system,
					 const char *format, size_t size);

// Good until the next call; NULL if the tracepoint is unknown or the data too short. Kernel
// addresses in `raw` are overwritten and shown as [hidden], as a trace must hold none.
const char *field_printer_print(struct field_printer *printer, uint64_t tracepoint_id, void *raw,
				size_t size);
