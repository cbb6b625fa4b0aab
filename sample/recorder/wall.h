// Turns context switches into samples of blocked time. Used by the writer's thread.
#pragma once
#include "sample/recorder/entry.h"
#include "sample/tasks/tasks.h"

struct wall;

// `tasks` and `writer` must outlive it.
struct wall *wall_new(uint16_t event, struct tasks *tasks, struct trace_writer *writer);
void wall_free(struct wall *wall);

// Takes a thread as blocked from that time on, unless the first thing heard of it says otherwise.
void wall_presume_blocked(struct wall *wall, const struct trace_thread *thread, uint64_t time_ns);

// A switch, or a sample of the wall event. They may come in any order.
void wall_add(struct wall *wall, const struct entry *entry);

// Everything up to that time has been added. Writes the blocked spans that have ended, and those
// that go on if they are a second long or it is to `flush` them.
void wall_settle(struct wall *wall, uint64_t settled_ns, bool flush);

// The file is about to go.
void wall_forget(struct wall *wall, const struct code_file *file);
