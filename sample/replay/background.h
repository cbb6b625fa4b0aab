// Replays perf.data on another thread, into a pipe from which the trace can be read meanwhile.
#pragma once
#include "sample/replay/replay.h"

struct background_replay;

// On success it takes over `*fd` and puts the pipe's end in its place. The options are copied, but
// not what they point to.
MUST_USE struct error *background_replay_start(int *fd, const struct replay_options *options,
					       struct background_replay **ret);
// Call after closing the pipe. Frees the replay, and gives its error unless that came of the
// closing.
MUST_USE struct error *background_replay_finish(struct background_replay *replay);
