// Keeps the notices that would spoil the screen, each once. Any thread may add to it.
#pragma once
#include "base/error.h"

struct bulletin;
struct bulletin *bulletin_new(void);
void bulletin_free(struct bulletin *bulletin);
DEFINE_AUTO(bulletin)

// Belongs to the bulletin.
const struct notices *bulletin_notices(struct bulletin *bulletin);
void bulletin_repeat(struct bulletin *bulletin, const struct notices *to);
