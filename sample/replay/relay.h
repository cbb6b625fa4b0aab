// Runs a trace writer on a thread of its own, so that naming and encoding overlap with reading and
// unwinding. One other thread uses the relay.
#pragma once
#include "mmap/trace/writer.h"

struct relay;

// `writer` is borrowed.
struct relay *relay_new(struct trace_writer *writer);
// May drop what has not been drained. Takes NULL.
void relay_free(struct relay *relay);

// Copies the sample and all that it points to, files aside.
void relay_add(struct relay *relay, const struct raw_sample *sample);
void relay_add_losses(struct relay *relay, const struct trace_losses *losses);

// Waits until the writer has had everything. Until the next add, the caller may use it directly.
void relay_drain(struct relay *relay);
