#include "sample/stat/heirs.h"

#include "base/cursor.h"
#include "base/table.h"
#include "sample/counters/plan.h"
#include "sample/counters/rings.h"

#include <errno.h>
#include <sys/ioctl.h>

#define RING_SIZE (2 << 20)
// Room for a record, with a notice of loss before it.
#define NEARLY_FULL 128

struct marker {
	int fd;
	struct inheritance proves;
};

DEFINE_TABLE(marker_table, uint64_t, struct marker)
DEFINE_TABLE(inheritance_table, uint32_t, struct inheritance)

struct heirs {
	struct tally *tally;
	struct rings rings;
	struct marker_table markers; // By the id in their records.
	struct inheritance_table threads;
};

struct heirs *heirs_new(struct tally *tally, const struct cpu_list *cpus)
{
	AUTO(heirs) *heirs = NEW(struct heirs);
	heirs->tally = tally;
	return failed(rings_open(&heirs->rings, cpus, RING_SIZE, 0, NULL)) ? NULL : TAKE(heirs);
}

void heirs_free(struct heirs *heirs)
{
	vec_for(marker, &heirs->markers)
		close(marker->value.fd);
	marker_table_free(&heirs->markers);
	inheritance_table_free(&heirs->threads);
	rings_free(&heirs->rings);
	free(heirs);
}

static struct error *add_markers(struct heirs *heirs, struct inheritance proves)
{
	union event_attr attr = ring_owner_attr(0);
	attr.fields.inherit = attr.fields.context_switch = attr.fields.sample_id_all = 1;
	attr.fields.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER;
	// Enabling it later would miss a thread that was being created just then.
	attr.fields.disabled = 0;
	vec_for(cpu, &heirs->rings) {
		struct counter_place place = {(pid_t)proves.from, cpu->cpu, -1};
		AUTO_CLOSE int fd = counter_open(&attr, place, -1);
		int errnum = errno;
		if (fd < 0) {
			struct error *error = counter_refusal(errnum, NULL, &attr, place);
			error->errnum = errnum;
			return error;
		}
		uint64_t id;
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->samples.fd) ||
		    ioctl(fd, PERF_EVENT_IOC_ID, &id))
			return error_os(errno, "cannot watch the new threads of %u", proves.from);
		marker_table_add(&heirs->markers, id, NULL)->value =
			(struct marker){TAKE_FD(fd), proves};
	}
	return NULL;
}

struct error *heirs_add(struct heirs *heirs, uint32_t tid)
{
	struct error *error = add_markers(heirs, (struct inheritance){tid, false});
	if (!error)
		error = tally_add(heirs->tally, (pid_t)tid);
	if (!error)
		error = add_markers(heirs, (struct inheritance){tid, true});
	if (error)
		heirs_remove(heirs, tid);
	return error;
}

void heirs_remove(struct heirs *heirs, uint32_t tid)
{
	tally_remove(heirs->tally, (pid_t)tid);
	for (size_t i = heirs->markers.len; i--;) {
		struct marker_table_entry *marker = &heirs->markers.items[i];
		if (marker->value.proves.from != tid)
			continue;
		close(marker->value.fd);
		marker_table_remove(&heirs->markers, marker);
	}
	vec_for(thread, &heirs->threads) {
		if (thread->value.from == tid)
			thread->value = (struct inheritance){};
	}
}

static void take_switch(struct heirs *heirs, const struct perf_event_header *record)
{
	struct cursor fields = cursor_over(record + 1, record->size - sizeof(*record));
	cursor_take(&fields, sizeof(uint32_t)); // The process.
	uint32_t tid = cursor_u32(&fields);
	const struct marker_table_entry *marker =
		marker_table_find(&heirs->markers, cursor_u64(&fields));
	if (!marker)
		return;
	struct inheritance *known = &inheritance_table_add(&heirs->threads, tid, NULL)->value;
	if (!known->whole)
		*known = marker->value.proves;
}

bool heirs_catch_up(struct heirs *heirs)
{
	bool complete = true;
	vec_for(cpu, &heirs->rings) {
		struct ring *ring = cpu->samples.ring;
		ring_begin(ring);
		for (const struct perf_event_header *record; (record = ring_peek(ring));
		     ring_advance(ring, record)) {
			if (record->type == PERF_RECORD_SWITCH)
				take_switch(heirs, record);
		}
		complete &= ring_release(ring) + NEARLY_FULL < ring_size(ring);
	}
	return complete;
}

struct inheritance heirs_find(const struct heirs *heirs, uint32_t tid)
{
	const struct inheritance_table_entry *thread = inheritance_table_find(&heirs->threads, tid);
	return thread ? thread->value : (struct inheritance){};
}
