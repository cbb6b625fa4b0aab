#include "sample/snapshot.h"

#include "base/clock.h"
#include "sample/output.h"

static struct error *save_as(const char *path, struct trace_snapshot *snapshot)
{
	CLEANUP(output_free) struct output output;
	TRY(output_open(&output, path));
	TRY(trace_snapshot_write(snapshot, output.fd));
	return output_commit(&output);
}

void snapshot_save(const char *path, struct trace_snapshot *snapshot, const struct notices *notices)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	char stamp[32];
	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now.tv_sec, &(struct tm){}));
	AUTO_FREE char *name =
		str_printf("%s.%s.%03d", path, stamp, (int)((uint64_t)now.tv_nsec / NS_PER_MS));
	AUTO(error) *error = save_as(name, snapshot);
	if (error)
		notice(notices, "no snapshot was saved: %s", error->message);
	else
		notice(notices, "saved a snapshot as %s", name);
}
