// What a reader of any view must be told, a line at a time. The lines hold untrusted names.
#pragma once
#include "base/text.h"
#include "report/profile.h"

// What the figures leave out or stand for: damage, losses, stand-in events, hidden time, cut
// stacks, changed binaries and filters that matched nothing.
void profile_say_notes(const struct profile *profile, const struct notices *to);

// Why there are no samples, if there are none.
void profile_say_if_empty(const struct profile *profile, const struct notices *to);

// What would name the code that holds many unnamed samples and, with `lines`, what would give lines
// to the code that lacks them.
void profile_say_hints(const struct profile *profile, bool lines, const struct notices *to);

// Such as "8123.400000", as --time takes it.
struct short_text format_clock(uint64_t ns);
