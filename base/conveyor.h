// Hands batches of bytes, in order, to a function that runs on a thread of its own. One other
// thread uses the conveyor. With one CPU, the function is simply called.
#pragma once
#include "base/cursor.h"

struct conveyor;

// The batch is aligned to 8 bytes, and good during the call.
typedef void batch_taker(void *context, struct cursor batch);

// `name` is for the thread, and is borrowed. The first `direct` batches do without the thread,
// which spares a short job its cost.
struct conveyor *conveyor_new(const char *name, size_t direct, batch_taker *take, void *context);
// Drains it first. Takes NULL.
void conveyor_free(struct conveyor *conveyor);

// The other way round: `send` runs on the new thread, and `take` on the calling one until that has
// returned. False, with neither called, if there is no second CPU or thread.
bool conveyor_receive(const char *name, void (*send)(void *context, struct conveyor *conveyor),
		      void *send_context, batch_taker *take, void *context);

// Copies the batch, which must be so aligned too: single stores to memory that the taker's CPU has
// had would each wait for it. Waits while the taker is far behind.
void conveyor_send(struct conveyor *conveyor, const void *bytes, size_t size);
// Waits until every batch has been taken. Until the next send, the context is the caller's.
void conveyor_drain(struct conveyor *conveyor);
